// What a proposal has to improve on: the best that is known or expected, less the noise.
#pragma once

#include "surrogate/sampler/targets.h"

// The models of a working set, and the running trials.
typedef struct {
    const Workset *workset;
    Regressor *regressors[TARGETS_MAX]; // NULL where there was nothing to learn
    const double *pending;              // points
    int pending_count;
    int incumbent; // with one objective, the row of the eligible trial to beat, or -1 for the best
    double boldness; // by which share the objectives' deviations are widened
} SurrogateSet;

// Both need an eligible trial in the working set.

// `expected` holds the losses, on the warped scales, that running trials are expected to reach.
ALLOCATES Improvement *front_improvement(const SurrogateSet *surrogates, const double *expected,
                                         int expected_count);

// The rows of the eligible trials that seem best: in order, or with several objectives those on the
// front. The caller frees them.
ALLOCATES int *front_predicted_best(const SurrogateSet *surrogates, int *count);
