// Adam, as PyTorch defines it, over one block of parameters.
#pragma once

#include "common/base/memory.h"
#include "model/checkpoint.h"
#include "model/kernels/kernels.h"

#include <stdbool.h>

typedef struct {
    double learning_rate;
    double weight_decay;    // joins the gradient
    double decoupled_decay; // shrinks the weights, as in AdamW
    double max_norm;        // a longer gradient is scaled down to this length; 0 for no limit
} AdamSettings;

typedef struct Adam Adam;

ALLOCATES Adam *adam_create(int count);
void adam_destroy(Adam *adam);
void adam_transfer(Adam *adam, Checkpoint *checkpoint);

// Both blocks hold kernel_padded(count) floats. Zero weights with zero gradients stay zero, so
// padding does. The settings may differ from step to step.
void adam_step(Adam *adam, float *weights, const float *gradient, const AdamSettings *settings);

// Counts a step and returns its constants, for a caller that keeps the moments elsewhere. The
// gradient's length matters only with a `max_norm`.
AdamUpdate adam_advance(Adam *adam, const AdamSettings *settings, double gradient_length);
