#include "surrogate/gp/fit.h"

#include "surrogate/gp/posterior.h"
#include "surrogate/lbfgs.h"

#include <gsl/gsl_cblas.h>
#include <gsl/gsl_linalg.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_STEPS = 60 };

struct GpFit {
    const Observations *observations;
    Hypers *hypers;
    Posterior posterior;
    Hypers lower, upper;
    Lbfgs *lbfgs;
    int steps_left;
};

// Normal, and cut off at the bounds.
typedef struct {
    double centre, width, lower, upper;
} Prior;

static const Prior priors[HYPER_LENGTHS] = {
    [HYPER_SMOOTHNESS] = {1, 4, -8, 14},          [HYPER_ADDITIVE_SHARE] = {0, 2.5, -12, 10},
    [HYPER_ADDITIVE_SHARPNESS] = {1, 1.5, -5, 8}, [HYPER_NOISE] = {-9, 4, -23, 2},
    [HYPER_CENSORED_NOISE] = {-3, 2, -12, 2},     [HYPER_BEND] = {-1, 3, -7, 30},
};

// Distances grow with the root of the dimension, and so do the length scales that we expect.
static Prior typical_length_prior(const Space *space) {
    return (Prior){log(0.3 * sqrt(space->count)), 1, -9, 6};
}

void hypers_set_default(Hypers *hypers, const Space *space) {
    for (int i = 0; i < HYPER_LENGTHS + space->count; i++) {
        hypers->values[i] = (i < HYPER_LENGTHS ? priors[i] : typical_length_prior(space)).centre;
    }
    hypers->values[HYPER_NOISE] = -6;
}

static double prior_cost(Prior prior, double value, double *derivative) {
    double z = (value - prior.centre) / prior.width;
    *derivative += z / prior.width;
    return z * z / 2;
}

// The length scales scatter about their mean as Student's t: alike until the data say otherwise,
// yet free to switch a parameter off.
static double lengths_cost(const Space *space, const double *lengths, double *gradient) {
    const double freedom = 3, scatter = 0.6;
    double mean = 0, by_mean = 0;
    for (int i = 0; i < space->count; i++) {
        mean += lengths[i] / space->count;
    }
    double cost = prior_cost(typical_length_prior(space), mean, &by_mean);
    for (int i = 0; i < space->count; i++) {
        double offset = lengths[i] - mean, scale = freedom * scatter * scatter;
        double derivative = (freedom + 1) * offset / (scale + offset * offset);
        cost += (freedom + 1) / 2 * log1p(offset * offset / scale);
        gradient[i] += derivative;
        by_mean -= derivative;
    }
    for (int i = 0; i < space->count; i++) {
        gradient[i] += by_mean / space->count;
    }
    return cost;
}

// The warp's Jacobian, which makes likelihoods under different bends comparable.
static double warp_cost(const GpFit *fit, double *derivative) {
    const Posterior *posterior = &fit->posterior;
    double bend = posterior->warp.bend, top = log1p(bend), top_rate = bend / (1 + bend) / top;
    double cost = 0;
    for (int row = 0; row < fit->observations->count; row++) {
        double bent = bend * warp_unit(&posterior->warp, fit->observations->values[row]);
        double target = posterior->targets[row];
        double target_rate = bent / (1 + bent) / top - target * top_rate;
        cost += target * top - log(bend / top);
        *derivative += posterior->weights[row] / posterior->variance * target_rate +
                       bent / (1 + bent) - 1 + top_rate;
    }
    return cost;
}

