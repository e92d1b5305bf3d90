// Which parameters matter, and how: a random forest is fitted to the trials' results, and then
// probed all over the search space.
#pragma once

#include "master/results/trial_set.h"

enum { IMPORTANCE_MIN_TRIALS = 8, EFFECT_MAX_POINTS = 24 };

typedef struct {
    // Its total Sobol index, which counts its interactions, scaled so that all sum to 1. All are 0
    // if the objective never varies.
    double share;
    // The objective at some of its values, averaged over the other parameters.
    int point_count;
    double values[EFFECT_MAX_POINTS]; // as in a configuration
    double means[EFFECT_MAX_POINTS];
} Effect;

typedef struct {
    Effect *effects; // by parameter; the caller frees them
    double fit;      // the share of the variance that the forest explains on held-out trials
} Importance;

// Deterministic. Fails if fewer than IMPORTANCE_MIN_TRIALS results fit the space.
bool importance_compute(const TrialSet *set, int objective, Importance *importance, Error *error);

// Whether the forest predicts well enough for its shares to mean anything.
bool importance_is_reliable(const Importance *importance);

// One row for each objective and parameter, the most important first.
bool importance_print(Results *results, FILE *out, RowFormat format, Error *error);
