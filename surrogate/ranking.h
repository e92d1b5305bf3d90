// Order statistics of small arrays, none of whose values is NaN.
#pragma once

#include "common/base/memory.h"

// The positions of the values from lowest to highest, with ties in their own order. The caller
// frees them.
ALLOCATES int *ranking_order(const double *values, int count);
// A sorted copy, which the caller frees.
ALLOCATES double *ranking_sorted(const double *values, int count);
// The value with this share of the others below it. There must be one.
double ranking_quantile(const double *values, int count, double share);
