// Finds a Gaussian process's most probable hyperparameters, in steps that can be spread out.
#pragma once

#include "surrogate/gp/kernel.h"
#include "surrogate/regressor.h"

typedef struct GpFit GpFit;

// What the priors favour.
void hypers_set_default(Hypers *hypers, const Space *space);

// Borrows the observations. Starts from `hypers`, and keeps them at the best values so far.
ALLOCATES GpFit *gp_fit_start(const Observations *observations, Hypers *hypers);
void gp_fit_free(GpFit *fit);

// Takes at most this many steps. False once it has converged.
bool gp_fit_advance(GpFit *fit, int steps);

// What is minimised: the negative logarithm of the posterior, up to a constant.
double gp_fit_cost(GpFit *fit, const double *hypers, double *gradient);
