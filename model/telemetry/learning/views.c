#include "model/telemetry/learning/views.h"

#include "common/statistics/quantile.h"

#include <math.h>
#include <stdlib.h>

enum { BURST_ROWS = 3, TREND_PARTS = 4, MAX_SAMPLED_ROWS = 4000 };

// Added to a mean squared error of about 1 before its logarithm is taken.
static const float BURST_FLOOR = 1;
// The network briefly misses a step, as at the start of a job, by up to this share of it.
static const float STEP_TOLERANCE = 0.1F;
// Of smoothed white noise, in standard deviations of the noise.
static const float MIN_SHIFT_SPREAD = 0.28F;
// A feature that has moved on throughout its history has not shown its range yet. Its distance
// counts this many times less, and beyond the usual range the network may miss it by this much for
// each standard deviation, over this many of them.
static const float TREND_DISCOUNT = 4;
static const float USUAL_RANGE = 1.5F, TREND_TOLERANCE = 2, TOLERATED_RANGE = 3;

static const float MIN_BASELINE_RANGE = 0.25F;
// A lasting error is a shift from this many usual errors on, and this share of the largest.
static const float MIN_SHIFT_ERRORS = 1, MIN_SHIFT_SHARE = 0.75F;
// Distances that ignore the baselines raise a score from so many spreads on, and by at most so
// much.
static const float ERRORS_ONSET = 0.25F, VALUES_ONSET = 1.5F, MAX_EXCESS = 10;
// Among more features than this, it is less of an event that one of them is off.
static const float FEW_FEATURES = 8;

static const struct {
    float min_spread; // keeps plain noise from ever alerting
    bool averages;    // over the features, so that min_spread shrinks with their number
    float margin;     // relative to that of the errors
    float slope;      // of the score beyond the threshold: how well this view ranks faults
} view_rules[VIEW_COUNT] = {
    [VIEW_ERRORS] = {2.8F, true, 1, 1},
    [VIEW_BURST] = {7, true, 1, 0.1F},
    [VIEW_VALUES] = {1, true, 2, 1},
    [VIEW_SHIFT] = {2, false, 1.5F, 1},
};
// Short of their thresholds the other views rank rows worse than the errors do, so they fade fast.
static const float FADING_SLOPE = 8;

RunErrors run_errors_find(const Profile *profile, const TelemetrySettings *settings,
                          const Series *series, RowRange run, const float *offsets) {
    size_t cells = (size_t)(run.to - run.from) * profile->shape.features;
    RunErrors found = {run.to - run.from, memory_new(cells, sizeof(float)),
                       memory_new(cells, sizeof(float)), offsets};
    profile_scale(profile, series, run, found.values);
    float *shown = memory_copy(found.values, cells, sizeof *shown);
    for (size_t at = 0; offsets && at < cells; at++) {
        shown[at] -= offsets[at % profile->shape.features];
    }
    profile_errors(profile, settings, shown, found.count, found.errors);
    free(shown);
    return found;
}

void run_errors_free(RunErrors *run) {
    free(run->values);
    free(run->errors);
}

typedef struct {
    float mean, variance;
} Moments;

static Moments moments_of(const float *column, size_t stride, RowRange rows) {
    float share = 1 / (float)(rows.to - rows.from);
    Moments moments = {0};
    for (int row = rows.from; row < rows.to; row++) {
        moments.mean += column[row * stride];
    }
    moments.mean *= share;
    for (int row = rows.from; row < rows.to; row++) {
        float difference = column[row * stride] - moments.mean;
        moments.variance += difference * difference;
    }
    moments.variance *= share;
    return moments;
}

static float nearer(float value, float baseline) {
    return fabsf(value) < fabsf(value - baseline) ? fabsf(value) : fabsf(value - baseline);
}

// Within its range in training, a slope is more likely a passing load than drift.
static float expected_value(const FeatureViews *views, const Baseline *baseline) {
    float median = baseline->medians[BASELINE_VALUE];
    float lag = baseline->lags[BASELINE_VALUE];
    bool drifts_out = (median > views->high && lag > 0) || (median < views->low && lag < 0);
    return drifts_out ? median + lag : median;
}

