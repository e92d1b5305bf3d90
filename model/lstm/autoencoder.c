#include "model/lstm/autoencoder.h"

#include "model/lstm/layer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LAYERS = 2 * AUTOENCODER_MAX_DEPTH, FORGET_GATE = 1 };

typedef struct {
    LstmLayout layers[MAX_LAYERS];
    int layer_count;
    int output_weights, output_bias, output_stride;
    int size;
} AutoencoderLayout;

struct Autoencoder {
    AutoencoderShape shape;
    AutoencoderLayout layout;
    LstmLayer layers[MAX_LAYERS];
    Matrix hidden_gradients[MAX_LAYERS];
    Matrix input, bridge, output, transposed_output_weights;
};

static AutoencoderLayout layout_of(const AutoencoderShape *shape) {
    AutoencoderLayout layout = {.layer_count = 2 * shape->depth};
    int inputs = shape->features;
    for (int i = 0; i < layout.layer_count; i++) {
        int width = shape->widths[i < shape->depth ? i : layout.layer_count - 1 - i];
        layout.layers[i] = lstm_layout(inputs, width, &layout.size);
        inputs = width;
    }
    layout.output_stride = kernel_stride(shape->features);
    layout.output_weights = layout.size;
    layout.output_bias = layout.output_weights + inputs * layout.output_stride;
    layout.size = layout.output_bias + layout.output_stride;
    return layout;
}

int autoencoder_block_size(const AutoencoderShape *shape) {
    return layout_of(shape).size;
}

static int layer_rows(const LstmLayout *layer) {
    return layer->inputs + layer->width + 1;
}

int autoencoder_parameter_count(const AutoencoderShape *shape) {
    AutoencoderLayout layout = layout_of(shape);
    int count = (shape->widths[0] + 1) * shape->features;
    for (int i = 0; i < layout.layer_count; i++) {
        count += layer_rows(&layout.layers[i]) * LSTM_GATES * layout.layers[i].width;
    }
    return count;
}

// Counting the rows of input weights, recurrent weights and bias as one matrix.
static int gate_position(const LstmLayout *layer, int row, int column) {
    return layer->input_weights + row * layer->stride +
           column / layer->width * kernel_padded(layer->width) + column % layer->width;
}

int *autoencoder_positions(const AutoencoderShape *shape) {
    AutoencoderLayout layout = layout_of(shape);
    int *positions = memory_new(autoencoder_parameter_count(shape), sizeof *positions);
    int *next = positions;
    for (int i = 0; i < layout.layer_count; i++) {
        const LstmLayout *layer = &layout.layers[i];
        for (int row = 0; row < layer_rows(layer); row++) {
            for (int column = 0; column < LSTM_GATES * layer->width; column++) {
                *next++ = gate_position(layer, row, column);
            }
        }
    }
    for (int row = 0; row <= shape->widths[0]; row++) {
        for (int feature = 0; feature < shape->features; feature++) {
            *next++ = layout.output_weights + row * layout.output_stride + feature;
        }
    }
    return positions;
}

static float glorot(Rng *rng, int fan_in, int fan_out) {
    return (float)((2 * rng_uniform(rng) - 1) * sqrt(6.0 / (fan_in + fan_out)));
}

void autoencoder_initialize(const AutoencoderShape *shape, float *weights, Rng *rng) {
    AutoencoderLayout layout = layout_of(shape);
    for (int i = 0; i < layout.layer_count; i++) {
        const LstmLayout *layer = &layout.layers[i];
        int columns = LSTM_GATES * layer->width;
        int bias_row = layer_rows(layer) - 1;
        for (int row = 0; row < bias_row; row++) {
            int fan_in = row < layer->inputs ? layer->inputs : layer->width;
            for (int column = 0; column < columns; column++) {
                weights[gate_position(layer, row, column)] = glorot(rng, fan_in, columns);
            }
        }
        // A new cell remembers, so that gradients reach the first steps.
        for (int unit = 0; unit < layer->width; unit++) {
            weights[gate_position(layer, bias_row, FORGET_GATE * layer->width + unit)] = 1;
        }
    }
    for (int row = 0; row < shape->widths[0]; row++) {
        for (int feature = 0; feature < shape->features; feature++) {
            weights[layout.output_weights + row * layout.output_stride + feature] =
                glorot(rng, shape->widths[0], shape->features);
        }
    }
}

