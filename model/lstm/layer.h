// One LSTM layer over a batch of windows. Activations are time-major: row `step * batch + window`.
// The gates stand side by side in the order input, forget, candidate, output, each padded.
#pragma once

#include "model/kernels/kernels.h"

// Where a layer's parameters lie in the network's block.
typedef struct {
    int inputs, width;
    int stride; // of each row of parameters
    int input_weights, recurrent_weights, bias;
} LstmLayout;

// Places the layer at *offset, and moves that past it.
LstmLayout lstm_layout(int inputs, int width, int *offset);

typedef struct {
    LstmLayout layout;
    int steps;
    Matrix gates;         // activated by the forward pass; their gradient after the backward one
    Matrix cell, hidden;  // steps * batch rows
    Matrix cell_gradient; // batch rows, carried from step to step
    Matrix transposed;    // room for either matrix of weights
} LstmLayer;

LstmLayer lstm_create(LstmLayout layout, int steps, int max_batch);
void lstm_destroy(LstmLayer *layer);

// Leaves the result in `hidden`.
void lstm_forward(LstmLayer *layer, const float *weights, Operand input, int batch);

typedef struct {
    float *weights; // the whole block; this layer's part is overwritten
    Matrix hidden;  // given, and used as scratch
    Matrix input;   // filled, unless its values are NULL
} LstmGradients;

// Follows lstm_forward with the same arguments.
void lstm_backward(LstmLayer *layer, const float *weights, Operand input, int batch,
                   LstmGradients gradients);

// Zeroed. The caller frees its values.
Matrix lstm_matrix(int rows, int columns);
