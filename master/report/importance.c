#include "master/report/importance.h"

#include "common/base/text.h"
#include "common/statistics/quantile.h"
#include "common/statistics/tree.h"
#include "master/report/final_estimate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    TREES = 48,
    MAX_ROWS = 3000,     // more trials are thinned evenly
    SHARE_PROBES = 2048, // configurations behind each share
    EFFECT_PROBES = 128, // and behind each point of an effect
    FEW_PARAMETERS = 16, // beyond which there are fewer probes, to bound the time
};

static const double HELD_OUT_SHARE = 0.25;
static const double DIVERGED = 30; // times a typical trial's distance from the best
static const float INACTIVE = -1;

typedef struct {
    const Space *space;
    float *features; // [row][parameter]
    double *values;
    int count;
} ImportanceData;

typedef struct {
    const Space *space;
    Tree trees[TREES];
    double offset, scale; // the trees predict (value - offset) / scale, which a float can hold
} ImportanceForest;

static void encode(const Space *space, const double *config, float *features) {
    for (int i = 0; i < space->count; i++) {
        double unit = isnan(config[i]) ? NAN : parameter_to_unit(&space->parameters[i], config[i]);
        features[i] = isfinite(unit) ? (float)fmax(-0.5, fmin(unit, 1.5)) : INACTIVE;
    }
}

// Without the pruned trials the forest would see only survivors, and take bad regions for good
// ones. Their time, though, is short because they were pruned.
static bool is_evidence(const TrialSet *set, const TrialRecord *trial, int objective) {
    bool is_time = text_equal(set->experiment->goals.objectives[objective].metric, "seconds");
    return (trial->state == TRIAL_COMPLETE || (trial->state == TRIAL_PRUNED && !is_time)) &&
           isfinite(trial->outcomes[objective]) && !trial->excluded;
}

static ImportanceData gather_evidence(const TrialSet *set, int objective) {
    const Space *space = &set->experiment->space;
    ImportanceData evidence = {.space = space,
                               .features =
                                   memory_new((size_t)MAX_ROWS * space->count, sizeof(float)),
                               .values = memory_new(MAX_ROWS, sizeof(double))};
    EstimateRow *rows = memory_new(MAX_ROWS, sizeof *rows);
    long usable = 0;
    for (int i = 0; i < set->count; i++) {
        usable += is_evidence(set, &set->trials[i], objective);
    }
    for (long i = 0, seen = 0; i < set->count; i++) {
        const TrialRecord *trial = &set->trials[i];
        double config[SPACE_MAX_PARAMETERS];
        Error ignored;
        if (is_evidence(set, trial, objective) && evidence.count * usable < ++seen * MAX_ROWS &&
            space_from_result(space, trial->parameters, config, &ignored)) {
            float *features = &evidence.features[evidence.count * space->count];
            encode(space, config, features);
            rows[evidence.count++] = (EstimateRow){trial, features, trial->outcomes[objective]};
        }
    }
    int count = evidence.count;
    final_estimate(set, objective, rows, count);
    evidence.count = 0;
    for (int i = 0; i < count; i++) {
        if (isfinite(rows[i].value)) {
            memmove(&evidence.features[evidence.count * space->count], rows[i].features,
                    space->count * sizeof(float));
            evidence.values[evidence.count++] = rows[i].value;
        }
    }
    free(rows);
    return evidence;
}

// Trials that diverged would otherwise be all the variance there is. A few are told by the tail of
// all results. Many are told by the first trials, which are spread evenly over the space.
static void cap_outliers(ImportanceData *evidence, bool maximize) {
    double sign = maximize ? -1 : 1;
    int count = evidence->count;
    double *losses = memory_new(count, sizeof(double));
    for (int i = 0; i < count; i++) {
        losses[i] = sign * evidence->values[i];
    }
    double best = quantile_of(losses, count, 0);
    double poor = quantile_of(losses, count, 0.95 - 1.0 / count);
    double typical =
        fmax(quantile_of(losses, IMPORTANCE_MIN_TRIALS, 0.4), quantile_of(losses, count, 0.5));
    double cap = poor > best ? poor + 3 * (poor - best) : INFINITY;
    if (typical > best && poor - best > DIVERGED * (typical - best)) {
        // As bad as the worst of the others, so that what orders those still shows.
        cap = typical;
        for (int i = 0; i < count; i++) {
            cap = losses[i] - best < DIVERGED * (typical - best) ? fmax(cap, losses[i]) : cap;
        }
    }
    for (int i = 0; i < count; i++) {
        evidence->values[i] = sign * fmin(losses[i], cap);
    }
    free(losses);
}

