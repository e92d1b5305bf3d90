// The Gaussian process's correlation between points, a blend whose shares the data decide. Its
// joint part, over all the parameters, lies between Matérn 5/2 and the smoother rational quadratic.
// Its additive part, the mean of a Cauchy kernel for each parameter, carries what is learned of one
// parameter across the whole space.
#pragma once

#include "surrogate/point.h"

// Positions in a vector of hyperparameters. Each is a logarithm, of the odds for a share.
enum {
    HYPER_SMOOTHNESS, // the rational quadratic kernel's share of the joint part
    HYPER_ADDITIVE_SHARE,
    HYPER_ADDITIVE_SHARPNESS, // multiplies squared distances in the Cauchy kernels
    HYPER_NOISE,              // a variance, relative to the signal's
    HYPER_CENSORED_NOISE,     // added for censored observations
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
    double smoothness, share, sharpness;
    // A parameter's scaled squared distance is min(gain * difference^2, cap).
    double gains[SPACE_MAX_PARAMETERS], caps[SPACE_MAX_PARAMETERS];
} Kernel;

// One point against the kernel's first `count`.
typedef struct {
    int count;
    double *values;
    double *joint, *slopes; // the joint part, and its derivative by the squared distance
    double *shifts;         // the joint part less its Matérn kernel
} KernelRow;

enum { KERNEL_ROW_ARRAYS = 4 };

// A row whose arrays lie one after another in `block`.
static inline KernelRow kernel_row(double *block, int count) {
    return (KernelRow){count, block, block + count, block + 2 * count, block + 3 * count};
}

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
