#include "surrogate/forest/forest.h"

#include "common/statistics/forest.h"
#include "common/statistics/quantile.h"
#include "surrogate/forest/denoise.h"

#include <gsl/gsl_cblas.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// Categories have no order, so each is given to the trees in several random ones.
enum { CATEGORY_ORDERS = 3, MAX_FEATURES = CATEGORY_ORDERS * SPACE_MAX_PARAMETERS };

enum { FEATURES_PER_SPLIT = 16, TREND_SWEEPS = 24, TREND_TERMS = 3 };

static const double most_left_by_trend = 0.1; // of the variance, for it to fit well

typedef struct {
    double squares; // of the targets about the leaf's mean
    int rows;
    bool fantasized;
} Leaf;

typedef struct {
    Regressor regressor;
    const Space *space;
    uint64_t order_seed;
    Forest ensemble;
    int leaf_stride;
    Leaf *leaves;                                     // [tree][leaf]
    double trend[TREND_TERMS * SPACE_MAX_PARAMETERS]; // [term][parameter]; 0 without one
    double centres[SPACE_MAX_PARAMETERS];
    bool trend_fits;
} ForestRegressor;

// Returns the number of features.
static int encode(const ForestRegressor *forest, const double *point, float *features) {
    int count = 0;
    for (int i = 0; i < forest->space->count; i++) {
        const Parameter *parameter = &forest->space->parameters[i];
        if (parameter->type != PARAMETER_CATEGORICAL || parameter->value_count <= 2) {
            features[count++] = (float)point[i];
            continue;
        }
        uint64_t category = (uint64_t)((point[i] + 1) * parameter->value_count);
        Rng rng = rng_make(forest->order_seed + i, category);
        for (int order = 0; order < CATEGORY_ORDERS; order++) {
            features[count++] = (float)rng_uniform(&rng);
        }
    }
    return count;
}

// Trees learn one parameter's effect slowly when many matter, so half of them learn what is left by
// a trend, and nearly all if it fits well. For each number it has a slope, a kink and a bend about
// the median, so its best may lie on a bound or inside.
static bool follows_trend(const ForestRegressor *forest, int tree) {
    return forest->trend_fits ? tree > 0 : tree % 2 == 1;
}

static double trend_term(const ForestRegressor *forest, int term, int i, double coordinate) {
    double offset = coordinate - forest->centres[i];
    return term == 0 ? offset : term == 1 ? fabs(offset) : offset * offset;
}

static double trend_at(const ForestRegressor *forest, const double *point) {
    int dimension = forest->space->count;
    double sum = 0;
    for (int term = 0; term < TREND_TERMS; term++) {
        for (int i = 0; i < dimension; i++) {
            sum += forest->trend[term * dimension + i] * trend_term(forest, term, i, point[i]);
        }
    }
    return sum;
}

// Ridge regression, one coefficient at a time. Returns the share of the variance that it leaves.
static double fit_trend(ForestRegressor *forest, const Observations *observations) {
    int count = observations->count, dimension = forest->space->count;
    double *residuals = memory_copy(forest->regressor.fitted, count, sizeof(double));
    double *column = memory_new(count, sizeof(double));
    for (int i = 0; i < dimension; i++) {
        for (int row = 0; row < count; row++) {
            column[row] = observations->points[row * dimension + i];
        }
        forest->centres[i] = quantile_of(column, count, 0.5);
    }
    memset(forest->trend, 0, sizeof forest->trend);
    for (int turn = 0; turn < TREND_SWEEPS * TREND_TERMS * dimension; turn++) {
        int coefficient = turn % (TREND_TERMS * dimension), i = turn % dimension;
        double mean = 0;
        for (int row = 0; row < count; row++) {
            column[row] = trend_term(forest, coefficient / dimension, i,
                                     observations->points[row * dimension + i]);
            mean += column[row] / count;
        }
        for (int row = 0; row < count; row++) {
            column[row] -= mean;
        }
        double squares = cblas_ddot(count, column, 1, column, 1);
        if (forest->space->parameters[i].type == PARAMETER_CATEGORICAL || squares < 1e-20) {
            continue;
        }
        double ridge = 0.1 * squares * dimension / count;
        double change =
            (cblas_ddot(count, column, 1, residuals, 1) - ridge * forest->trend[coefficient]) /
            (squares + ridge);
        forest->trend[coefficient] += change;
        cblas_daxpy(count, -change, column, 1, residuals, 1);
    }
    double left = gsl_stats_tss(residuals, 1, count) /
                  fmax(gsl_stats_tss(forest->regressor.fitted, 1, count), 1e-20);
    free(column);
    free(residuals);
    return left;
}

