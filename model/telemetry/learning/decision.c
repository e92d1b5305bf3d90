#include "model/telemetry/learning/decision.h"

#include "common/statistics/quantile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Errors below these shares of a sensor's smallest step, and of its deviation, mean nothing.
static const float RESOLUTION_SHARE = 0.5F;
static const float DEVIATION_SHARE = 0.01F;

static float error_floor(const FeatureProfile *feature) {
    return fmaxf(RESOLUTION_SHARE * feature->resolution, DEVIATION_SHARE * feature->deviation);
}

// For one unbroken run. Both arrays are [rows][features].
static void find_levels(const Profile *profile, const TelemetrySettings *settings,
                        const float *errors, int rows, float *levels) {
    size_t features = profile->shape.features;
    for (int row = 0; row < rows; row++) {
        RowRange around = rows_around(row, settings->smoothing, rows);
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
        RowRange around = rows_around(row, settings->smoothing, run->count);
        float weight = (float)(around.to - around.from) / (float)settings->smoothing;
        run->scores[row] =
            weigh_levels(profile, run->evidence + (size_t)row * run->features, weight) /
            views_threshold(profile, settings, VIEW_ERRORS);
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
    scores.outlying = memory_new((size_t)scores.count * features, sizeof(bool));
    for (int row = 0; row < scores.count; row++) {
        scores.scores[row] = NAN;
    }
    return scores;
}

void row_scores_free(RowScores *scores) {
    free(scores->scores);
    free(scores->errors);
    free(scores->evidence);
    free(scores->outlying);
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

// These rules have no place for a silent sensor, so it is given a usual error.
static void score_without_baselines(const Profile *profile, const TelemetrySettings *settings,
                                    const RunErrors *errors, RowRange run, RowScores *scores) {
    RowScores part = row_scores_create(run.from, run.to, scores->features);
    for (size_t at = 0; at < (size_t)part.count * part.features; at++) {
        part.errors[at] = isnan(errors->values[at])
                              ? profile->features[at % part.features].usual_error
                              : errors->errors[at];
    }
    if (settings->decision == DECISION_JOINT) {
        score_jointly(profile, settings, &part);
    } else {
        score_each_feature(profile, &part);
    }
    row_scores_merge(scores, &part);
    row_scores_free(&part);
}

// The network's errors over some rows.
typedef struct {
    RowRange rows;
    RunErrors errors;
} ErrorSpan;

// A shift may end at any time, so a row counts as shifted or not, whichever fits it better.
static void score_views(const ViewScorer *scorer, const ErrorSpan *spans, int span_count,
                        RowRange rows, RowScores *scores) {
    size_t features = scores->features;
    FeatureVerdict *verdicts = memory_new(span_count * features, sizeof *verdicts);
    for (int row = rows.from; row < rows.to; row++) {
        size_t at = row - scores->from;
        const FeatureVerdict *best = verdicts;
        RowVerdict verdict =
            views_judge(scorer, &spans[0].errors, row - spans[0].rows.from, verdicts);
        if (span_count > 1) {
            float shifted =
                views_judge(scorer, &spans[1].errors, row - spans[1].rows.from, verdicts + features)
                    .reach;
            best += shifted < verdict.reach ? features : 0;
            verdict.reach = fminf(verdict.reach, shifted);
        }
        scores->scores[at] = views_score(verdict);
        for (size_t i = 0; i < features; i++) {
            scores->evidence[at * features + i] = best[i].evidence;
            scores->outlying[at * features + i] = best[i].outlying;
            scores->errors[at * features + i] = best[i].error;
            if (!isnan(best[i].error)) {
                baseline_add(&scorer->baselines[i], best[i].seen, scorer->block_rows);
            }
        }
    }
    free(verdicts);
}

static RowRange overlap(RowRange a, RowRange b) {
    return (RowRange){a.from > b.from ? a.from : b.from, a.to < b.to ? a.to : b.to};
}

// In pieces within which no baseline moves, so that no score depends on where the batches fall.
static void score_combined(const ViewScorer *scorer, const Series *series, RowRange run,
                           RowScores *scores) {
    const Profile *profile = scorer->profile;
    int context = telemetry_context(scorer->settings);
    float *offsets = memory_new(scores->features, sizeof *offsets);
    ErrorSpan spans[2] = {{run, run_errors_find(profile, scorer->settings, series, run, NULL)}};
    RowRange wanted = overlap(run, (RowRange){scores->from, scores->from + scores->count});
    for (RowRange piece = wanted; piece.from < wanted.to; piece = (RowRange){piece.to, wanted.to}) {
        for (int i = 0; i < scores->features; i++) {
            int left = baseline_rows_left(&scorer->baselines[i], scorer->block_rows);
            piece = overlap(piece, (RowRange){piece.from, piece.from + left});
        }
        if (!views_find_offsets(scorer, offsets)) {
            score_views(scorer, spans, 1, piece, scores);
            continue;
        }
        RowRange around = overlap(run, (RowRange){piece.from - context, piece.to + context});
        spans[1] = (ErrorSpan){around,
                               run_errors_find(profile, scorer->settings, series, around, offsets)};
        score_views(scorer, spans, 2, piece, scores);
        run_errors_free(&spans[1].errors);
    }
    run_errors_free(&spans[0].errors);
    free(offsets);
}

RowScores decision_score(const ViewScorer *scorer, const Series *series, int from, int to) {
    const Profile *profile = scorer->profile;
    const TelemetrySettings *settings = scorer->settings;
    RowScores scores = row_scores_create(from, to, profile->shape.features);
    RunFilter filter = profile_filter(profile, false);
    filter.any_column = settings->revision > 1;
    int context = telemetry_context(settings);
    int end = to + context < series->count ? to + context : series->count;
    RowRange run = {.to = from > context ? from - context : 0};
    while (series_next_run(series, &filter, end, &run)) {
        if (settings->decision == DECISION_COMBINED) {
            score_combined(scorer, series, run, &scores);
        } else {
            RunErrors errors = run_errors_find(profile, settings, series, run, NULL);
            score_without_baselines(profile, settings, &errors, run, &scores);
            run_errors_free(&errors);
        }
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
    profile->scales[VIEW_ERRORS] =
        view_scale_fit(distances, calibration->rows, calibration->trusted,
                       MIN_DISTANCE_SPREAD / sqrtf((float)profile->shape.features));
}

static void calibrate_jointly(Calibration *calibration, const TelemetrySettings *settings,
                              const RunErrors *runs, int run_count) {
    size_t features = calibration->profile->shape.features;
    float *levels = memory_new(calibration->rows * features, sizeof *levels);
    calibration->levels = levels;
    for (const RunErrors *run = runs; run < runs + run_count; run++) {
        find_levels(calibration->profile, settings, run->errors, run->count, levels);
        levels += run->count * features;
    }
    calibrate_levels(calibration);
    calibrate_distances(calibration);
    free(calibration->levels);
}

void decision_calibrate(Profile *profile, const TelemetrySettings *settings, const Series *series,
                        int block_rows, bool doubtful) {
    size_t features = profile->shape.features;
    Calibration calibration = {.profile = profile,
                               .trusted = doubtful ? 0.8 : 1,
                               .errors = memory_new(series->count * features, sizeof(float)),
                               .scratch = memory_new(series->count, sizeof(float))};
    float *values = memory_new(series->count * features, sizeof *values);
    RunErrors *runs = memory_new(series->count / profile->shape.window, sizeof *runs);
    int run_count = 0;
    RunFilter filter = profile_filter(profile, true);
    for (RowRange run = {0}; series_next_run(series, &filter, series->count, &run);) {
        size_t at = calibration.rows * features;
        runs[run_count++] =
            (RunErrors){run.to - run.from, values + at, calibration.errors + at, NULL};
        profile_scale(profile, series, run, values + at);
        profile_errors(profile, settings, values + at, run.to - run.from, calibration.errors + at);
        calibration.rows += run.to - run.from;
    }
    calibrate_errors(&calibration);
    if (settings->decision == DECISION_COMBINED) {
        views_calibrate(profile, settings, runs, run_count, block_rows);
    } else {
        calibrate_jointly(&calibration, settings, runs, run_count);
    }
    free(runs);
    free(values);
    free(calibration.errors);
    free(calibration.scratch);
}

float decision_tolerance(const Profile *profile, const TelemetrySettings *settings, int feature) {
    const FeatureProfile *usual = &profile->features[feature];
    if (settings->decision == DECISION_PER_FEATURE) {
        return usual->largest_error * usual->scale;
    }
    float level =
        usual->level + views_threshold(profile, settings, VIEW_ERRORS) * usual->level_spread;
    return sqrtf(expf(level) - LEVEL_FLOOR) * usual->usual_error * usual->scale;
}
