#include "model/telemetry/learning/decision.h"

#include "common/statistics/quantile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Added to a mean squared error of about 1, so that a perfect reconstruction has a finite level.
static const float LEVEL_FLOOR = 0.05F;
static const float MIN_LEVEL_SPREAD = 0.5F;
// Errors below these shares of a sensor's smallest step, and of its deviation, mean nothing.
static const float RESOLUTION_SHARE = 0.5F;
static const float DEVIATION_SHARE = 0.01F;
// Over the root of the number of features, this spread keeps plain noise from ever alerting.
static const float MIN_DISTANCE_SPREAD = 2.8F;

static float error_floor(const FeatureProfile *feature) {
    return fmaxf(RESOLUTION_SHARE * feature->resolution, DEVIATION_SHARE * feature->deviation);
}

static float joint_threshold(const Profile *profile, const TelemetrySettings *settings) {
    return profile->usual_distance + (float)settings->margin * profile->distance_spread;
}

// The rows around `row` whose errors make up its level.
static RowRange neighbourhood(const TelemetrySettings *settings, int row, int rows) {
    int from = row - settings->smoothing / 2;
    int to = from + settings->smoothing;
    return (RowRange){from < 0 ? 0 : from, to > rows ? rows : to};
}

// For one unbroken run. Both arrays are [rows][features].
static void find_levels(const Profile *profile, const TelemetrySettings *settings,
                        const float *errors, int rows, float *levels) {
    size_t features = profile->shape.features;
    for (int row = 0; row < rows; row++) {
        RowRange around = neighbourhood(settings, row, rows);
        for (size_t i = 0; i < features; i++) {
            float sum = 0;
            for (int other = around.from; other < around.to; other++) {
                sum += errors[other * features + i] * errors[other * features + i];
            }
            float usual = profile->features[i].usual_error;
            float mean = sum / (float)(around.to - around.from) / (usual * usual);
            levels[row * features + i] = logf(mean + LEVEL_FLOOR);
        }
    }
}

// Turns one row's levels into their squared standard scores, and returns the joint distance.
static float weigh_levels(const Profile *profile, float *levels, float weight) {
    float sum = 0;
    for (int i = 0; i < profile->shape.features; i++) {
        const FeatureProfile *feature = &profile->features[i];
        float standard = (levels[i] - feature->level) / feature->level_spread;
        levels[i] = weight * standard * standard;
        sum += levels[i];
    }
    return sqrtf(sum / (float)profile->shape.features);
}

// A fault disturbs the reconstruction of the other features too, and can raise their levels as far
// as its own. The size of the errors tells them apart.
static void weigh_evidence(const Profile *profile, const float *errors, float *evidence) {
    for (int i = 0; i < profile->shape.features; i++) {
        const FeatureProfile *feature = &profile->features[i];
        evidence[i] *= fmaxf(fabsf(errors[i]), feature->usual_error) /
                       fmaxf(feature->deviation, feature->resolution);
    }
}

static void score_jointly(const Profile *profile, const TelemetrySettings *settings,
                          RowScores *run) {
    find_levels(profile, settings, run->errors, run->count, run->evidence);
    for (int row = 0; row < run->count; row++) {
        // Beside a gap a level rests on fewer rows, and so counts for less.
        RowRange around = neighbourhood(settings, row, run->count);
        float weight = (float)(around.to - around.from) / (float)settings->smoothing;
        run->scores[row] =
            weigh_levels(profile, run->evidence + (size_t)row * run->features, weight) /
            joint_threshold(profile, settings);
        weigh_evidence(profile, run->errors + (size_t)row * run->features,
                       run->evidence + (size_t)row * run->features);
    }
}

static void score_each_feature(const Profile *profile, RowScores *run) {
    for (int row = 0; row < run->count; row++) {
        run->scores[row] = 0;
        for (int i = 0; i < run->features; i++) {
            size_t at = (size_t)row * run->features + i;
            float ratio = fabsf(run->errors[at]) / profile->features[i].largest_error;
            run->evidence[at] = score_alerts(ratio) ? ratio * ratio : 0;
            run->scores[row] = fmaxf(run->scores[row], ratio);
        }
    }
}

RowScores row_scores_create(int from, int to, int features) {
    RowScores scores = {.from = from, .count = to - from, .features = features};
    scores.scores = memory_new(scores.count, sizeof(float));
    scores.errors = memory_new((size_t)scores.count * features, sizeof(float));
    scores.evidence = memory_new((size_t)scores.count * features, sizeof(float));
    for (int row = 0; row < scores.count; row++) {
        scores.scores[row] = NAN;
    }
    return scores;
}

void row_scores_free(RowScores *scores) {
    free(scores->scores);
    free(scores->errors);
    free(scores->evidence);
}

// Copies the rows that both have.
static void row_scores_merge(RowScores *target, const RowScores *source) {
    size_t features = target->features;
    for (int row = 0; row < source->count; row++) {
        int at = source->from + row - target->from;
        if (at >= 0 && at < target->count) {
            target->scores[at] = source->scores[row];
            memcpy(target->errors + at * features, source->errors + row * features,
                   features * sizeof(float));
            memcpy(target->evidence + at * features, source->evidence + row * features,
                   features * sizeof(float));
        }
    }
}

