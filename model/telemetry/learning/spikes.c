#include "model/telemetry/learning/spikes.h"

#include "common/base/memory.h"
#include "common/statistics/quantile.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { BURST_HEIGHTS = 8 };

// In median steps, which makes 15 standard deviations of white noise.
static const float JUMP_STEPS = 16;
// Of the value of a sensor that mostly stands still.
static const float STILL_JUMP_SHARE = 0.05F;
static const float ABSURD_RATIO = 30, MIN_ERROR_CODE = 999;
static const double REACH_TRIM = 0.001;
static const float GAP_RATIO = 2;
static const float FAMILIAR_MARGIN = 1.3F, LESSER_SPIKE_RATIO = 8;

static float value_at(const Series *series, int column, int row) {
    bool exists = row >= 0 && row < series->count && column < series->width;
    return exists ? series_row(series, row)[column] : NAN;
}

// The nearest row in `direction` that is back from a jump to `value`, or -1.
static int find_foot(const SpikeLimits *limits, const Series *series, int column, int row,
                     int direction) {
    float value = value_at(series, column, row);
    float sign = value > limits->median ? 1 : -1;
    for (int other = row + direction; abs(other - row) <= SPIKE_MAX_ROWS; other += direction) {
        if (sign * (value - value_at(series, column, other)) > limits->jump) {
            return other;
        }
    }
    return -1;
}

// The value before the spike that holds the row, or NaN if none does.
static float value_before_spike(const SpikeLimits *limits, const Series *series, int column,
                                int row) {
    float value = value_at(series, column, row);
    bool is_outside = value < limits->usual_low || value > limits->usual_high;
    int before = is_outside ? find_foot(limits, series, column, row, -1) : -1;
    int after = before >= 0 ? find_foot(limits, series, column, row, 1) : -1;
    if (after < 0 || after - before > SPIKE_MAX_ROWS + 1) {
        return NAN;
    }
    // The rows of a spike differ in height, so its foot is the one nearest the usual value.
    float foot = value_at(series, column, before);
    for (int other = before - 1; other >= row - SPIKE_MAX_ROWS; other--) {
        float earlier = value_at(series, column, other);
        if (fabsf(foot - limits->median) - fabsf(earlier - limits->median) > limits->jump) {
            foot = earlier;
        }
    }
    return foot;
}

static bool is_error_code(const SpikeLimits *limits, const Series *series, int column, int row) {
    float value = value_at(series, column, row);
    return fabsf(value) > limits->absurd && (value == value_at(series, column, row - 1) ||
                                             value == value_at(series, column, row + 1));
}

// Beside a gap or either end, only one side can show that a row belongs to a spike.
static bool is_cut_spike(const SpikeLimits *limits, const Series *series, int column, int row) {
    float value = value_at(series, column, row);
    if (!(value < limits->usual_low || value > limits->usual_high)) {
        return false;
    }
    for (int side = -1; side <= 1; side += 2) {
        int foot = find_foot(limits, series, column, row, -side);
        for (int other = row + side; foot >= 0 && abs(other - foot) <= SPIKE_MAX_ROWS + 1;
             other += side) {
            if (isnan(value_at(series, column, other))) {
                return true;
            }
        }
    }
    return false;
}

static bool is_spike(const SpikeLimits *limits, const Series *series, int column, int row) {
    return is_error_code(limits, series, column, row) ||
           !isnan(value_before_spike(limits, series, column, row)) ||
           is_cut_spike(limits, series, column, row);
}

// Keeps the two greatest heights, of different spikes.
static void rank_height(float *two, float height) {
    two[1] = fmaxf(two[1], fminf(two[0], height));
    two[0] = fmaxf(two[0], height);
}

static void fit_familiar(SpikeLimits *limits, const Series *series, int column) {
    float greatest[2][2] = {0};
    float least[2] = {FLT_MAX, FLT_MAX};
    float height = 0; // of the present spike
    for (int row = 0; row <= series->count; row++) {
        if (!isnan(value_before_spike(limits, series, column, row))) {
            float own = value_at(series, column, row) - limits->median;
            height = fabsf(own) > fabsf(height) ? own : height;
        } else if (height != 0) {
            rank_height(greatest[height > 0], fabsf(height));
            least[height > 0] = fminf(least[height > 0], fabsf(height));
            height = 0;
        }
    }
    for (int side = 0; side < 2; side++) {
        // Garbled readings of 65535 must not excuse a surge to 900.
        limits->least[side] = least[side] / LESSER_SPIKE_RATIO;
        limits->greatest[side] = fminf(FAMILIAR_MARGIN * greatest[side][1], FLT_MAX);
    }
}

