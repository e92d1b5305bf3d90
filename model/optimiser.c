#include "model/optimiser.h"

#include "model/kernels/kernels.h"

#include <math.h>
#include <stdlib.h>

static const double BETA1 = 0.9, BETA2 = 0.999, EPSILON = 1e-8;

struct Adam {
    int count;
    float *mean, *square;
    double beta1_power, beta2_power; // each to the number of steps taken
};

Adam *adam_create(int count) {
    Adam *adam = memory_new(1, sizeof *adam);
    *adam = (Adam){.count = count,
                   .mean = memory_new_aligned(kernel_padded(count), sizeof(float)),
                   .square = memory_new_aligned(kernel_padded(count), sizeof(float)),
                   .beta1_power = 1,
                   .beta2_power = 1};
    return adam;
}

void adam_destroy(Adam *adam) {
    if (adam) {
        free(adam->mean);
        free(adam->square);
        free(adam);
    }
}

static double clipping_scale(const float *gradient, int count, double max_norm) {
    if (max_norm <= 0) {
        return 1;
    }
    // Independent sums, which the compiler turns into vectors.
    double squares[KERNEL_PADDING] = {0};
    for (int i = 0; i < count; i += KERNEL_PADDING) {
        for (int lane = 0; lane < KERNEL_PADDING; lane++) {
            squares[lane] += (double)gradient[i + lane] * gradient[i + lane];
        }
    }
    double total = 0;
    for (int lane = 0; lane < KERNEL_PADDING; lane++) {
        total += squares[lane];
    }
    return fmin(1, max_norm / sqrt(total));
}

void adam_step(Adam *adam, float *weights, const float *gradient, const AdamSettings *settings) {
    unsigned state = kernels_flush_subnormals();
    adam->beta1_power *= BETA1;
    adam->beta2_power *= BETA2;
    // Both corrections for the moments' start at zero are folded into the step size and epsilon.
    double root = sqrt(1 - adam->beta2_power);
    AdamUpdate update = {
        .gradient_scale = (float)clipping_scale(gradient, adam->count, settings->max_norm),
        .l2 = (float)settings->weight_decay,
        .shrink = (float)(1 - settings->learning_rate * settings->decoupled_decay),
        .beta1 = (float)BETA1,
        .beta2 = (float)BETA2,
        .step_size = (float)(settings->learning_rate * root / (1 - adam->beta1_power)),
        .epsilon = (float)(EPSILON * root),
    };
    kernels_get()->adam(weights, gradient, adam->mean, adam->square, adam->count, &update);
    kernels_restore_subnormals(state);
}
