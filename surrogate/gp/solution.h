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
    double *correlations; // a triangle of kernel rows: see solution_row
} Solution;

void solution_init(Solution *solution, const Observations *observations);
void solution_free(Solution *solution);

// False if rounding has left the matrix without a factor; more noise cures that.
bool solution_solve(Solution *solution, const Observations *observations, const double *hypers);

// An observation's correlations with those before it.
KernelRow solution_row(const Solution *solution, int row);
