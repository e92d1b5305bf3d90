#include "surrogate/curves/rung_model.h"

#include <gsl/gsl_cblas.h>
#include <gsl/gsl_linalg.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ROWS = RUNG_MODEL_MAX_ROWS };

// A prior variance, relative to that of a feature's effect, or of the change which they leave.
static const double constant_variance = 100;
// The shares of that change which the configuration may explain. The likeliest is taken.
static const double smooth_shares[] = {0.3, 0.8, 0.96};
// How many trials the priors weigh.
static const double prior_trials = 2;

struct RungModel {
    const Space *space;
    int count;
    double *points;
    double features[ROWS][CURVE_FEATURES]; // standardised
    double centres[CURVE_FEATURES], scales[CURVE_FEATURES];
    double doubts[ROWS]; // the variance of each row's final value
    double mean_change, smooth_share, variance;
    double factor[ROWS * ROWS], weights[ROWS];
    bool is_informative;
};

// Half over all the parameters together, and half the mean over each alone.
static double similarity(const Space *space, const double *a, const double *b) {
    double joint = 0, additive = 0, sharp = 8, wide = 3;
    for (int i = 0; i < space->count; i++) {
        bool categorical = space->parameters[i].type == PARAMETER_CATEGORICAL;
        double square = categorical ? 0.5 * (a[i] != b[i]) : (a[i] - b[i]) * (a[i] - b[i]);
        joint += square;
        additive += 1 / (1 + sharp * square);
    }
    double root = 1 / (1 + wide * joint / fmax(space->count, 1));
    return (root * root * root * root + additive / fmax(space->count, 1)) / 2;
}