// A shift in one of several features that move together may stay within its range. It then shows as
// a lasting error, which is smaller in the others.
bool views_find_offsets(const ViewScorer *scorer, float *offsets) {
    const Profile *profile = scorer->profile;
    float largest = 0;
    for (int i = 0; i < profile->shape.features; i++) {
        const Baseline *baseline = &scorer->baselines[i];
        float error = baseline->medians[BASELINE_ERROR];
        bool lasts = fabsf(error) > MIN_SHIFT_ERRORS * profile->features[i].usual_error;
        offsets[i] = lasts ? error + baseline->lags[BASELINE_ERROR] : 0;
        largest = fmaxf(largest, fabsf(offsets[i]));
    }
    bool any = false;
    for (int i = 0; i < profile->shape.features; i++) {
        const FeatureViews *views = &profile->views[i];
        float value = expected_value(views, &scorer->baselines[i]);
        bool is_in_range = value >= views->low && value <= views->high;
        float offset =
            is_in_range && fabsf(offsets[i]) < MIN_SHIFT_SHARE * largest ? 0 : offsets[i];
        offsets[i] = fminf(fmaxf(offset, value - views->high), value - views->low);
        any = any || offsets[i] != 0;
    }
    return any;
}

// One feature around one row. All are NaN if its sensor is silent there.
typedef struct {
    float level, burst_level;    // logarithms of mean squared errors
    float trained_level;         // as if there were no baseline
    float mean, shift, variance; // of its value
    float error;                 // root mean square
} FeatureMeasures;

static FeatureMeasures measure(const Profile *profile, const TelemetrySettings *settings,
                               const RunErrors *run, int row, int feature,
                               const Baseline *baseline) {
    size_t stride = profile->shape.features;
    RowRange around = rows_around(row, settings->smoothing, run->count);
    Moments value = moments_of(run->values + feature, stride, around);
    Moments error = moments_of(run->errors + feature, stride, around);
    Moments burst =
        moments_of(run->errors + feature, stride,
                   rows_around(row, settings->smoothing < BURST_ROWS ? 1 : BURST_ROWS, run->count));
    float trend = profile->views[feature].trend;
    float outside = fabsf(value.mean) - USUAL_RANGE;
    float tolerance = outside > 0 ? TREND_TOLERANCE * trend * fminf(outside, TOLERATED_RANGE) : 0;
    float usual = profile->features[feature].usual_error * profile->features[feature].usual_error;
    float usual_bias = usual + tolerance * tolerance;
    float missed = STEP_TOLERANCE * (run->values[(around.to - 1) * stride + feature] -
                                     run->values[around.from * stride + feature]);
    float lasting = baseline->medians[BASELINE_ERROR] - (run->offsets ? run->offsets[feature] : 0);
    float bias = nearer(error.mean, lasting);
    float burst_bias = nearer(burst.mean, lasting);
    return (FeatureMeasures){
        .level = logf(error.variance / usual + bias * bias / usual_bias + LEVEL_FLOOR),
        .trained_level =
            logf(error.variance / usual + error.mean * error.mean / usual_bias + LEVEL_FLOOR),
        .burst_level = logf(burst.variance / (usual + missed * missed) +
                            burst_bias * burst_bias / (usual_bias + missed * missed) + BURST_FLOOR),
        .shift = fminf(nearer(value.mean, baseline->medians[BASELINE_VALUE]),
                       fabsf(value.mean - expected_value(&profile->views[feature], baseline))) /
                 (1 + TREND_DISCOUNT * trend),
        .mean = value.mean,
        .variance = value.variance,
        .error = sqrtf(error.variance + bias * bias)};
}

