// An LSTM autoencoder: encoder layers, a bridge that repeats their last state at every step, the
// same widths again in reverse, and a linear output. The weights are one padded block of floats
// that the caller owns.
#pragma once

#include "common/base/memory.h"
#include "common/base/rng.h"
#include "model/kernels/kernels.h"

enum { AUTOENCODER_MAX_DEPTH = 6 };

typedef struct {
    int features, window;
    int depth; // of the encoder
    int widths[AUTOENCODER_MAX_DEPTH];
} AutoencoderShape;

// The floats in a block of weights, or of their gradient.
int autoencoder_block_size(const AutoencoderShape *shape);
int autoencoder_parameter_count(const AutoencoderShape *shape);
// Where each parameter lies in the block, in Keras's order, which no padding or instruction set
// changes. The caller frees the list.
ALLOCATES int *autoencoder_positions(const AutoencoderShape *shape);
// Fills a zeroed block.
void autoencoder_initialize(const AutoencoderShape *shape, float *weights, Rng *rng);

// The activations of one batch.
typedef struct Autoencoder Autoencoder;

ALLOCATES Autoencoder *autoencoder_create(const AutoencoderShape *shape, int max_batch);
void autoencoder_destroy(Autoencoder *network);

// For the caller to fill. Here and in the output, row `step * batch + window` holds the features.
Matrix autoencoder_input(const Autoencoder *network);
// The output belongs to the network.
Matrix autoencoder_forward(Autoencoder *network, const float *weights, int batch);
// Overwrite the output with the loss's gradient first. Overwrites `gradient`.
void autoencoder_backward(Autoencoder *network, const float *weights, int batch, float *gradient);
