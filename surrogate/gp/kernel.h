// The Gaussian process's correlation between points: a blend of a Matérn 5/2 kernel over all the
// parameters and of the mean of one Cauchy kernel for each. The second carries what is learned of
// one parameter across the whole space, as far as the data show that their effects add up.
#pragma once

#include "surrogate/point.h"

// Positions in a vector of hyperparameters. Each is a logarithm, the share's of its odds.
enum {
    HYPER_ADDITIVE_SHARE,
    HYPER_ADDITIVE_SHARPNESS, // multiplies squared distances in the Cauchy kernels
    HYPER_NOISE,              // a variance, relative to the signal's
    HYPER_ROUGH_NOISE,        // added for rough observations
    HYPER_BEND,               // of the warp
    HYPER_LENGTHS,            // one length scale for each parameter follows
    HYPER_MAX = HYPER_LENGTHS + SPACE_MAX_PARAMETERS,
};

typedef struct {
    double values[HYPER_MAX];
} Hypers;

// The kernel, and the points that it compares others with.
typedef struct {
    const Space *space;
    double *columns; // [parameter][point]
    int count;
    double share, sharpness;
    // A parameter's scaled squared distance is min(gain * difference^2, cap).
    double gains[SPACE_MAX_PARAMETERS], caps[SPACE_MAX_PARAMETERS];
} Kernel;

// One point against the kernel's first `count`.
typedef struct {
    int count;
    double *values;
    double *matern, *slopes; // the Matérn part, and its derivative by the squared distance
} KernelRow;

void kernel_init(Kernel *kernel, const Space *space);
void kernel_free(Kernel *kernel);
void kernel_add_points(Kernel *kernel, const double *points, int count);
void kernel_set_hypers(Kernel *kernel, const double *hypers);

void kernel_evaluate(const Kernel *kernel, const double *point, KernelRow row);

// Each differentiates the sum of an evaluated row's values times `weights`. The first adds to the
// gradient by the hyperparameters; the second returns the derivative by one coordinate.
void kernel_add_hyper_gradient(const Kernel *kernel, const double *point, KernelRow row,
                               const double *weights, double *gradient);
double kernel_point_derivative(const Kernel *kernel, const double *point, KernelRow row,
                               const double *weights, int parameter);
