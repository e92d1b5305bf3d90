// Quantiles by nearest rank, which an outlier cannot drag along as it does a mean. There must be a
// value, and none may be NaN.
#pragma once

// The value at that share of the sorted values.
double quantile_of(const double *values, int count, double share);
// The same for long arrays of floats, which it reorders in place.
float quantile_select(float *values, int count, double share);
