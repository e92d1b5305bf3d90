#include "model/lstm/layer.h"

#include "common/base/memory.h"

#include <stdlib.h>
#include <string.h>

static int gate_columns(int width) {
    return LSTM_GATES * kernel_padded(width);
}

LstmLayout lstm_layout(int inputs, int width, int *offset) {
    LstmLayout layout = {.inputs = inputs, .width = width};
    layout.stride = kernel_stride(gate_columns(width));
    layout.input_weights = *offset;
    layout.recurrent_weights = layout.input_weights + inputs * layout.stride;
    layout.bias = layout.recurrent_weights + width * layout.stride;
    *offset = layout.bias + layout.stride;
    return layout;
}

Matrix lstm_matrix(int rows, int columns) {
    int stride = kernel_stride(columns);
    return (Matrix){memory_new_aligned((size_t)rows * stride, sizeof(float)), stride};
}

LstmLayer lstm_create(LstmLayout layout, int steps, int max_batch) {
    return (LstmLayer){
        .layout = layout,
        .steps = steps,
        .gates = lstm_matrix(steps * max_batch, gate_columns(layout.width)),
        .cell = lstm_matrix(steps * max_batch, layout.width),
        .hidden = lstm_matrix(steps * max_batch, layout.width),
        .cell_gradient = lstm_matrix(max_batch, layout.width),
    };
}

void lstm_destroy(LstmLayer *layer) {
    free(layer->gates.values);
    free(layer->cell.values);
    free(layer->hidden.values);
    free(layer->cell_gradient.values);
    free(layer->transposed.values);
}

static LstmStep step_of(const LstmLayer *layer, int step, int batch) {
    LstmStep cells = {.rows = batch,
                      .width = layer->layout.width,
                      .gates = matrix_from_row(layer->gates, step * batch),
                      .cell = matrix_from_row(layer->cell, step * batch)};
    if (step > 0) {
        cells.previous_cell = matrix_operand(matrix_from_row(layer->cell, (step - 1) * batch));
    }
    return cells;
}

void lstm_forward(LstmLayer *layer, const float *weights, Operand input, int batch) {
    const Kernels *kernels = kernels_get();
    const LstmLayout *layout = &layer->layout;
    // gates [steps * batch, 4 width] = input [steps * batch, inputs] x W + bias
    kernels->multiply(&(Product){.rows = layer->steps * batch,
                                 .columns = gate_columns(layout->width),
                                 .depth = layout->inputs,
                                 .left = input,
                                 .right = {weights + layout->input_weights, layout->stride},
                                 .result = layer->gates,
                                 .bias = weights + layout->bias});
    for (int step = 0; step < layer->steps; step++) {
        LstmStep cells = step_of(layer, step, batch);
        if (step > 0) {
            // gates [batch, 4 width] += the previous hidden [batch, width] x U
            kernels->multiply(&(Product){
                .rows = batch,
                .columns = gate_columns(layout->width),
                .depth = layout->width,
                .left = matrix_operand(matrix_from_row(layer->hidden, (step - 1) * batch)),
                .right = {weights + layout->recurrent_weights, layout->stride},
                .result = cells.gates,
                .addend = matrix_operand(cells.gates)});
        }
        kernels->lstm_forward(&cells, matrix_from_row(layer->hidden, step * batch));
    }
}

// The transpose of `rows` rows of weights, valid until the next call.
static Operand transpose_weights(LstmLayer *layer, const float *weights, int rows) {
    const LstmLayout *layout = &layer->layout;
    int columns = gate_columns(layout->width);
    if (!layer->transposed.values) {
        int widest = layout->inputs > layout->width ? layout->inputs : layout->width;
        layer->transposed = lstm_matrix(columns, widest);
    }
    // The weights of the other matrix may be left where this one has its padding.
    size_t padding = sizeof(float) * (kernel_padded(rows) - rows);
    for (int row = 0; padding > 0 && row < columns; row++) {
        memset(matrix_from_row(layer->transposed, row).values + rows, 0, padding);
    }
    kernels_get()->transpose(layer->transposed, (Operand){weights, layout->stride}, rows, columns);
    return matrix_operand(layer->transposed);
}

// Turns `gates` into their gradient, from the last step to the first.
static void backward_through_time(LstmLayer *layer, const float *weights, int batch,
                                  Matrix hidden_gradient) {
    const Kernels *kernels = kernels_get();
    const LstmLayout *layout = &layer->layout;
    Operand recurrent =
        transpose_weights(layer, weights + layout->recurrent_weights, layout->width);
    memset(layer->cell_gradient.values, 0, sizeof(float) * batch * layer->cell_gradient.stride);
    for (int step = layer->steps - 1; step >= 0; step--) {
        LstmStep cells = step_of(layer, step, batch);
        kernels->lstm_backward(&cells,
                               matrix_operand(matrix_from_row(hidden_gradient, step * batch)),
                               layer->cell_gradient);
        if (step > 0) {
            Matrix previous = matrix_from_row(hidden_gradient, (step - 1) * batch);
            kernels->multiply(&(Product){.rows = batch,
                                         .columns = layout->width,
                                         .depth = gate_columns(layout->width),
                                         .left = matrix_operand(cells.gates),
                                         .right = recurrent,
                                         .result = previous,
                                         .addend = matrix_operand(previous)});
        }
    }
}

void lstm_backward(LstmLayer *layer, const float *weights, Operand input, int batch,
                   LstmGradients gradients) {
    const Kernels *kernels = kernels_get();
    const LstmLayout *layout = &layer->layout;
    int rows = layer->steps * batch;
    int columns = gate_columns(layout->width);
    backward_through_time(layer, weights, batch, gradients.hidden);
    Operand gates = matrix_operand(layer->gates);

    kernels->multiply(
        &(Product){.rows = layout->inputs,
                   .columns = columns,
                   .depth = rows,
                   .left = input,
                   .transpose_left = true,
                   .right = gates,
                   .result = {gradients.weights + layout->input_weights, layout->stride}});
    // Each step's hidden state met the gates of the step after it.
    kernels->multiply(
        &(Product){.rows = layout->width,
                   .columns = columns,
                   .depth = rows - batch,
                   .left = matrix_operand(layer->hidden),
                   .transpose_left = true,
                   .right = matrix_operand(matrix_from_row(layer->gates, batch)),
                   .result = {gradients.weights + layout->recurrent_weights, layout->stride}});
    memset(gradients.weights + layout->bias, 0, sizeof(float) * columns);
    kernels->sum_rows(gradients.weights + layout->bias, gates, rows, columns);

    if (gradients.input.values) {
        kernels->multiply(&(Product){
            .rows = rows,
            .columns = layout->inputs,
            .depth = columns,
            .left = gates,
            .right = transpose_weights(layer, weights + layout->input_weights, layout->inputs),
            .result = gradients.input});
    }
}
