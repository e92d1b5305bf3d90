// Observations of a known function over a mixed space, for testing regressors.
#pragma once

#include "surrogate/regressor.h"
#include "tests/support/testing.h"

// Two floats, an integer and a category.
enum { SAMPLE_DIMENSION = 4 };
ALLOCATES Experiment *sample_experiment(void);

// Ignores the integer.
double sample_function(const double *point);
Observations sample_observations(const Space *space, int count, double noise, uint64_t seed);
