// The pruners `asha` and `median`, which rank a trial among its peers at certain steps, the
// rungs. With several objectives, trials rank by the non-dominated front that they lie in.
#pragma once

#include "common/experiment/experiment.h"
#include "master/store/store.h"

typedef struct Pruner Pruner;

// Borrows the goals. `first_rung` is the earliest step at which a trial may be pruned.
ALLOCATES Pruner *pruner_create(PrunerKind kind, int first_rung, const Goals *goals);
void pruner_free(Pruner *pruner);

// Learns from the curves of the history's latest trials.
bool pruner_restore(Pruner *pruner, const Store *store, const History *history, Error *error);

// What the pruner remembers of one attempt at a trial. Start from {0}, with `trial` set.
typedef struct {
    int trial;
    int rungs_passed;
    double *outcomes; // at each rung passed; NaN at those that it had no step near
    size_t capacity;
} RungHistory;

// Whether the trial ranks too low to go on. Never while an outcome is missing.
bool pruner_judge(Pruner *pruner, RungHistory *progress, int step, const double *outcomes);
// Call it when the attempt ends, however that happens. Leaves it zeroed.
void pruner_finish(Pruner *pruner, RungHistory *progress, TrialState state);
