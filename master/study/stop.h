// Why a search stops, and those of the reasons that follow from its trials alone.
#pragma once

#include "master/study/study.h"

// Stored by name, never by number.
typedef enum {
    STOP_NONE,
    STOP_TRIALS,     // search.trials is reached
    STOP_STEPS,      // search.steps is reached
    STOP_EXHAUSTED,  // a finite space is used up
    STOP_TARGET,     // search.target is reached
    STOP_PATIENCE,   // search.patience has run out
    STOP_TIME,       // search.time
    STOP_ALLOCATION, // the batch job is about to end
    STOP_DRAINED,    // SIGUSR1 or `wfhps stop`
    STOP_SIGNAL,     // SIGTERM, SIGINT or SIGHUP
    STOP_FAILURES,   // too many trials failed in a row
    STOP_NO_WORKERS,
    STOP_ERROR, // of the store
} StopReason;

// By StopReason.
extern const char *const stop_reason_names[];

// STOP_NONE for any other text.
StopReason stop_reason_from_name(const char *name);
// Whether it is the search that is over, and not only one job's part in it.
bool stop_reason_ends_search(StopReason reason);

// How many trials may finish: the budget, and the retries that have started. 0 for no limit.
int study_budget(const Study *study);

// Why no trial may start now, or STOP_NONE. The reason is final only once no trial runs.
StopReason study_stop_reason(const Study *study);