// Each view's squared distance, of this feature alone.
static void find_squares(const Profile *profile, int feature, const FeatureMeasures *measures,
                         float baseline_level, float squares[VIEW_COUNT]) {
    const FeatureProfile *usual = &profile->features[feature];
    const FeatureViews *views = &profile->views[feature];
    float level = measures->level - usual->level;
    // Any level between that of training and the baseline is usual.
    level = level * (level - baseline_level) < 0 ? 0 : nearer(level, baseline_level);
    level /= usual->level_spread;
    float burst =
        measures->burst_level - views->burst_level - (baseline_level > 0 ? baseline_level : 0);
    burst = burst > 0 ? burst / views->burst_spread : 0;
    float shift = measures->shift / views->shift_spread;
    squares[VIEW_ERRORS] = level * level;
    squares[VIEW_BURST] = burst * burst;
    squares[VIEW_VALUES] = measures->variance + measures->shift * measures->shift;
    squares[VIEW_SHIFT] = shift * shift;
}

static float long_term_square(const Profile *profile, int feature,
                              const FeatureMeasures *measures) {
    const FeatureProfile *usual = &profile->features[feature];
    const FeatureViews *views = &profile->views[feature];
    float ratio = usual->scale / views->long_term_scale;
    float mean =
        measures->mean * ratio + (usual->offset - views->long_term_offset) / views->long_term_scale;
    return mean * mean + measures->variance * ratio * ratio;
}

void views_follow_scaler(Profile *profile, float share) {
    for (int i = 0; i < profile->shape.features; i++) {
        const FeatureProfile *usual = &profile->features[i];
        FeatureViews *views = &profile->views[i];
        views->long_term_offset += share * (usual->offset - views->long_term_offset);
        views->long_term_scale =
            powf(usual->scale, share) * powf(views->long_term_scale, 1 - share);
    }
}

// Start from a zeroed one.
typedef struct {
    float squares[VIEW_COUNT];
    int features;
} ViewSums;

static void sums_add(ViewSums *sums, const float squares[VIEW_COUNT]) {
    for (int view = 0; view < VIEW_COUNT; view++) {
        float *sum = &sums->squares[view];
        *sum = view_rules[view].averages ? *sum + squares[view]
                                         : (squares[view] > *sum ? squares[view] : *sum);
    }
    sums->features++;
}

static float sums_distance(const ViewSums *sums, ViewKind view) {
    return sqrtf(sums->squares[view] / (view_rules[view].averages ? (float)sums->features : 1));
}

float views_threshold(const Profile *profile, const TelemetrySettings *settings, ViewKind view) {
    const ViewScale *scale = &profile->scales[view];
    float crowd =
        view_rules[view].averages ? 1 : fmaxf((float)profile->shape.features / FEW_FEATURES, 1);
    return scale->median +
           (float)telemetry_margin(settings) * view_rules[view].margin * crowd * scale->spread;
}

bool views_has_shifted(const Profile *profile, const TelemetrySettings *settings,
                       const Baseline *baselines, int feature) {
    return fabsf(baselines[feature].medians[BASELINE_VALUE]) >
           views_threshold(profile, settings, VIEW_SHIFT) * profile->views[feature].shift_spread;
}

static float find_reach(const ViewScorer *scorer, const ViewSums *sums, float weight) {
    float furthest = -1;
    for (int view = 0; view < VIEW_COUNT; view++) {
        float median = scorer->profile->scales[view].median;
        float distance = sums_distance(sums, view) * (view == VIEW_BURST ? 1 : sqrtf(weight));
        float beyond = (distance - median) /
                           (views_threshold(scorer->profile, scorer->settings, view) - median) -
                       1;
        bool fades = beyond < 0 && view != VIEW_ERRORS;
        furthest = fmaxf(furthest, 1 + beyond * (fades ? FADING_SLOPE : view_rules[view].slope));
    }
    return furthest;
}

static float excess_of(const ViewScale *scale, float mean_square, float onset) {
    return fminf(fmaxf((sqrtf(mean_square) - scale->median) / scale->spread - onset, 0),
                 MAX_EXCESS);
}

float views_score(RowVerdict verdict) {
    float raised = verdict.reach + verdict.excess;
    return verdict.reach > 1 ? 1 + logf(raised) : (1 + raised / (1 + verdict.excess)) / 2;
}