static Prediction predict_point(const ForestRegressor *forest, const double *point) {
    float features[MAX_FEATURES];
    encode(forest, point, features);
    double sum = 0, squares = 0, open = 0, trend = trend_at(forest, point);
    for (int tree = 0; tree < forest->ensemble.tree_count; tree++) {
        int number = tree_leaf(&forest->ensemble.trees[tree], features);
        const Leaf *leaf = &forest->leaves[tree * forest->leaf_stride + number];
        double value =
            forest->ensemble.trees[tree].values[number] + (follows_trend(forest, tree) ? trend : 0);
        sum += value;
        squares += value * value + leaf->squares / leaf->rows;
        open += !leaf->fantasized;
    }
    double mean = sum / forest->ensemble.tree_count;
    double variance =
        (squares / forest->ensemble.tree_count - mean * mean) * open / forest->ensemble.tree_count;
    return (Prediction){mean, sqrt(fmax(variance, 1e-12))};
}

static void regressor_predict(Regressor *self, const double *points, int count,
                              Prediction *predictions) {
    const ForestRegressor *forest = (const ForestRegressor *)self;
    for (int i = 0; i < count; i++) {
        predictions[i] = predict_point(forest, &points[i * forest->space->count]);
    }
}

static void regressor_fantasize(Regressor *self, const double *points, int count) {
    ForestRegressor *forest = (ForestRegressor *)self;
    for (int i = 0; i < count; i++) {
        float features[MAX_FEATURES];
        encode(forest, &points[i * forest->space->count], features);
        for (int tree = 0; tree < forest->ensemble.tree_count; tree++) {
            int number = tree_leaf(&forest->ensemble.trees[tree], features);
            forest->leaves[tree * forest->leaf_stride + number].fantasized = true;
        }
    }
}

static void regressor_free(Regressor *self) {
    ForestRegressor *forest = (ForestRegressor *)self;
    forest_free(&forest->ensemble);
    free(forest->leaves);
    free(self->fitted);
    free(forest);
}

static void grow_tree(ForestRegressor *forest, int tree, const TreeData *data, Rng *rng) {
    TreeOptions options = {.random_splits = true, .max_features = FEATURES_PER_SPLIT};
    forest->ensemble.trees[tree] = tree_fit(data, &options, rng);
    for (int row = 0; row < data->row_count; row++) {
        int number =
            tree_leaf(&forest->ensemble.trees[tree], &data->features[row * data->row_stride]);
        Leaf *leaf = &forest->leaves[tree * forest->leaf_stride + number];
        double residual = data->targets[row] - forest->ensemble.trees[tree].values[number];
        leaf->squares += residual * residual;
        leaf->rows++;
    }
}

static void grow_trees(ForestRegressor *forest, const Observations *observations, Rng *rng) {
    int count = observations->count, dimension = forest->space->count;
    size_t stride = (size_t)CATEGORY_ORDERS * dimension;
    float *features = memory_new(count * stride, sizeof(float));
    float *plain = memory_new(2 * (size_t)count, sizeof(float)), *detrended = plain + count;
    TreeData data = {features, stride, 1, .row_count = count, .output_count = 1};
    for (int row = 0; row < count; row++) {
        const double *point = &observations->points[row * dimension];
        data.feature_count = encode(forest, point, &features[row * stride]);
        plain[row] = (float)forest->regressor.fitted[row];
        detrended[row] = (float)(plain[row] - trend_at(forest, point));
    }
    for (int tree = 0; tree < forest->ensemble.tree_count; tree++) {
        data.targets = follows_trend(forest, tree) ? detrended : plain;
        grow_tree(forest, tree, &data, rng);
    }
    free(features);
    free(plain);
}

static void read_values(Regressor *regressor, const Observations *observations, double bend) {
    regressor->warp.bend = bend;
    for (int row = 0; row < observations->count; row++) {
        regressor->fitted[row] = warp_apply(&regressor->warp, observations->values[row]);
    }
    regressor->noise = denoise(observations, regressor->fitted);
}

Regressor *forest_regressor_create(const Observations *observations, int tree_count,
                                   bool extrapolate, Rng *rng) {
    int count = observations->count;
    ForestRegressor *forest = memory_new(1, sizeof *forest);
    *forest = (ForestRegressor){
        .regressor = {.warp = warp_make(observations->values, count),
                      .fitted = memory_new(count, sizeof(double)),
                      .predict = regressor_predict,
                      .fantasize = regressor_fantasize,
                      .free = regressor_free},
        .space = observations->space,
        .order_seed = rng_next(rng),
        .ensemble = forest_make(tree_count),
        .leaf_stride = count,
        .leaves = memory_new((size_t)tree_count * count, sizeof(Leaf)),
    };
    if (extrapolate) {
        read_values(&forest->regressor, observations, warp_least_bend());
        forest->trend_fits = fit_trend(forest, observations) < most_left_by_trend;
    }
    if (!forest->trend_fits) {
        // Differences among the better half matter most.
        read_values(&forest->regressor, observations, 1 / forest->regressor.warp.median);
    }
    if (extrapolate && !forest->trend_fits) {
        fit_trend(forest, observations);
    }
    grow_trees(forest, observations, rng);
    return &forest->regressor;
}
