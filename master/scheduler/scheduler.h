// The master's loop: it asks the study for a trial as soon as a worker is free, tells it what comes
// back, and stops at the time limit or a signal. The workers are its own job's, and those of the
// jobs that have joined it.
#pragma once

#include "master/job/limits.h"
#include "master/join/job_log.h"

typedef struct {
    const Experiment *experiment;
    const DataSummary *data;
    const char *store_path;
    Pool *pool; // left open, with every trial told to stop
    JobLimits *limits;
    JobLog *job_log; // what this job did for earlier masters; NULL without --join
    int spare_cores; // that the master may use beside its own
    bool drains;     // it takes over a run that was ordered to drain
    bool quiet;
} SchedulerPlan;

typedef struct {
    StopReason reason;            // STOP_NONE if the study did not open
    int complete, pruned, failed; // over all runs
    int budget;                   // as study_budget
    int started;                  // in this run
    double typical_seconds;       // of a complete trial, or 0
    int jobs_left;                // joined jobs that go on without this one
} SearchOutcome;

// Fails for STOP_SIGNAL and STOP_NO_WORKERS.
bool scheduler_reason_is_success(StopReason reason, Error *error);

// Starts or resumes the search. Fails for STOP_SIGNAL and all the reasons after it, and if no
// stored trial has succeeded; the outcome is filled all the same.
bool scheduler_run(const SchedulerPlan *plan, SearchOutcome *outcome, Error *error);
