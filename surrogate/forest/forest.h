// A forest of extremely randomised trees. Its uncertainty is the variance of the targets over the
// leaves that a point falls in: between the trees, and within each leaf.
#pragma once

#include "surrogate/regressor.h"

// Keeps nothing of the observations but their space. To extrapolate, half the trees follow a linear
// trend.
ALLOCATES Regressor *forest_regressor_create(const Observations *observations, int tree_count,
                                             bool extrapolate, Rng *rng);
