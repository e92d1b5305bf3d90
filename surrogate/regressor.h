// The seam between the search and a model of one metric: a Gaussian process or a forest.
#pragma once

#include "surrogate/point.h"
#include "surrogate/warp.h"

// What a model learns from. There is at least one row.
typedef struct {
    const Space *space;
    int count;
    double *points; // [row][parameter]
    double *values;
    // 0 for a final value, up to 1 for one that only hints at the truth, as a pruned trial's does.
    double *censoring;
    // How far a forecast may be off together with those of similar configurations, as a share of
    // the spread of all values. 0 for a final value.
    double *doubts;
} Observations;

void observations_free(Observations *observations);

// On the warped scale, and without the noise.
typedef struct {
    double mean, deviation;
} Prediction;

// The first member of each implementation.
typedef struct Regressor Regressor;
struct Regressor {
    Warp warp;
    double *fitted; // for each observation: its warped value, less the estimated noise
    double noise;   // the standard deviation of that noise

    void (*predict)(Regressor *self, const double *points, int count, Prediction *predictions);
    // Also gives the derivatives of both by each coordinate. NULL if the model has none.
    Prediction (*differentiate)(Regressor *self, const double *point, Prediction *gradient);
    // Removes the uncertainty at points that need no further trial, keeping the mean.
    void (*fantasize)(Regressor *self, const double *points, int count);
    void (*free)(Regressor *self);
};
