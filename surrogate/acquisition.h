// The worth of trying a point: the logarithm of its expected improvement times its chances of
// meeting each constraint and of not failing. Running trials are taken to turn out as predicted.
#pragma once

#include "surrogate/targets.h"

typedef struct Acquisition Acquisition;

typedef struct {
    const Workset *workset;
    Regressor *regressors[TARGETS_MAX]; // NULL where there was nothing to learn
    const double *pending;              // points
    int pending_count;
    int incumbent; // with one objective, the contender to beat, or -1 for the best
} Beliefs;

// Takes over the regressors.
ALLOCATES Acquisition *acquisition_create(const Beliefs *beliefs);
void acquisition_free(Acquisition *acquisition);

void acquisition_score(Acquisition *acquisition, const double *points, int count, double *scores);

bool acquisition_is_smooth(const Acquisition *acquisition);
// Only if it is smooth. Returns the score.
double acquisition_differentiate(Acquisition *acquisition, const double *point, double *gradient);

// The contenders, by row of the working set, that seem best once noise is allowed for: in order,
// or with several objectives the front. The acquisition owns them.
const int *acquisition_favourites(const Acquisition *acquisition, int *count);
