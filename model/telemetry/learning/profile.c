#include "model/telemetry/learning/profile.h"

#include "common/statistics/quantile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SCORING_BATCH = 48, IMPUTING_PASSES = 12 };

// Keeps squares finite whatever a broken sensor reports.
static const float MAX_SCALED = 1e9F;
static const float MAX_ROBUST_INPUT = 5;
// A sensor that has never moved is taken to move in steps of this share of its value.
static const float CONSTANT_RESOLUTION = 0.03F;

static Profile *profile_allocate(AutoencoderShape shape, const int *columns) {
    Profile *profile = memory_new(1, sizeof *profile);
    profile->shape = shape;
    profile->columns = memory_copy(columns, shape.features, sizeof *columns);
    profile->features = memory_new(shape.features, sizeof *profile->features);
    profile->spikes = memory_new(shape.features, sizeof *profile->spikes);
    profile->views = memory_new(shape.features, sizeof *profile->views);
    profile->weights = memory_new_aligned(autoencoder_block_size(&shape), sizeof(float));
    return profile;
}

Profile *profile_create(const TelemetrySettings *settings, const int *columns, int count) {
    return profile_allocate(telemetry_shape(settings, count), columns);
}

Profile *profile_copy(const Profile *profile) {
    Profile *copy = profile_allocate(profile->shape, profile->columns);
    memcpy(copy->features, profile->features, profile->shape.features * sizeof *copy->features);
    memcpy(copy->weights, profile->weights, autoencoder_block_size(&copy->shape) * sizeof(float));
    memcpy(copy->spikes, profile->spikes, profile->shape.features * sizeof *copy->spikes);
    memcpy(copy->views, profile->views, profile->shape.features * sizeof *copy->views);
    memcpy(copy->scales, profile->scales, sizeof copy->scales);
    return copy;
}

void profile_free(Profile *profile) {
    if (profile) {
        free(profile->columns);
        free(profile->features);
        free(profile->spikes);
        free(profile->views);
        free(profile->weights);
        free(profile);
    }
}

RunFilter profile_filter(const Profile *profile, bool skip_suspect) {
    return (RunFilter){profile->columns, profile->shape.features, profile->shape.window,
                       .skip_suspect = skip_suspect};
}

static float clamp(float value, float low, float high) {
    return value < low ? low : (value > high ? high : value);
}

// Of values in the order of time, ignoring those outside the bounds.
static double smallest_step(const float *values, int count, float low, float high) {
    double smallest = INFINITY;
    for (int i = 1; i < count; i++) {
        double step = fabs((double)clamp(values[i], low, high) - clamp(values[i - 1], low, high));
        smallest = step > 0 && step < smallest ? step : smallest;
    }
    return isinf(smallest) ? CONSTANT_RESOLUTION * (low == 0 ? 1 : fabsf(low)) : smallest;
}

static void fit_feature(FeatureProfile *feature, const float *values, int count, ScalerKind kind,
                        double trim) {
    float *sorted = memory_copy(values, count, sizeof *values);
    float low = quantile_select(sorted, count, trim);
    float high = quantile_select(sorted, count, 1 - trim);
    free(sorted);
    double mean = 0;
    double variance = 0;
    for (int i = 0; i < count; i++) {
        mean += (double)clamp(values[i], low, high) / count;
    }
    // Rounding must not give a constant sensor a deviation, which errors are divided by.
    mean = low == high ? low : mean;
    for (int i = 0; i < count; i++) {
        double difference = clamp(values[i], low, high) - mean;
        variance += difference * difference / count;
    }
    double resolution = smallest_step(values, count, low, high);
    double scale = kind == SCALER_MINMAX ? (double)high - low : sqrt(variance);
    scale = fmin(fmax(scale, fmax(resolution, 1e-30)), 1e38);
    feature->offset = kind == SCALER_MINMAX ? low : (float)mean;
    feature->scale = (float)scale;
    feature->deviation = (float)(sqrt(variance) / scale);
    feature->resolution = (float)(resolution / scale);
}

