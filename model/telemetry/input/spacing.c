#include "model/telemetry/input/spacing.h"

#include "common/base/memory.h"
#include "common/statistics/quantile.h"

#include <math.h>

static const double MIN_BUCKET = 1e-3, MAX_BUCKET = 1e7;

// Moves the gaps above `least` to the front, and counts them.
static int keep_above(float *gaps, int count, double least) {
    int kept = 0;
    for (int i = 0; i < count; i++) {
        if (gaps[i] > least) {
            gaps[kept++] = gaps[i];
        }
    }
    return kept;
}

double spacing_of_gaps(float *gaps, int count) {
    count = keep_above(gaps, count, 0);
    if (count == 0) {
        return 0;
    }
    // The very longest gaps are outages.
    double share = count > 2 ? fmin(0.97, (count - 2.0) / (count - 1)) : 0;
    double long_gap = quantile_select(gaps, count, share);
    return quantile_select(gaps, keep_above(gaps, count, SPACING_BURST_SHARE * long_gap), 0.5);
}

double spacing_to_bucket(double spacing) {
    static const double round_times[] = {0.1, 0.25, 0.5, 1,   2,   5,   10,   15,   20,
                                         30,  60,   120, 300, 600, 900, 1800, 3600, 86400};
    for (int i = 0; i < COUNT_OF(round_times); i++) {
        if (fabs(spacing / round_times[i] - 1) < 0.08) {
            return round_times[i];
        }
    }
    double two_digits = pow(10, 1 - floor(log10(spacing)));
    double bucket = spacing >= 10 ? round(spacing) : round(spacing * two_digits) / two_digits;
    return fmin(fmax(bucket, MIN_BUCKET), MAX_BUCKET);
}
