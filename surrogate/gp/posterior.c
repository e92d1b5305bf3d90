#include "surrogate/gp/posterior.h"

#include <gsl/gsl_cblas.h>
#include <gsl/gsl_errno.h>
#include <gsl/gsl_linalg.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// OpenBLAS's own header clashes with GSL's.
void openblas_set_num_threads(int count);
int openblas_get_parallel(void);

bool posterior_allows_threads(void) {
    enum { OPENBLAS_WITH_PTHREADS = 1 };
    return openblas_get_parallel() == OPENBLAS_WITH_PTHREADS;
}

static void configure_libraries(void) {
    // GSL would abort on a matrix without a factor, and the other cores belong to the workers.
    gsl_set_error_handler_off();
    openblas_set_num_threads(1);
}

void posterior_init(Posterior *posterior, const Observations *observations) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, configure_libraries);

    size_t count = observations->count, pairs = count * (count - 1) / 2;
    *posterior = (Posterior){
        .warp = warp_make(observations->values, observations->count),
        .targets = memory_new(count, sizeof(double)),
        .noises = memory_new(count, sizeof(double)),
        .factor = memory_new(count * count, sizeof(double)),
        .weights = memory_new(count, sizeof(double)),
        .correlations = memory_new(KERNEL_ROW_ARRAYS * pairs, sizeof(double)),
    };
    kernel_init(&posterior->kernel, observations->space);
    kernel_add_points(&posterior->kernel, observations->points, observations->count);
}

void posterior_free(Posterior *posterior) {
    kernel_free(&posterior->kernel);
    free(posterior->targets);
    free(posterior->noises);
    free(posterior->factor);
    free(posterior->weights);
    free(posterior->correlations);
}

KernelRow posterior_row(const Posterior *posterior, int row) {
    return kernel_row(&posterior->correlations[KERNEL_ROW_ARRAYS * (row * (row - 1) / 2)], row);
}

static void estimate_level(Posterior *posterior, int count) {
    double *ones = memory_new(count, sizeof(double)), *weights = posterior->weights;
    for (int row = 0; row < count; row++) {
        ones[row] = 1;
        weights[row] = posterior->targets[row];
    }
    const double *factor = posterior->factor;
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, count, factor, count, ones,
                1);
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, count, factor, count,
                weights, 1);
    posterior->mean = cblas_ddot(count, ones, 1, weights, 1) / cblas_ddot(count, ones, 1, ones, 1);
    cblas_daxpy(count, -posterior->mean, ones, 1, weights, 1);
    posterior->variance =
        posterior->warp.flat ? 1 : cblas_ddot(count, weights, 1, weights, 1) / count;
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, count, factor, count, weights,
                1);
    free(ones);
}

void posterior_add_doubts(const Observations *observations, int row, double *values) {
    double doubt = observations->doubts[row];
    for (int other = 0; other <= row && doubt > 0; other++) {
        values[other] *= 1 + doubt * observations->doubts[other];
    }
}

bool posterior_solve(Posterior *posterior, const Observations *observations, const double *hypers) {
    int count = observations->count, dimension = observations->space->count;
    double noise = exp(hypers[HYPER_NOISE]), censored_noise = exp(hypers[HYPER_CENSORED_NOISE]);
    kernel_set_hypers(&posterior->kernel, hypers);
    posterior->warp.bend = exp(fmin(hypers[HYPER_BEND], log(warp_most_bend(&posterior->warp))));
    for (int row = 0; row < count; row++) {
        posterior->targets[row] = warp_apply(&posterior->warp, observations->values[row]);
        posterior->noises[row] = noise + observations->censoring[row] * censored_noise;
        KernelRow earlier = posterior_row(posterior, row);
        kernel_evaluate(&posterior->kernel, &observations->points[row * dimension], earlier);
        memcpy(&posterior->factor[row * count], earlier.values, row * sizeof(double));
        posterior->factor[row * count + row] = 1;
        posterior_add_doubts(observations, row, &posterior->factor[row * count]);
        posterior->factor[row * count + row] += posterior->noises[row];
    }
    gsl_matrix_view matrix = gsl_matrix_view_array(posterior->factor, count, count);
    if (gsl_linalg_cholesky_decomp1(&matrix.matrix) != GSL_SUCCESS) {
        return false;
    }
    estimate_level(posterior, count);
    return true;
}
