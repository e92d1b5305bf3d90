// A family of models as Bayesian optimisation uses it: Gaussian processes, or forests. It holds
// whatever the family learns across proposals, and makes a regressor for each target on request.
#pragma once

#include "surrogate/sampler/targets.h"

enum { NO_REFIT = -1, UNTIL_CONVERGED = -1 };

typedef struct {
    const Observations *observations;
    int target;
    int refit_steps; // that adapt the hyperparameters to these observations, or NO_REFIT
    int trees;
    Rng *rng;
} FitRequest;

// The first member of each implementation.
typedef struct Surrogate Surrogate;
struct Surrogate {
    bool estimates_noise; // whether a regressor's fitted values differ from the observed ones

    // Brings the archive up to date, and learns from at most `rows` trials for at most `steps`
    // steps. With UNTIL_CONVERGED the result depends on nothing but the history. False if there
    // was nothing to learn.
    bool (*update)(Surrogate *self, const History *history, int rows, int steps);
    Regressor *(*fit)(const Surrogate *self, const FitRequest *request);
    // How much squared distance along each parameter matters, with a geometric mean of 1.
    void (*read_gains)(const Surrogate *self, double *gains);
    void (*free)(Surrogate *self);
    // Takes more steps of the learning that `update` began, and may do so while other threads call
    // `fit`: nothing changes for them until the next update. NULL if there is none.
    void (*work_ahead)(Surrogate *self, int steps);
};

// Each borrows the archive, and from then on is the one to update it.
ALLOCATES Surrogate *gp_surrogate_create(Archive *archive);
ALLOCATES Surrogate *forest_surrogate_create(Archive *archive);