RowVerdict views_judge(const ViewScorer *scorer, const RunErrors *run, int row,
                       FeatureVerdict *verdicts) {
    const Profile *profile = scorer->profile;
    float shift_limit = views_threshold(profile, scorer->settings, VIEW_SHIFT);
    ViewSums sums = {0};
    float long_term_squares = 0;
    float trained_squares = 0;
    for (int i = 0; i < profile->shape.features; i++) {
        const Baseline *baseline = &scorer->baselines[i];
        FeatureMeasures measures = measure(profile, scorer->settings, run, row, i, baseline);
        verdicts[i] = (FeatureVerdict){.error = NAN};
        if (isnan(measures.level)) {
            continue;
        }
        float squares[VIEW_COUNT];
        find_squares(profile, i, &measures, baseline->medians[BASELINE_LEVEL], squares);
        sums_add(&sums, squares);
        long_term_squares += long_term_square(profile, i, &measures);
        const FeatureProfile *usual = &profile->features[i];
        float trained = (measures.trained_level - usual->level) / usual->level_spread;
        trained_squares += trained * trained;
        size_t at = (size_t)row * profile->shape.features + i;
        verdicts[i] = (FeatureVerdict){
            // A fault raises the levels of other features as far as its own, but not their errors.
            .evidence = squares[VIEW_ERRORS] * fmaxf(measures.error, usual->usual_error) +
                        squares[VIEW_SHIFT] / shift_limit,
            .outlying = squares[VIEW_SHIFT] > shift_limit * shift_limit,
            .error = run->errors[at],
            .seen = {[BASELINE_VALUE] = run->values[at],
                     [BASELINE_ERROR] = run->errors[at] + (run->offsets ? run->offsets[i] : 0),
                     [BASELINE_LEVEL] = measures.level - usual->level}};
    }
    // Beside a gap a row has fewer neighbours, and so counts for less.
    RowRange around = rows_around(row, scorer->settings->smoothing, run->count);
    float weight = (float)(around.to - around.from) / (float)scorer->settings->smoothing;
    float count = (float)sums.features;
    return (RowVerdict){
        .reach = count > 0 ? find_reach(scorer, &sums, weight) : NAN,
        .excess =
            excess_of(&profile->scales[VIEW_ERRORS], trained_squares / count, ERRORS_ONSET) +
            excess_of(&profile->scales[VIEW_VALUES], long_term_squares / count, VALUES_ONSET)};
}

// Rows from all over the runs that are not suspect.
typedef struct {
    Profile *profile;
    int count;
    FeatureMeasures *measures; // [count][features]
    float *scratch;            // [count]
} RowSample;

// The share of each feature's variance that lies between the quarters of the rows.
static void find_trends(Profile *profile, const RunErrors *runs, int run_count, int rows) {
    size_t features = profile->shape.features;
    for (size_t i = 0; i < features; i++) {
        double sums[TREND_PARTS] = {0};
        long seen = 0;
        for (const RunErrors *run = runs; run < runs + run_count; run++) {
            for (int row = 0; row < run->count; row++) {
                sums[seen++ * TREND_PARTS / rows] += run->values[row * features + i];
            }
        }
        double mean = 0;
        double square = 0;
        for (int part = 0; part < TREND_PARTS; part++) {
            mean += sums[part] / rows;
            square += sums[part] * sums[part] * TREND_PARTS / rows / rows;
        }
        profile->views[i].trend = (float)fmin(fmax(square - mean * mean, 0), 1);
    }
}

static void find_baseline_ranges(Profile *profile, const RunErrors *runs, int run_count,
                                 int block_rows) {
    size_t features = profile->shape.features;
    for (size_t i = 0; i < features; i++) {
        FeatureViews *views = &profile->views[i];
        views->low = -MIN_BASELINE_RANGE;
        views->high = MIN_BASELINE_RANGE;
        Baseline baseline = {0};
        for (const RunErrors *run = runs; run < runs + run_count; run++) {
            for (int row = 0; row < run->count; row++) {
                const float seen[BASELINE_KINDS] = {[BASELINE_VALUE] =
                                                        run->values[row * features + i]};
                baseline_add(&baseline, seen, block_rows);
                views->low = fminf(views->low, baseline.medians[BASELINE_VALUE]);
                views->high = fmaxf(views->high, baseline.medians[BASELINE_VALUE]);
            }
        }
    }
}