static float *scale_targets(ImportanceForest *forest, const ImportanceData *evidence) {
    double low = INFINITY;
    double high = -INFINITY;
    for (int i = 0; i < evidence->count; i++) {
        low = fmin(low, evidence->values[i]);
        high = fmax(high, evidence->values[i]);
    }
    forest->offset = low;
    forest->scale = high > low ? high - low : 1;
    float *targets = memory_new(evidence->count, sizeof(float));
    for (int i = 0; i < evidence->count; i++) {
        targets[i] = (float)((evidence->values[i] - low) / forest->scale);
    }
    return targets;
}

// Of the rows that some tree did not see.
static double explained_variance(const float *targets, const double *sums, const int *votes,
                                 int count) {
    double mean = 0;
    for (int i = 0; i < count; i++) {
        mean += (double)targets[i] / count;
    }
    double residual = 0;
    double total = 0;
    for (int i = 0; i < count; i++) {
        if (votes[i] > 0) {
            residual += pow(targets[i] - sums[i] / votes[i], 2);
            total += pow(targets[i] - mean, 2);
        }
    }
    return total > 0 ? fmax(0, 1 - residual / total) : 0;
}

// Returns how well it fits.
static double grow_forest(ImportanceForest *forest, const ImportanceData *evidence, Rng *rng) {
    int width = evidence->space->count;
    float *targets = scale_targets(forest, evidence);
    float *weights = memory_new(evidence->count, sizeof(float));
    double *sums = memory_new(evidence->count, sizeof(double));
    int *votes = memory_new(evidence->count, sizeof(int));
    TreeData data = {.features = evidence->features,
                     .row_stride = width,
                     .feature_stride = 1,
                     .targets = targets,
                     .weights = weights,
                     .row_count = evidence->count,
                     .feature_count = width,
                     .output_count = 1};
    for (int tree = 0; tree < TREES; tree++) {
        for (int row = 0; row < evidence->count; row++) {
            weights[row] = row == tree % evidence->count || rng_uniform(rng) >= HELD_OUT_SHARE;
        }
        forest->trees[tree] = tree_fit(&data, &(TreeOptions){.random_splits = true}, rng);
        for (int row = 0; row < evidence->count; row++) {
            if (weights[row] == 0) {
                sums[row] += *tree_predict(&forest->trees[tree], &evidence->features[row * width]);
                votes[row]++;
            }
        }
    }
    double fit = explained_variance(targets, sums, votes, evidence->count);
    free(votes);
    free(sums);
    free(weights);
    free(targets);
    return fit;
}

// Scaled, at a point of the unit cube, whose configuration it also gives.
static double predict(const ImportanceForest *forest, const double *unit, double *config) {
    float features[SPACE_MAX_PARAMETERS];
    space_from_unit(forest->space, unit, config);
    encode(forest->space, config, features);
    double sum = 0;
    for (int tree = 0; tree < TREES; tree++) {
        sum += *tree_predict(&forest->trees[tree], features);
    }
    return sum / TREES;
}

static void draw_unit(const Space *space, Rng *rng, double *unit) {
    for (int i = 0; i < space->count; i++) {
        unit[i] = rng_uniform(rng);
    }
}

static int count_probes(const Space *space, int usual) {
    return space->count > FEW_PARAMETERS ? usual / 4 : usual;
}

