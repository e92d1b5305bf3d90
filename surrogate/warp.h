// A rising map of a metric's values onto a scale that is easier to model. It pulls in diverged
// trials, takes the rest to [0, 1], and bends that towards a logarithm.
#pragma once

#include <stdbool.h>

typedef struct {
    double low, span; // of the values, with the diverged ones pulled in
    double fence;     // heights above `low` are squeezed from here on; may be infinite
    double median;    // of the values above `low`, on the unit scale
    double bend;      // the curve is log(1 + bend * unit) / log(1 + bend)
    bool flat;        // whether the values are all the same
} Warp;

// With next to no bend. There must be a value.
Warp warp_make(const double *values, int count);

// The bends between which a model may choose.
double warp_least_bend(void);
double warp_most_bend(const Warp *warp);

// The map without the bend.
double warp_unit(const Warp *warp, double value);
// Takes any value, and keeps infinities.
double warp_apply(const Warp *warp, double value);
// The bend alone, from the unit scale, its inverse, and the inverse's derivative.
double warp_bend(const Warp *warp, double unit);
double warp_unbend(const Warp *warp, double warped);
double warp_unbend_slope(const Warp *warp, double warped);