// Of the values in the scratch array.
static void fit_level(const RowSample *sample, float *median, float *spread) {
    *median = quantile_select(sample->scratch, sample->count, 0.5);
    double sum = 0;
    for (int row = 0; row < sample->count; row++) {
        sum += pow(sample->scratch[row] - *median, 2);
    }
    *spread = fmaxf((float)sqrt(sum / sample->count), MIN_LEVEL_SPREAD);
}

static void fit_feature(const RowSample *sample, int feature) {
    size_t stride = sample->profile->shape.features;
    const FeatureMeasures *measures = sample->measures + feature;
    FeatureProfile *usual = &sample->profile->features[feature];
    FeatureViews *views = &sample->profile->views[feature];
    double shifts = 0;
    for (int row = 0; row < sample->count; row++) {
        sample->scratch[row] = measures[row * stride].level;
        shifts += pow(measures[row * stride].shift * (1 + TREND_DISCOUNT * views->trend), 2);
    }
    fit_level(sample, &usual->level, &usual->level_spread);
    views->shift_spread = fmaxf((float)sqrt(shifts / sample->count), MIN_SHIFT_SPREAD);
    for (int row = 0; row < sample->count; row++) {
        sample->scratch[row] = measures[row * stride].burst_level;
    }
    fit_level(sample, &views->burst_level, &views->burst_spread);
}

ViewScale view_scale_fit(float *distances, int count, double trusted, float min_spread) {
    float median = quantile_select(distances, count, 0.5);
    float high = quantile_select(distances, count, fmin(trusted, 0.95));
    float highest = quantile_select(distances, count, fmin(trusted, 0.99));
    // A fault that went unnoticed may own the top hundredth, which then counts only so far.
    return (ViewScale){median, fmaxf(fminf(highest - median, 2 * (high - median)), min_spread)};
}

static void fit_scales(const RowSample *sample) {
    Profile *profile = sample->profile;
    size_t features = profile->shape.features;
    ViewSums *sums = memory_new(sample->count, sizeof *sums);
    for (size_t at = 0; at < sample->count * features; at++) {
        float squares[VIEW_COUNT];
        find_squares(profile, (int)(at % features), &sample->measures[at], 0, squares);
        sums_add(&sums[at / features], squares);
    }
    for (int view = 0; view < VIEW_COUNT; view++) {
        for (int row = 0; row < sample->count; row++) {
            sample->scratch[row] = sums_distance(&sums[row], view);
        }
        float least =
            view_rules[view].min_spread / (view_rules[view].averages ? sqrtf((float)features) : 1);
        profile->scales[view] = view_scale_fit(sample->scratch, sample->count, 1, least);
    }
    free(sums);
}

void views_calibrate(Profile *profile, const TelemetrySettings *settings, const RunErrors *runs,
                     int run_count, int block_rows) {
    static const Baseline as_trained;
    size_t features = profile->shape.features;
    int rows = 0;
    for (int i = 0; i < run_count; i++) {
        rows += runs[i].count;
    }
    if (rows == 0) {
        return;
    }
    find_trends(profile, runs, run_count, rows);
    find_baseline_ranges(profile, runs, run_count, block_rows);
    int stride = 1 + rows / MAX_SAMPLED_ROWS;
    RowSample sample = {.profile = profile,
                        .measures =
                            memory_new((rows / stride + 1) * features, sizeof(FeatureMeasures)),
                        .scratch = memory_new(rows / stride + 1, sizeof(float))};
    int row = 0;
    for (const RunErrors *run = runs; run < runs + run_count; row -= run++->count) {
        for (; row < run->count; row += stride, sample.count++) {
            for (size_t i = 0; i < features; i++) {
                sample.measures[sample.count * features + i] =
                    measure(profile, settings, run, row, (int)i, &as_trained);
            }
        }
    }
    for (size_t i = 0; i < features; i++) {
        fit_feature(&sample, (int)i);
    }
    fit_scales(&sample);
    free(sample.measures);
    free(sample.scratch);
}