RowScores decision_score(const Profile *profile, const TelemetrySettings *settings,
                         const Series *series, int from, int to) {
    RowScores scores = row_scores_create(from, to, profile->shape.features);
    RunFilter filter = profile_filter(profile, false);
    int context = telemetry_context(settings);
    int end = to + context < series->count ? to + context : series->count;
    RowRange run = {.to = from > context ? from - context : 0};
    while (series_next_run(series, &filter, end, &run)) {
        RowScores part = row_scores_create(run.from, run.to, scores.features);
        profile_errors(profile, settings, series, run, part.errors);
        if (settings->decision == DECISION_JOINT) {
            score_jointly(profile, settings, &part);
        } else {
            score_each_feature(profile, &part);
        }
        row_scores_merge(&scores, &part);
        row_scores_free(&part);
    }
    return scores;
}

// The rows that thresholds are set from, one run after another.
typedef struct {
    Profile *profile;
    double trusted; // the share of the rows that count in full; the rest count as its extreme
    int rows;
    float *errors, *levels; // [rows][features]
    float *scratch;         // [rows]
} Calibration;

// The root mean square distance of one feature's values from `centre`.
static float spread_around(const Calibration *calibration, const float *table, int feature,
                           float centre) {
    float *distances = calibration->scratch;
    for (size_t row = 0; row < (size_t)calibration->rows; row++) {
        distances[row] =
            fabsf(table[row * calibration->profile->shape.features + feature] - centre);
    }
    float limit = quantile_select(distances, calibration->rows, calibration->trusted);
    double sum = 0;
    for (int row = 0; row < calibration->rows; row++) {
        double distance = fminf(distances[row], limit);
        sum += distance * distance;
    }
    return (float)sqrt(sum / calibration->rows);
}

static void calibrate_errors(const Calibration *calibration) {
    size_t features = calibration->profile->shape.features;
    for (size_t i = 0; i < features; i++) {
        FeatureProfile *feature = &calibration->profile->features[i];
        float least = fmaxf(error_floor(feature), 1e-6F);
        feature->usual_error =
            fmaxf(spread_around(calibration, calibration->errors, (int)i, 0), least);
        feature->largest_error = feature->deviation > 0 ? 1e-6F : least;
        for (int row = 0; row < calibration->rows; row++) {
            feature->largest_error =
                fmaxf(feature->largest_error, fabsf(calibration->errors[row * features + i]));
        }
    }
}

static void calibrate_levels(const Calibration *calibration) {
    size_t features = calibration->profile->shape.features;
    for (size_t i = 0; i < features; i++) {
        FeatureProfile *feature = &calibration->profile->features[i];
        for (int row = 0; row < calibration->rows; row++) {
            calibration->scratch[row] = calibration->levels[row * features + i];
        }
        feature->level = quantile_select(calibration->scratch, calibration->rows, 0.5);
        feature->level_spread =
            fmaxf(spread_around(calibration, calibration->levels, (int)i, feature->level),
                  MIN_LEVEL_SPREAD);
    }
}

static void calibrate_distances(const Calibration *calibration) {
    Profile *profile = calibration->profile;
    float *distances = calibration->scratch;
    for (size_t row = 0; row < (size_t)calibration->rows; row++) {
        distances[row] =
            weigh_levels(profile, calibration->levels + row * profile->shape.features, 1);
    }
    float median = quantile_select(distances, calibration->rows, 0.5);
    float high = quantile_select(distances, calibration->rows, fmin(calibration->trusted, 0.95));
    float highest = quantile_select(distances, calibration->rows, fmin(calibration->trusted, 0.99));
    // A fault that went unnoticed may own the top hundredth, which then counts only so far.
    float spread = fminf(highest - median, 2 * (high - median));
    profile->usual_distance = median;
    profile->distance_spread =
        fmaxf(spread, MIN_DISTANCE_SPREAD / sqrtf((float)profile->shape.features));
}

void decision_calibrate(Profile *profile, const TelemetrySettings *settings, const Series *series,
                        bool doubtful) {
    size_t features = profile->shape.features;
    Calibration calibration = {.profile = profile,
                               .trusted = doubtful ? 0.8 : 1,
                               .errors = memory_new(series->count * features, sizeof(float)),
                               .levels = memory_new(series->count * features, sizeof(float)),
                               .scratch = memory_new(series->count, sizeof(float))};
    RunFilter filter = profile_filter(profile, true);
    for (RowRange run = {0}; series_next_run(series, &filter, series->count, &run);) {
        profile_errors(profile, settings, series, run,
                       calibration.errors + calibration.rows * features);
        calibration.rows += run.to - run.from;
    }
    calibrate_errors(&calibration);
    size_t at = 0;
    for (RowRange run = {0}; series_next_run(series, &filter, series->count, &run);) {
        find_levels(profile, settings, calibration.errors + at, run.to - run.from,
                    calibration.levels + at);
        at += (run.to - run.from) * features;
    }
    calibrate_levels(&calibration);
    calibrate_distances(&calibration);
    free(calibration.errors);
    free(calibration.levels);
    free(calibration.scratch);
}

float decision_tolerance(const Profile *profile, const TelemetrySettings *settings, int feature) {
    const FeatureProfile *usual = &profile->features[feature];
    if (settings->decision == DECISION_PER_FEATURE) {
        return usual->largest_error * usual->scale;
    }
    float level = usual->level + joint_threshold(profile, settings) * usual->level_spread;
    return sqrtf(expf(level) - LEVEL_FLOOR) * usual->usual_error * usual->scale;
}
