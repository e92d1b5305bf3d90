#include "surrogate/gp/kernel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// The loops over a row are most of a proposal's time, so each CPU gets its widest vectors. The
// sanitizers cannot run the code that chooses among them.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) &&                 \
    !defined(__SANITIZE_ADDRESS__)
#define WIDEST_VECTORS __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define WIDEST_VECTORS
#endif

void kernel_init(Kernel *kernel, const Space *space) {
    *kernel = (Kernel){.space = space};
}

void kernel_free(Kernel *kernel) {
    free(kernel->columns);
}

void kernel_add_points(Kernel *kernel, const double *points, int count) {
    int dimension = kernel->space->count, total = kernel->count + count;
    double *columns = memory_new((size_t)dimension * total, sizeof(double));
    for (int i = 0; i < dimension; i++) {
        for (int row = 0; row < total; row++) {
            columns[i * total + row] = row < kernel->count
                                           ? kernel->columns[i * kernel->count + row]
                                           : points[(row - kernel->count) * dimension + i];
        }
    }
    free(kernel->columns);
    kernel->columns = columns;
    kernel->count = total;
}

void kernel_set_hypers(Kernel *kernel, const double *hypers) {
    kernel->share = 1 / (1 + exp(-hypers[HYPER_ADDITIVE_SHARE]));
    kernel->smoothness = 1 / (1 + exp(-hypers[HYPER_SMOOTHNESS]));
    kernel->sharpness = exp(hypers[HYPER_ADDITIVE_SHARPNESS]);
    for (int i = 0; i < kernel->space->count; i++) {
        double gain = exp(-2 * hypers[HYPER_LENGTHS + i]);
        // Any two categories are one unit apart: a huge gain takes every difference to the cap.
        bool categorical = kernel->space->parameters[i].type == PARAMETER_CATEGORICAL;
        kernel->gains[i] = categorical ? 1e100 : gain;
        kernel->caps[i] = categorical ? gain : INFINITY;
    }
}

static inline double scaled_gap(double difference, double gain, double cap) {
    double gap = gain * difference * difference;
    return gap < cap ? gap : cap;
}

// exp(-x) for x from 0 to 200, without a call or a branch, so that loops over it are vectorised.
static inline double decay_of(double x) {
    const double rounder = 0x1.8p52; // adding it leaves the nearest integer in the low bits
    double shifted = rounder - x * M_LOG2E;
    double y = (-x - (shifted - rounder) * M_LN2) / 4;
    double tail =
        1.0 / 120 + y * (1.0 / 720 + y * (1.0 / 5040 + y * (1.0 / 40320 + y * (1.0 / 362880))));
    double root = 1 + y * (1 + y * (1.0 / 2 + y * (1.0 / 6 + y * (1.0 / 24 + y * tail))));
    union {
        double value;
        uint64_t bits;
    } power = {shifted};
    power.bits = (power.bits + 1023) << 52;
    return (root * root) * (root * root) * power.value;
}

WIDEST_VECTORS void kernel_evaluate(const Kernel *kernel, const double *point, KernelRow row) {
    int dimension = kernel->space->count;
    double *distances = row.slopes, *sums = row.values;
    double sharpness = kernel->sharpness, share = kernel->share;
    memset(distances, 0, row.count * sizeof(double));
    memset(sums, 0, row.count * sizeof(double));
    for (int i = 0; i < dimension; i++) {
        const double *column = &kernel->columns[i * kernel->count];
        double x = point[i], gain = kernel->gains[i], cap = kernel->caps[i];
#pragma omp simd
        for (int j = 0; j < row.count; j++) {
            double gap = scaled_gap(x - column[j], gain, cap);
            distances[j] += gap;
            sums[j] += 1 / (1 + sharpness * gap);
        }
    }
    double each = share / dimension, smoothness = kernel->smoothness;
#pragma omp simd
    for (int j = 0; j < row.count; j++) {
        double r = sqrt(5 * distances[j]), decay = decay_of(r < 200 ? r : 200);
        double matern = (1 + r + r * r * (1.0 / 3)) * decay, root = 1 / (1 + distances[j] / 2);
        row.shifts[j] = smoothness * (root * root - matern);
        row.joint[j] = matern + row.shifts[j];
        row.slopes[j] =
            (smoothness - 1) * (5.0 / 6) * (1 + r) * decay - smoothness * root * root * root;
        row.values[j] = (1 - share) * row.joint[j] + each * sums[j];
    }
}

WIDEST_VECTORS void kernel_add_hyper_gradient(const Kernel *kernel, const double *point,
                                              KernelRow row, const double *weights,
                                              double *gradient) {
    int dimension = kernel->space->count;
    double sharpness = kernel->sharpness, share = kernel->share;
    for (int i = 0; i < dimension; i++) {
        const double *column = &kernel->columns[i * kernel->count];
        double x = point[i], gain = kernel->gains[i], cap = kernel->caps[i];
        double joint = 0, additive = 0;
#pragma omp simd reduction(+ : joint, additive)
        for (int j = 0; j < row.count; j++) {
            double gap = scaled_gap(x - column[j], gain, cap), base = 1 + sharpness * gap;
            joint += weights[j] * gap * row.slopes[j];
            additive += weights[j] * gap / (base * base);
        }
        additive *= -share * sharpness / dimension;
        gradient[HYPER_LENGTHS + i] -= 2 * ((1 - share) * joint + additive);
        gradient[HYPER_ADDITIVE_SHARPNESS] += additive;
    }
    double excess = 0, shift = 0;
#pragma omp simd reduction(+ : excess, shift)
    for (int j = 0; j < row.count; j++) {
        excess += weights[j] * (row.values[j] - row.joint[j]);
        shift += weights[j] * row.shifts[j];
    }
    gradient[HYPER_ADDITIVE_SHARE] += (1 - share) * excess;
    gradient[HYPER_SMOOTHNESS] += (1 - share) * (1 - kernel->smoothness) * shift;
}

WIDEST_VECTORS double kernel_point_derivative(const Kernel *kernel, const double *point,
                                              KernelRow row, const double *weights, int parameter) {
    if (kernel->space->parameters[parameter].type == PARAMETER_CATEGORICAL) {
        return 0;
    }
    const double *column = &kernel->columns[parameter * kernel->count];
    double x = point[parameter], gain = kernel->gains[parameter], sharpness = kernel->sharpness;
    double joint = 1 - kernel->share, additive = kernel->share * sharpness / kernel->space->count;
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int j = 0; j < row.count; j++) {
        double difference = x - column[j], base = 1 + sharpness * gain * difference * difference;
        sum += weights[j] * difference * (joint * row.slopes[j] - additive / (base * base));
    }
    return 2 * gain * sum;
}
