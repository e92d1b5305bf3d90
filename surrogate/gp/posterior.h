// The linear algebra that a Gaussian process's likelihood and its predictions share. The constant
// mean and the signal's variance are estimated in closed form.
#pragma once

#include "surrogate/gp/kernel.h"
#include "surrogate/regressor.h"

typedef struct {
    Kernel kernel;
    Warp warp;
    double *targets; // the warped values
    double *noises;  // each row's variance, relative to the signal's
    double *factor;  // [row][row]: the lower Cholesky factor of correlations plus noises
    double *weights; // the targets less the mean, times the inverse of that matrix
    double mean, variance;
    double *correlations; // a triangle of kernel rows: see posterior_row
} Posterior;

void posterior_init(Posterior *posterior, const Observations *observations);
void posterior_free(Posterior *posterior);

// False if rounding has left the matrix without a factor; more noise cures that.
bool posterior_solve(Posterior *posterior, const Observations *observations, const double *hypers);

// An observation's correlations with those before it.
KernelRow posterior_row(const Posterior *posterior, int row);

// The forecasts' errors are a second process with the same kernel, so that many short trials in a
// region do not pass for one that ran to its end. This scales a row of the matrix, up to its
// diagonal.
void posterior_add_doubts(const Observations *observations, int row, double *values);

// Whether several threads may solve at once. OpenBLAS's serial build may lack the locks for that,
// and its OpenMP build would start more threads from each.
bool posterior_allows_threads(void);
