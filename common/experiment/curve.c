#include "common/experiment/curve.h"

#include "common/base/memory.h"

#include <math.h>
#include <stdlib.h>

// The running mean spans about the latest eighth of the steps.
static const double smoothing = 8;

void curve_free(Curve *curve) {
    free(curve->values);
}

double curve_rung_step(int rung) {
    return rung < 3 ? rung + 1 : round(5 * pow(M_SQRT2, rung - 3));
}

bool curve_add(Curve *curve, int step, double value) {
    if (!isfinite(value) || (curve->has_steps && step <= curve->last_step)) {
        return false;
    }
    double gap = (double)step - curve->last_step;
    double weight = curve->has_steps && step > 0 ? fmin(smoothing * gap / step, 1) : 1;
    curve->smoothed = weight * value + (1 - weight) * curve->smoothed;
    curve->last_step = step;
    curve->has_steps = true;

    int count = curve->rung_count;
    while (curve_rung_step(count) <= step) {
        count++;
    }
    if (count == curve->rung_count) {
        return false;
    }
    curve->values = memory_resize(curve->values, count, sizeof(double));
    while (curve->rung_count < count) {
        curve->values[curve->rung_count++] = NAN;
    }
    curve->values[count - 1] = curve->smoothed;
    return true;
}
