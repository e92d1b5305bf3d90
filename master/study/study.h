// The master's loop: it gives each worker its next trial as soon as that worker is free, and
// records what comes back.
#pragma once

#include "master/pool/pool.h"
#include "master/store/store.h"

// Stored by name, never by number.
typedef enum {
    STOP_NONE,
    STOP_TRIALS,     // search.trials is reached
    STOP_EXHAUSTED,  // a finite space is used up
    STOP_TIME,       // search.time
    STOP_ALLOCATION, // the batch job is about to end
    STOP_DRAINED,    // SIGUSR1
    STOP_SIGNAL,     // SIGTERM, SIGINT or SIGHUP
    STOP_FAILURES,   // every trial of this run failed
    STOP_NO_WORKERS,
    STOP_ERROR, // of the store
} StopReason;

// By StopReason.
extern const char *const stop_reason_names[];

typedef struct {
    const Experiment *experiment;
    const DataSummary *data;
    const char *store_path;
    Pool *pool; // left open, with every trial cancelled
    // On the pool's clock.
    double started;        // when search.time began to count
    double allocation_end; // when everything must be stored by; infinite if never
    bool quiet;
} StudyPlan;

typedef struct {
    StopReason reason;            // STOP_NONE if the store did not open
    int complete, pruned, failed; // over all runs
    int started;                  // in this run
    double typical_seconds;       // of a complete trial, or 0
} StudyOutcome;

// Starts or resumes the search. Fails for STOP_SIGNAL and all the reasons after it, and if no
// stored trial has succeeded; the outcome is filled all the same.
bool study_run(const StudyPlan *plan, StudyOutcome *outcome, Error *error);
