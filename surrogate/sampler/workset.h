// The bounded set of trials that one proposal learns from. Those that have not completed stand in
// it with the final values that their curves predict.
#pragma once

#include "surrogate/regressor.h"
#include "surrogate/sampler/archive.h"

// The eligible trials come first.
typedef struct {
    const Archive *archive;
    const History *history;
    int count, eligible_count;
    int *positions;   // in the history
    double *points;   // [row][parameter]
    double *measures; // [row][measure]; NaN where nothing is known
} Workset;

// At most `limit` trials: the leaders, the latest, unfinished ones, and others from all through the
// search.
Workset workset_overview(const Archive *archive, const History *history, int limit);
// The `limit` trials of `pool` that are nearest to a point, with each parameter's squared
// distance multiplied by its gain. `reach` gets the distances of all the pool, nearest first.
Workset workset_nearest(const Workset *pool, const double *centre, const double *gains, int limit,
                        double *reach);
void workset_free(Workset *workset);

// The row of the eligible trial at a position of the history, or -1.
int workset_find_eligible(const Workset *workset, int position);

static inline const Trial *workset_trial(const Workset *workset, int row) {
    return &workset->history->trials[workset->positions[row]];
}

static inline const double *workset_point(const Workset *workset, int row) {
    return &workset->points[row * workset->archive->space->count];
}

static inline const double *workset_measures(const Workset *workset, int row) {
    return &workset->measures[row * (workset->history->outcome_count + 1)];
}