static double linear_covariance(const double *a, const double *b) {
    double sum = constant_variance;
    for (int i = 0; i < CURVE_FEATURES; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

static void measure_features(RungModel *model, const RungRow *rows, int count, double spread) {
    for (int i = 0; i < CURVE_FEATURES; i++) {
        double mean = 0, variance = 0;
        for (int row = 0; row < count; row++) {
            mean += rows[row].features[i] / count;
        }
        for (int row = 0; row < count; row++) {
            variance += pow(rows[row].features[i] - mean, 2) / count;
        }
        model->centres[i] = mean;
        model->scales[i] = fmax(sqrt(variance), i == CURVE_REMAINDER ? 0.3 : 0.01 * spread);
    }
}

static void standardise(const RungModel *model, const RungRow *row, double *features) {
    for (int i = 0; i < CURVE_FEATURES; i++) {
        features[i] = (row->features[i] - model->centres[i]) / model->scales[i];
    }
}

// Returns the negative logarithm of the likelihood, with the variance integrated out.
static double solve(RungModel *model, const double *similarities, const double *changes,
                    double prior_variance) {
    int count = model->count;
    for (int row = 0; row < count; row++) {
        for (int other = 0; other <= row; other++) {
            model->factor[row * count + other] =
                linear_covariance(model->features[row], model->features[other]) +
                (other == row ? 1 : model->smooth_share * similarities[row * count + other]);
        }
    }
    gsl_matrix_view matrix = gsl_matrix_view_array(model->factor, count, count);
    gsl_linalg_cholesky_decomp1(&matrix.matrix);
    memcpy(model->weights, changes, count * sizeof(double));
    gsl_vector_view weights = gsl_vector_view_array(model->weights, count);
    gsl_linalg_cholesky_svx(&matrix.matrix, &weights.vector);
    double freedom = prior_trials + count - 1;
    model->variance =
        (prior_trials * prior_variance + cblas_ddot(count, changes, 1, model->weights, 1)) /
        freedom;
    double cost = freedom * log(model->variance) / 2;
    for (int row = 0; row < count; row++) {
        cost += log(model->factor[row * count + row]);
    }
    return cost;
}

static void solve_likeliest(RungModel *model, const double *changes, double prior_variance) {
    int count = model->count, dimension = model->space->count;
    double similarities[ROWS * ROWS], least = INFINITY, likeliest = smooth_shares[0];
    for (int row = 0; row < count; row++) {
        for (int other = 0; other < row; other++) {
            similarities[row * count + other] = similarity(
                model->space, &model->points[row * dimension], &model->points[other * dimension]);
        }
    }
    for (int i = 0; i < COUNT_OF(smooth_shares); i++) {
        model->smooth_share = smooth_shares[i];
        double cost = solve(model, similarities, changes, prior_variance);
        likeliest = cost < least ? smooth_shares[i] : likeliest;
        least = fmin(least, cost);
    }
    if (model->smooth_share != likeliest) {
        model->smooth_share = likeliest;
        solve(model, similarities, changes, prior_variance);
    }
}

// Of the level with the final value, whose doubt counts as variance that the level leaves open.
static double level_correlation(const RungRow *rows, int count) {
    double level = 0, final = 0, levels = 1e-12, finals = 1e-12, products = 1e-12;
    for (int row = 0; row < count; row++) {
        level += rows[row].features[CURVE_LEVEL] / count;
        final += rows[row].final.mean / count;
    }
    for (int row = 0; row < count; row++) {
        double x = rows[row].features[CURVE_LEVEL] - level, y = rows[row].final.mean - final;
        levels += x * x;
        finals += y * y + pow(rows[row].final.deviation, 2);
        products += x * y;
    }
    return products / sqrt(levels * finals);
}

// By Fisher's transformation, with a prior that trusts a rung the more the later it lies.
static bool judge_informative(const RungRow *rows, int count, double remaining_share) {
    double seen = atanh(fmin(fmax(level_correlation(rows, count), -0.9), 0.9));
    double expected = 1.5 * (1 - remaining_share), weight = count - 2;
    double total = weight + prior_trials;
    double estimate = (weight * seen + prior_trials * expected) / total;
    return estimate - 0.5 / sqrt(total) > 0.4;
}

RungModel *rung_model_fit(const Space *space, const RungRow *rows, int known, int count,
                          double spread, double step) {
    RungModel *model = memory_new(1, sizeof *model);
    model->space = space;
    model->count = known;
    model->points = memory_new((size_t)known * space->count, sizeof(double));
    measure_features(model, rows, count, spread);
    double changes[ROWS];
    for (int row = 0; row < known; row++) {
        memcpy(&model->points[row * space->count], rows[row].point, space->count * sizeof(double));
        standardise(model, &rows[row], model->features[row]);
        model->doubts[row] = pow(rows[row].final.deviation, 2);
        changes[row] = rows[row].final.mean - rows[row].features[CURVE_LEVEL];
        model->mean_change += changes[row] / known;
    }
    for (int row = 0; row < known; row++) {
        changes[row] -= model->mean_change;
    }
    // Of the training, on a logarithmic scale of steps.
    double remainder = fmax(model->centres[CURVE_REMAINDER], 0.05);
    double remaining_share = remainder / (remainder + fmin(log(step), 4));
    solve_likeliest(model, changes, pow(0.5 * spread, 2) * remaining_share);
    model->is_informative = known > 1 && judge_informative(rows, known, remaining_share);
    return model;
}

void rung_model_free(RungModel *model) {
    if (model) {
        free(model->points);
        free(model);
    }
}

// A curve that still improves may go on doing so for some rungs, whatever the others did.
static double unspent_improvement(const RungRow *row) {
    double rungs_left = row->features[CURVE_REMAINDER] / log(M_SQRT2);
    return 0.4 * fmin(row->features[CURVE_SLOPE], 0) * fmin(rungs_left, 3);
}

Prediction rung_model_predict(const RungModel *model, const RungRow *row) {
    int count = model->count;
    double features[CURVE_FEATURES], covariances[ROWS], doubt = 0, total = 1e-300;
    standardise(model, row, features);
    for (int other = 0; other < count; other++) {
        double alike =
            similarity(model->space, row->point, &model->points[other * model->space->count]);
        covariances[other] =
            linear_covariance(features, model->features[other]) + model->smooth_share * alike;
        // What is unsure about the ends of similar trials is as unsure about this one's.
        double weight = pow(alike, 8);
        doubt += weight * model->doubts[other];
        total += weight;
    }
    double change = model->mean_change + cblas_ddot(count, covariances, 1, model->weights, 1);
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, count, model->factor, count,
                covariances, 1);
    double open = 1 + linear_covariance(features, features) -
                  cblas_ddot(count, covariances, 1, covariances, 1);
    double deviation = sqrt(model->variance * fmax(open, 0.01) + doubt / total);
    return (Prediction){row->features[CURVE_LEVEL] + change,
                        hypot(deviation, unspent_improvement(row))};
}

bool rung_model_is_informative(const RungModel *model) {
    return model->is_informative;
}