static int compare_floats(const void *left, const void *right) {
    return (*(const float *)left > *(const float *)right) -
           (*(const float *)left < *(const float *)right);
}

// How far from the median a sensor usually goes, on the side of `sign`. Where bursts of all heights
// are its habit, they reach up from its other values without a gap.
static float find_reach(const SpikeLimits *limits, const Series *series, int column, float sign,
                        bool is_still) {
    float *plain = memory_new(series->count + 1, sizeof *plain);
    float *spikes = memory_new(series->count, sizeof *spikes);
    int plain_count = 1;
    int spike_count = 0;
    for (int row = 0; row < series->count; row++) {
        float height = sign * (value_at(series, column, row) - limits->median);
        if (height > 0 && is_spike(limits, series, column, row)) {
            spikes[spike_count++] = height;
        } else if (!isnan(height)) {
            plain[plain_count++] = height;
        }
    }
    float reach = fmaxf(quantile_select(plain, plain_count, 1 - REACH_TRIM), limits->jump / 4);
    reach = reach > 0 ? reach : MIN_ERROR_CODE / (2 * GAP_RATIO);
    qsort(spikes, spike_count, sizeof *spikes, compare_floats);
    // A sensor that mostly stands still has no noise to reach up from. If its spikes all differ,
    // they are the bursts that it is there to measure.
    int heights = 0;
    for (int i = 1; is_still && i < spike_count; i++) {
        heights += spikes[i] != spikes[i - 1];
    }
    reach = heights >= BURST_HEIGHTS ? fmaxf(reach, spikes[spike_count * 3 / 4]) : reach;
    for (int i = 0; i < spike_count && spikes[i] <= GAP_RATIO * reach; i++) {
        reach = fmaxf(reach, spikes[i]);
    }
    free(plain);
    free(spikes);
    return GAP_RATIO * reach;
}

SpikeLimits spikes_fit(const Series *series, int column) {
    float *values = memory_new(series->count, sizeof *values);
    float *steps = memory_new(series->count, sizeof *steps);
    int count = 0;
    for (int row = 0; row < series->count; row++) {
        values[count] = value_at(series, column, row);
        steps[count] = count > 0 ? fminf(fabsf(values[count] - values[count - 1]), FLT_MAX) : 0;
        count += !isnan(values[count]);
    }
    SpikeLimits limits = {.median = quantile_select(values, count, 0.5)};
    float step = quantile_select(steps, count, 0.5);
    limits.jump = step > 0 ? JUMP_STEPS * step : STILL_JUMP_SHARE * fabsf(limits.median);
    float size = fabsf(limits.median);
    limits.absurd = size > 0 ? fmaxf(ABSURD_RATIO * (size + step), MIN_ERROR_CODE) : 1e30F;
    limits.usual_low = limits.usual_high = limits.median;
    float below = find_reach(&limits, series, column, -1, step == 0);
    float above = find_reach(&limits, series, column, 1, step == 0);
    limits.usual_low = fmaxf(limits.median - below, -FLT_MAX);
    limits.usual_high = fminf(limits.median + above, FLT_MAX);
    fit_familiar(&limits, series, column);
    free(values);
    free(steps);
    return limits;
}

void spikes_remove_all(const SpikeLimits *limits, Series *series, int column) {
    float *cleaned = memory_new(series->count, sizeof *cleaned);
    float last = limits->median;
    for (int row = 0; row < series->count; row++) {
        cleaned[row] = is_spike(limits, series, column, row) ? last : value_at(series, column, row);
        last = isnan(cleaned[row]) ? last : cleaned[row];
    }
    for (int row = 0; row < series->count; row++) {
        series_row(series, row)[column] = cleaned[row];
    }
    free(cleaned);
}

float spikes_overlook(const SpikeLimits *limits, const Series *series, int column, int row) {
    float value = value_at(series, column, row);
    float height = fabsf(value - limits->median);
    int side = value > limits->median;
    float before = height > limits->least[side] && height < limits->greatest[side]
                       ? value_before_spike(limits, series, column, row)
                       : NAN;
    return isnan(before) ? value : before;
}