// Overwrites the factor.
static double likelihood_cost(GpFit *fit, const double *hypers, double *gradient) {
    const Observations *observations = fit->observations;
    Posterior *posterior = &fit->posterior;
    int count = observations->count;
    double cost = count * log(posterior->variance) / 2;
    for (int row = 0; row < count; row++) {
        cost += log(posterior->factor[row * count + row]);
    }
    gsl_matrix_view matrix = gsl_matrix_view_array(posterior->factor, count, count);
    gsl_linalg_cholesky_invert(&matrix.matrix);
    double noise = exp(hypers[HYPER_NOISE]);
    for (int row = 0; row < count; row++) {
        // The cost's derivatives by this row of the matrix, twice over.
        double *pulls = &posterior->factor[row * count];
        cblas_daxpy(row + 1, -posterior->weights[row] / posterior->variance, posterior->weights, 1,
                    pulls, 1);
        gradient[HYPER_NOISE] += pulls[row] * noise / 2;
        gradient[HYPER_CENSORED_NOISE] += pulls[row] * (posterior->noises[row] - noise) / 2;
        posterior_add_doubts(observations, row, pulls);
        kernel_add_hyper_gradient(&posterior->kernel,
                                  &observations->points[row * observations->space->count],
                                  posterior_row(posterior, row), pulls, gradient);
    }
    return cost;
}

double gp_fit_cost(GpFit *fit, const double *hypers, double *gradient) {
    const Space *space = fit->observations->space;
    memset(gradient, 0, (HYPER_LENGTHS + space->count) * sizeof(double));
    if (!posterior_solve(&fit->posterior, fit->observations, hypers)) {
        return INFINITY;
    }
    double cost = warp_cost(fit, &gradient[HYPER_BEND]);
    cost += likelihood_cost(fit, hypers, gradient);
    for (int i = 0; i < HYPER_LENGTHS; i++) {
        cost += prior_cost(priors[i], hypers[i], &gradient[i]);
    }
    return cost + lengths_cost(space, &hypers[HYPER_LENGTHS], &gradient[HYPER_LENGTHS]);
}

static double lbfgs_cost(void *fit, const double *hypers, double *gradient) {
    return gp_fit_cost(fit, hypers, gradient);
}

static void restart_from(GpFit *fit, const Hypers *start) {
    LbfgsProblem problem = {.function = lbfgs_cost,
                            .context = fit,
                            .size = HYPER_LENGTHS + fit->observations->space->count,
                            .lower = fit->lower.values,
                            .upper = fit->upper.values,
                            .first_step = 1,
                            .tolerance = 0.03};
    lbfgs_free(fit->lbfgs);
    fit->lbfgs = lbfgs_start(&problem, start->values);
    fit->steps_left = MAX_STEPS;
}

GpFit *gp_fit_start(const Observations *observations, Hypers *hypers) {
    GpFit *fit = memory_new(1, sizeof *fit);
    fit->observations = observations;
    fit->hypers = hypers;
    posterior_init(&fit->posterior, observations);
    if (fit->posterior.warp.flat) {
        return fit;
    }
    for (int i = 0; i < HYPER_LENGTHS + observations->space->count; i++) {
        Prior prior = i < HYPER_LENGTHS ? priors[i] : typical_length_prior(observations->space);
        fit->lower.values[i] = prior.lower;
        fit->upper.values[i] = prior.upper;
    }
    fit->lower.values[HYPER_BEND] = log(warp_least_bend());
    fit->upper.values[HYPER_BEND] = log(warp_most_bend(&fit->posterior.warp));
    restart_from(fit, hypers);
    // Values that suited other observations may leave these without a factor.
    for (Hypers noisier = *hypers;
         !isfinite(lbfgs_value(fit->lbfgs)) && noisier.values[HYPER_NOISE] < 0;) {
        noisier.values[HYPER_NOISE] += 4;
        restart_from(fit, &noisier);
    }
    return fit;
}

void gp_fit_free(GpFit *fit) {
    if (fit) {
        lbfgs_free(fit->lbfgs);
        posterior_free(&fit->posterior);
        free(fit);
    }
}

bool gp_fit_advance(GpFit *fit, int steps) {
    for (; steps > 0 && fit->steps_left > 0; steps--) {
        fit->steps_left = lbfgs_step(fit->lbfgs) ? fit->steps_left - 1 : 0;
        memcpy(fit->hypers->values, lbfgs_point(fit->lbfgs),
               (HYPER_LENGTHS + fit->observations->space->count) * sizeof(double));
    }
    return fit->steps_left > 0;
}
