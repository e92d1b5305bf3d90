#include "surrogate/warp.h"

#include "common/statistics/ranking.h"

#include <math.h>
#include <stdlib.h>

// A value has diverged if it is this many times as far above the best as the next lower one.
static const double divergence = 20;

static double squeeze(double height, double fence) {
    return height > fence ? fence * (2 - fence / height) : height;
}

static double find_fence(const double *sorted, int count) {
    for (int i = count / 2 > 3 ? count / 2 : 3; i < count; i++) {
        double below = sorted[i - 1] - sorted[0];
        if (below > 0 && sorted[i] - sorted[0] > divergence * below) {
            return below;
        }
    }
    return INFINITY;
}

Warp warp_make(const double *values, int count) {
    double *sorted = ranking_sorted(values, count);
    Warp warp = {.low = sorted[0], .fence = find_fence(sorted, count), .bend = warp_least_bend()};
    warp.span = squeeze(sorted[count - 1] - warp.low, warp.fence);
    warp.flat = !(warp.span > 1e-280);
    if (warp.flat) {
        warp.span = warp.median = 1;
    } else {
        int ties = 1;
        while (sorted[ties] == warp.low) {
            ties++;
        }
        warp.median = fmax(warp_unit(&warp, sorted[(ties + count) / 2]), 1e-12);
    }
    free(sorted);
    return warp;
}

double warp_least_bend(void) {
    return 1e-3;
}

double warp_most_bend(const Warp *warp) {
    return 10 / warp->median;
}

double warp_unit(const Warp *warp, double value) {
    return isinf(value) ? value : squeeze(value - warp->low, warp->fence) / warp->span;
}

double warp_apply(const Warp *warp, double value) {
    return warp_bend(warp, warp_unit(warp, value));
}

// Below the lowest value, the curve goes on as its tangent.
double warp_bend(const Warp *warp, double unit) {
    double bent = warp->bend * unit;
    return (bent > 0 ? log1p(bent) : bent) / log1p(warp->bend);
}

double warp_unbend(const Warp *warp, double warped) {
    double bent = warped * log1p(warp->bend);
    return (bent > 0 ? expm1(fmin(bent, 100)) : bent) / warp->bend;
}

double warp_unbend_slope(const Warp *warp, double warped) {
    double top = log1p(warp->bend);
    return exp(fmin(fmax(warped * top, 0), 100)) * top / warp->bend;
}
