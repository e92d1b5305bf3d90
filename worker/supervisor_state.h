// The supervisor's state, which supervisor.c and supervisor_output.c share.
#pragma once

#include "worker/attempt_reports.h"
#include "worker/job_signal.h"
#include "worker/output_reader.h"
#include "worker/program.h"
#include "worker/supervisor.h"
#include "worker/trial_files.h"

typedef enum {
    PHASE_IDLE,
    PHASE_OFFERED, // a persistent program has yet to read the trial, which is not timed
    PHASE_RUNNING,
    PHASE_HELD, // it has ended, and its result waits for the reason in job_signal.h
} AttemptPhase;

// Times are on the awake clock, and infinite until they are set.
typedef struct {
    AttemptPhase phase;
    TrialValues trial;
    cJSON *parameters;
    char *checkpoint_folder; // of a built-in model, which makes it when it saves; or NULL
    AttemptReports reports;
    bool reused; // the program has served a trial before
    bool cancelled, interrupted, timed_out;
    double started, ended;
    double next_tick; // when the log is flushed and the file of reports is read again
    long tick_count;
    double settle_time; // until then, what ended a persistent program's trial may be withdrawn
    double terminate_time, kill_time;
    ProgramEnding ending;
    double release_time;
} RunningAttempt;

struct Supervisor {
    const Experiment *experiment;
    Channel *master;
    Program program;
    ProgramHabits habits;
    OutputReader *output;
    TrialFiles files;
    RunningAttempt attempt;
};

// supervisor_output.c: from what the program writes to what the master is told.
ReportListener supervisor_listener(Supervisor *supervisor, ReportSource source);
// Reads some of what the program has printed. False if no more is waiting.
bool supervisor_read_streams(Supervisor *supervisor);
// Reads all that it has written so far, to either stream or to the file of reports.
void supervisor_read_all(Supervisor *supervisor);
// The trial's, over all the attempts that this one continues.
double supervisor_seconds(const Supervisor *supervisor);
// Also tidies the trial's folder, and makes the supervisor idle.
void supervisor_send_result(Supervisor *supervisor);