void profile_fit_scaler(Profile *profile, const Series *series, ScalerKind kind, double trim) {
    RunFilter filter = profile_filter(profile, true);
    float *values = memory_new(series->count, sizeof *values);
    int *rows = memory_new(series->count, sizeof *rows);
    int count = 0;
    for (RowRange run = {0}; series_next_run(series, &filter, series->count, &run);) {
        for (int row = run.from; row < run.to; row++) {
            rows[count++] = row;
        }
    }
    for (int i = 0; i < profile->shape.features; i++) {
        for (int at = 0; at < count; at++) {
            values[at] = series_row(series, rows[at])[profile->columns[i]];
        }
        fit_feature(&profile->features[i], values, count, kind, trim);
    }
    free(rows);
    free(values);
}

void profile_scale(const Profile *profile, const Series *series, RowRange run, float *scaled) {
    for (int row = run.from; row < run.to; row++) {
        for (int i = 0; i < profile->shape.features; i++) {
            const FeatureProfile *feature = &profile->features[i];
            float value = spikes_overlook(&profile->spikes[i], series, profile->columns[i], row);
            *scaled++ = clamp((value - feature->offset) / feature->scale, -MAX_SCALED, MAX_SCALED);
        }
    }
}

float profile_input(const TelemetrySettings *settings, float scaled) {
    return settings->robust ? clamp(scaled, -MAX_ROBUST_INPUT, MAX_ROBUST_INPUT) : scaled;
}

// A silent sensor is given its value in `guesses`, or without those 0. True if there is one.
static bool fill_input(const Profile *profile, const TelemetrySettings *settings, Matrix input,
                       const float *scaled, int batch, const Matrix *guesses) {
    int features = profile->shape.features;
    bool any_silent = false;
    for (int step = 0; step < profile->shape.window; step++) {
        for (int window = 0; window < batch; window++) {
            float *values = matrix_from_row(input, step * batch + window).values;
            for (int i = 0; i < features; i++) {
                float value = scaled[(window + step) * features + i];
                if (isnan(value)) {
                    any_silent = true;
                    value =
                        guesses ? matrix_from_row(*guesses, step * batch + window).values[i] : 0;
                }
                values[i] = profile_input(settings, value);
            }
        }
    }
    return any_silent;
}

// Adds to `sums` the reconstructions of `batch` windows that start at successive rows.
static void reconstruct(const Profile *profile, const TelemetrySettings *settings,
                        Autoencoder *network, const float *scaled, int batch, float *sums) {
    int features = profile->shape.features;
    Matrix input = autoencoder_input(network);
    bool any_silent = fill_input(profile, settings, input, scaled, batch, NULL);
    Matrix output = autoencoder_forward(network, profile->weights, batch);
    // Fed its own output, the network settles on what the other sensors suggest for a silent one.
    for (int pass = 0; any_silent && pass < IMPUTING_PASSES; pass++) {
        fill_input(profile, settings, input, scaled, batch, &output);
        output = autoencoder_forward(network, profile->weights, batch);
    }
    // Window by window, so that a row's sum does not depend on where the batches fall.
    for (int window = 0; window < batch; window++) {
        for (int step = 0; step < profile->shape.window; step++) {
            const float *values = matrix_from_row(output, step * batch + window).values;
            for (int i = 0; i < features; i++) {
                sums[(window + step) * features + i] += values[i];
            }
        }
    }
}

static int smaller(int a, int b) {
    return a < b ? a : b;
}

void profile_errors(const Profile *profile, const TelemetrySettings *settings, const float *scaled,
                    int rows, float *errors) {
    size_t features = profile->shape.features;
    int windows = rows - profile->shape.window + 1;
    float *sums = memory_new(rows * features, sizeof *sums);

    unsigned subnormals = kernels_flush_subnormals();
    Autoencoder *network = autoencoder_create(&profile->shape, smaller(windows, SCORING_BATCH));
    for (int first = 0; first < windows; first += SCORING_BATCH) {
        reconstruct(profile, settings, network, scaled + first * features,
                    smaller(windows - first, SCORING_BATCH), sums + first * features);
    }
    autoencoder_destroy(network);
    kernels_restore_subnormals(subnormals);

    for (int row = 0; row < rows; row++) {
        int overlap =
            smaller(smaller(row + 1, rows - row), smaller(windows, profile->shape.window));
        for (size_t i = row * features; i < (row + 1) * features; i++) {
            errors[i] = scaled[i] - sums[i] / (float)overlap;
        }
    }
    free(sums);
}