// Jansen's estimator: how much the prediction changes when one parameter alone is drawn again.
static void measure_shares(const ImportanceForest *forest, Rng *rng, Effect *effects) {
    const Space *space = forest->space;
    double unit[SPACE_MAX_PARAMETERS];
    double config[SPACE_MAX_PARAMETERS];
    double total = 0;
    for (int probe = 0; probe < count_probes(space, SHARE_PROBES); probe++) {
        draw_unit(space, rng, unit);
        double before = predict(forest, unit, config);
        for (int i = 0; i < space->count; i++) {
            double kept = unit[i];
            unit[i] = rng_uniform(rng);
            double change = pow(predict(forest, unit, config) - before, 2);
            unit[i] = kept;
            effects[i].share += change;
            total += change;
        }
    }
    for (int i = 0; total > 0 && i < space->count; i++) {
        effects[i].share /= total;
    }
}

// NaN if the parameter was never active.
static double average_prediction(const ImportanceForest *forest, int parameter, double at) {
    // The same probes at every point keep the curve smooth.
    Rng rng = rng_make(0, 1);
    double unit[SPACE_MAX_PARAMETERS];
    double config[SPACE_MAX_PARAMETERS];
    double sum = 0;
    int count = 0;
    for (int probe = 0; probe < count_probes(forest->space, EFFECT_PROBES); probe++) {
        draw_unit(forest->space, &rng, unit);
        unit[parameter] = at;
        double prediction = predict(forest, unit, config);
        if (!isnan(config[parameter])) {
            sum += prediction;
            count++;
        }
    }
    return count ? forest->offset + forest->scale * sum / count : NAN;
}

static bool was_tried(const ImportanceData *evidence, int parameter, double unit) {
    for (int row = 0; row < evidence->count; row++) {
        if (evidence->features[row * evidence->space->count + parameter] == (float)unit) {
            return true;
        }
    }
    return false;
}

static void trace_effect(const ImportanceForest *forest, const ImportanceData *evidence,
                         int position, Effect *effect) {
    const Parameter *parameter = &forest->space->parameters[position];
    // Finer than the points, so that each of a few discrete values is met.
    int steps = parameter_levels(parameter) <= EFFECT_MAX_POINTS ? 1000 : EFFECT_MAX_POINTS - 1;
    double previous = NAN;
    for (int step = 0; step <= steps && effect->point_count < EFFECT_MAX_POINTS; step++) {
        double value = parameter_from_unit(parameter, (double)step / steps);
        double unit = parameter_to_unit(parameter, value);
        // Neighbours say nothing about a category that no trial had.
        bool known = value != previous && (parameter->type != PARAMETER_CATEGORICAL ||
                                           was_tried(evidence, position, unit));
        double mean = known ? average_prediction(forest, position, unit) : NAN;
        if (!isnan(mean)) {
            effect->values[effect->point_count] = value;
            effect->means[effect->point_count++] = mean;
        }
        previous = value;
    }
}

bool importance_compute(const TrialSet *set, int objective, Importance *importance, Error *error) {
    const Space *space = &set->experiment->space;
    ImportanceData evidence = gather_evidence(set, objective);
    bool ok = evidence.count >= IMPORTANCE_MIN_TRIALS ||
              error_fail(error, "importance needs %d trials with results, and there are %d",
                         IMPORTANCE_MIN_TRIALS, evidence.count);
    *importance = (Importance){0};
    if (ok) {
        Rng rng = rng_make(0, 0);
        ImportanceForest forest = {.space = space};
        cap_outliers(&evidence, set->experiment->goals.objectives[objective].maximize);
        importance->fit = grow_forest(&forest, &evidence, &rng);
        importance->effects = memory_new(space->count, sizeof(Effect));
        measure_shares(&forest, &rng, importance->effects);
        for (int i = 0; i < space->count; i++) {
            trace_effect(&forest, &evidence, i, &importance->effects[i]);
        }
        for (int tree = 0; tree < TREES; tree++) {
            tree_free(&forest.trees[tree]);
        }
    }
    free(evidence.features);
    free(evidence.values);
    return ok;
}

bool importance_is_reliable(const Importance *importance) {
    return importance->fit >= 0.25;
}
