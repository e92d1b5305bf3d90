// A batch system sends SIGTERM to every process of a job, and may reach a trial's program before it
// reaches the worker. A program that then exits cleanly looks as if it had finished. So an ending
// that such a signal could explain is held back for a moment, for the worker's own to arrive.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// What a worker has seen of its program. Start from {0}.
typedef struct {
    bool catches_sigterm; // in some process of some trial
    // Of the trials that it has completed.
    bool has_completed;
    int last_step;
    double shortest_seconds;
} ProgramHabits;

typedef struct {
    bool died_of_sigterm, failed;
    int last_step; // or NO_STEP
    double seconds;
} ProgramEnding;

bool job_signal_is_caught_by(pid_t process);
// Looks for a handler in the process and its descendants.
void job_signal_inspect(ProgramHabits *habits, pid_t process);

// Whether a signal is a likely cause.
bool job_signal_is_suspected(const ProgramHabits *habits, const ProgramEnding *ending);
// How long to hold the result back.
double job_signal_delay(const ProgramHabits *habits, const ProgramEnding *ending);
// For an ending that turned out to be the program's own.
void job_signal_learn(ProgramHabits *habits, const ProgramEnding *ending);
