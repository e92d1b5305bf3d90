// Sorts small arrays, none of whose values is NaN.
#pragma once

#include "common/base/memory.h"

// The positions of the values from lowest to highest, with ties in their own order. The caller
// frees them.
ALLOCATES int *ranking_order(const double *values, int count);
// A sorted copy, which the caller frees.
ALLOCATES double *ranking_sorted(const double *values, int count);
