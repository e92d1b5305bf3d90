#include "model/optimiser.h"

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

void adam_transfer(Adam *adam, Checkpoint *checkpoint) {
    checkpoint_transfer(checkpoint, adam->mean, adam->count * sizeof(float));
    checkpoint_transfer(checkpoint, adam->square, adam->count * sizeof(float));
    CHECKPOINT_VALUE(checkpoint, adam->beta1_power);
    CHECKPOINT_VALUE(checkpoint, adam->beta2_power);
}

static double length_of(const float *gradient, int count) {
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
    return sqrt(total);
}

AdamUpdate adam_advance(Adam *adam, const AdamSettings *settings, double gradient_length) {
    adam->beta1_power *= BETA1;
    adam->beta2_power *= BETA2;
    // Both corrections for the moments' start at zero are folded into the step size and epsilon.
    double root = sqrt(1 - adam->beta2_power);
    double limit = settings->max_norm;
    return (AdamUpdate){
        .gradient_scale = (float)(limit > 0 ? fmin(1, limit / gradient_length) : 1),
        .l2 = (float)settings->weight_decay,
        .shrink = (float)(1 - settings->learning_rate * settings->decoupled_decay),
        .beta1 = (float)BETA1,
        .beta2 = (float)BETA2,
        .step_size = (float)(settings->learning_rate * root / (1 - adam->beta1_power)),
        .epsilon = (float)(EPSILON * root),
    };
}

void adam_step(Adam *adam, float *weights, const float *gradient, const AdamSettings *settings) {
    unsigned state = kernels_flush_subnormals();
    double length = settings->max_norm > 0 ? length_of(gradient, adam->count) : 0;
    AdamUpdate update = adam_advance(adam, settings, length);
    kernels_get()->adam(weights, gradient, adam->mean, adam->square, adam->count, &update);
    kernels_restore_subnormals(state);
}
