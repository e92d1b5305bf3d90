// What a search keeps of one metric's learning curve: its smoothed value at steps that lie ever
// further apart, the rungs 1, 2, 3, 5, 7, 10, 14, 20, 28 and so on.
#pragma once

#include <stdbool.h>

enum { CURVE_MAX_RUNGS = 64 };

// Start from {0}.
typedef struct {
    double *values; // by rung; NaN where one step passed several
    int rung_count;
    bool has_steps;
    int last_step;
    double smoothed; // as of the last step
} Curve;

void curve_free(Curve *curve);

// Returns whether the step reached a new rung. A value that is not finite is ignored, and so is a
// step that an earlier attempt has reported.
bool curve_add(Curve *curve, int step, double value);

// The first step that counts for a rung.
double curve_rung_step(int rung);
