// Quantiles, which a fault among the values cannot drag along as it does a mean.
#pragma once

// The value at that share of the sorted values, of which there is at least one. Reorders them.
float quantile_select(float *values, int count, double share);
