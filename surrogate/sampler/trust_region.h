// Chooses the trial around which a local proposal looks, and tells how closely it is worth looking.
#pragma once

#include "surrogate/sampler/workset.h"

typedef struct {
    int row; // of the pool
    // Infinite for a leader. Else the trial is the best of another basin, to be beaten in its own
    // right, and this is its distance from the nearest better trial.
    double isolation;
} TrustRegion;

// A leader: the best trial, or any of the front. Once the best has converged, mostly the
// best trial of a basin that has not. The pool must hold every leader, and there must be one.
TrustRegion trust_region_choose(const Workset *pool, const double *gains, Rng *rng);

// How far from an eligible trial one must go before its neighbours get clearly worse with distance.
// Anything nearer is lost in noise.
double trust_region_noise_radius(const Workset *pool, int row, const double *gains);
