// The master's loop: it asks the study for a trial as soon as a worker is free, tells it what comes
// back, and stops at the time limit or a signal.
#pragma once

#include "master/pool/pool.h"
#include "master/study/stop.h"

typedef struct {
    const Experiment *experiment;
    const DataSummary *data;
    const char *store_path;
    Pool *pool; // left open, with every trial cancelled
    // On the pool's clock.
    double started;        // when search.time began to count
    double allocation_end; // when everything must be stored by; infinite if never
    bool quiet;
} SchedulerPlan;

typedef struct {
    StopReason reason;            // STOP_NONE if the study did not open
    int complete, pruned, failed; // over all runs
    int started;                  // in this run
    double typical_seconds;       // of a complete trial, or 0
} SearchOutcome;

// Starts or resumes the search. Fails for STOP_SIGNAL and all the reasons after it, and if no
// stored trial has succeeded; the outcome is filled all the same.
bool scheduler_run(const SchedulerPlan *plan, SearchOutcome *outcome, Error *error);