Autoencoder *autoencoder_create(const AutoencoderShape *shape, int max_batch) {
    Autoencoder *network = memory_new(1, sizeof *network);
    network->shape = *shape;
    network->layout = layout_of(shape);
    int rows = shape->window * max_batch;
    for (int i = 0; i < network->layout.layer_count; i++) {
        network->layers[i] = lstm_create(network->layout.layers[i], shape->window, max_batch);
        network->hidden_gradients[i] = lstm_matrix(rows, network->layout.layers[i].width);
    }
    network->input = lstm_matrix(rows, shape->features);
    network->output = lstm_matrix(rows, shape->features);
    network->bridge = lstm_matrix(rows, shape->widths[shape->depth - 1]);
    network->transposed_output_weights = lstm_matrix(shape->features, shape->widths[0]);
    return network;
}

void autoencoder_destroy(Autoencoder *network) {
    for (int i = 0; i < network->layout.layer_count; i++) {
        lstm_destroy(&network->layers[i]);
        free(network->hidden_gradients[i].values);
    }
    free(network->input.values);
    free(network->output.values);
    free(network->bridge.values);
    free(network->transposed_output_weights.values);
    free(network);
}

Matrix autoencoder_input(const Autoencoder *network) {
    return network->input;
}

// One past the last layer is the output.
static Operand input_of(const Autoencoder *network, int layer) {
    if (layer == 0) {
        return matrix_operand(network->input);
    }
    return matrix_operand(layer == network->shape.depth ? network->bridge
                                                        : network->layers[layer - 1].hidden);
}

static void bridge_forward(Autoencoder *network, int batch) {
    int window = network->shape.window;
    Matrix encoded = network->layers[network->shape.depth - 1].hidden;
    for (int step = 0; step < window; step++) {
        memcpy(matrix_from_row(network->bridge, step * batch).values,
               matrix_from_row(encoded, (window - 1) * batch).values,
               sizeof(float) * batch * encoded.stride);
    }
}

// Every step of the decoder read the encoder's last one, and none read the others.
static void bridge_backward(Matrix gradient, int window, int batch) {
    float *last = matrix_from_row(gradient, (window - 1) * batch).values;
    for (int step = 0; step < window - 1; step++) {
        kernels_get()->add(last, matrix_from_row(gradient, step * batch).values,
                           batch * gradient.stride);
    }
    memset(gradient.values, 0, sizeof(float) * (window - 1) * batch * gradient.stride);
}

Matrix autoencoder_forward(Autoencoder *network, const float *weights, int batch) {
    const AutoencoderLayout *layout = &network->layout;
    for (int i = 0; i < layout->layer_count; i++) {
        if (i == network->shape.depth) {
            bridge_forward(network, batch);
        }
        lstm_forward(&network->layers[i], weights, input_of(network, i), batch);
    }
    kernels_get()->multiply(
        &(Product){.rows = network->shape.window * batch,
                   .columns = network->shape.features,
                   .depth = network->shape.widths[0],
                   .left = input_of(network, layout->layer_count),
                   .right = {weights + layout->output_weights, layout->output_stride},
                   .result = network->output,
                   .bias = weights + layout->output_bias});
    return network->output;
}

static void output_backward(Autoencoder *network, const float *weights, int rows, float *gradient) {
    const Kernels *kernels = kernels_get();
    const AutoencoderLayout *layout = &network->layout;
    int features = network->shape.features;
    int width = network->shape.widths[0];
    Operand output = matrix_operand(network->output);
    kernels->multiply(
        &(Product){.rows = width,
                   .columns = features,
                   .depth = rows,
                   .left = input_of(network, layout->layer_count),
                   .transpose_left = true,
                   .right = output,
                   .result = {gradient + layout->output_weights, layout->output_stride}});
    memset(gradient + layout->output_bias, 0, sizeof(float) * layout->output_stride);
    kernels->sum_rows(gradient + layout->output_bias, output, rows, features);

    kernels->transpose(network->transposed_output_weights,
                       (Operand){weights + layout->output_weights, layout->output_stride}, width,
                       features);
    kernels->multiply(&(Product){.rows = rows,
                                 .columns = width,
                                 .depth = features,
                                 .left = output,
                                 .right = matrix_operand(network->transposed_output_weights),
                                 .result = network->hidden_gradients[layout->layer_count - 1]});
}

void autoencoder_backward(Autoencoder *network, const float *weights, int batch, float *gradient) {
    output_backward(network, weights, network->shape.window * batch, gradient);
    for (int i = network->layout.layer_count - 1; i >= 0; i--) {
        LstmGradients gradients = {.weights = gradient, .hidden = network->hidden_gradients[i]};
        if (i > 0) {
            gradients.input = network->hidden_gradients[i - 1];
        }
        lstm_backward(&network->layers[i], weights, input_of(network, i), batch, gradients);
        if (i == network->shape.depth) {
            bridge_backward(network->hidden_gradients[i - 1], network->shape.window, batch);
        }
    }
}
