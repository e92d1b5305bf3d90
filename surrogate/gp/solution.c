#include "surrogate/gp/solution.h"

#include <gsl/gsl_cblas.h>
#include <gsl/gsl_errno.h>
#include <gsl/gsl_linalg.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

// OpenBLAS's own header clashes with GSL's.
void openblas_set_num_threads(int count);

void solution_init(Solution *solution, const Observations *observations) {
    // GSL would abort on a matrix without a factor, and the other cores belong to the workers.
    gsl_set_error_handler_off();
    openblas_set_num_threads(1);

    size_t count = observations->count, pairs = count * (count - 1) / 2;
    *solution = (Solution){
        .warp = warp_make(observations->values, observations->count),
        .targets = memory_new(count, sizeof(double)),
        .noises = memory_new(count, sizeof(double)),
        .factor = memory_new(count * count, sizeof(double)),
        .weights = memory_new(count, sizeof(double)),
        .correlations = memory_new(KERNEL_ROW_ARRAYS * pairs, sizeof(double)),
    };
    kernel_init(&solution->kernel, observations->space);
    kernel_add_points(&solution->kernel, observations->points, observations->count);
}

void solution_free(Solution *solution) {
    kernel_free(&solution->kernel);
    free(solution->targets);
    free(solution->noises);
    free(solution->factor);
    free(solution->weights);
    free(solution->correlations);
}

KernelRow solution_row(const Solution *solution, int row) {
    return kernel_row(&solution->correlations[KERNEL_ROW_ARRAYS * (row * (row - 1) / 2)], row);
}

static void estimate_level(Solution *solution, int count) {
    double *ones = memory_new(count, sizeof(double)), *weights = solution->weights;
    for (int row = 0; row < count; row++) {
        ones[row] = 1;
        weights[row] = solution->targets[row];
    }
    const double *factor = solution->factor;
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, count, factor, count, ones,
                1);
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, count, factor, count,
                weights, 1);
    solution->mean = cblas_ddot(count, ones, 1, weights, 1) / cblas_ddot(count, ones, 1, ones, 1);
    cblas_daxpy(count, -solution->mean, ones, 1, weights, 1);
    solution->variance =
        solution->warp.flat ? 1 : cblas_ddot(count, weights, 1, weights, 1) / count;
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, count, factor, count, weights,
                1);
    free(ones);
}

bool solution_solve(Solution *solution, const Observations *observations, const double *hypers) {
    int count = observations->count, dimension = observations->space->count;
    double noise = exp(hypers[HYPER_NOISE]), rough_noise = exp(hypers[HYPER_ROUGH_NOISE]);
    kernel_set_hypers(&solution->kernel, hypers);
    solution->warp.bend = exp(fmin(hypers[HYPER_BEND], log(warp_most_bend(&solution->warp))));
    for (int row = 0; row < count; row++) {
        solution->targets[row] = warp_apply(&solution->warp, observations->values[row]);
        solution->noises[row] = noise + (observations->rough[row] ? rough_noise : 0);
        KernelRow earlier = solution_row(solution, row);
        kernel_evaluate(&solution->kernel, &observations->points[row * dimension], earlier);
        memcpy(&solution->factor[row * count], earlier.values, row * sizeof(double));
        solution->factor[row * count + row] = 1 + solution->noises[row];
    }
    gsl_matrix_view matrix = gsl_matrix_view_array(solution->factor, count, count);
    if (gsl_linalg_cholesky_decomp1(&matrix.matrix) != GSL_SUCCESS) {
        return false;
    }
    estimate_level(solution, count);
    return true;
}
