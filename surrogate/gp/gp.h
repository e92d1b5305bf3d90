// A Gaussian process with given hyperparameters.
#pragma once

#include "surrogate/gp/kernel.h"
#include "surrogate/regressor.h"

// Keeps nothing of the observations but their space.
ALLOCATES Regressor *gp_create(const Observations *observations, const Hypers *hypers);
