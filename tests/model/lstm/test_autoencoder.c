#include "model/lstm/autoencoder.h"
#include "model/lstm/layer.h"
#include "tests/support/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_STEPS = 6, MAX_WIDTH = 20, BATCH = 3 };

typedef double Sequence[MAX_STEPS][MAX_WIDTH];

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

// The textbook layer in double precision, in place. Returns the parameters after its own.
static const double *reference_layer(const double *parameters, Sequence values, int steps,
                                     int inputs, int width) {
    double hidden[MAX_WIDTH] = {0};
    double cell[MAX_WIDTH] = {0};
    int columns = 4 * width;
    for (int step = 0; step < steps; step++) {
        double gates[4 * MAX_WIDTH] = {0};
        for (int column = 0; column < columns; column++) {
            gates[column] = parameters[(inputs + width) * columns + column];
            for (int row = 0; row < inputs + width; row++) {
                double value = row < inputs ? values[step][row] : hidden[row - inputs];
                gates[column] += value * parameters[row * columns + column];
            }
        }
        for (int i = 0; i < width; i++) {
            cell[i] = sigmoid(gates[width + i]) * cell[i] +
                      sigmoid(gates[i]) * tanh(gates[2 * width + i]);
            values[step][i] = hidden[i] = sigmoid(gates[3 * width + i]) * tanh(cell[i]);
        }
    }
    return parameters + (inputs + width + 1) * columns;
}

// Half the squared error of reconstructing one window.
static double reference_window(const AutoencoderShape *shape, const double *parameters,
                               Matrix input, int window) {
    Sequence values = {0};
    for (int step = 0; step < shape->window; step++) {
        for (int i = 0; i < shape->features; i++) {
            values[step][i] = matrix_from_row(input, step * BATCH + window).values[i];
        }
    }
    int inputs = shape->features;
    for (int layer = 0; layer < 2 * shape->depth; layer++) {
        for (int step = 0; layer == shape->depth && step < shape->window - 1; step++) {
            memcpy(values[step], values[shape->window - 1], sizeof values[step]);
        }
        int width = shape->widths[layer < shape->depth ? layer : 2 * shape->depth - 1 - layer];
        parameters = reference_layer(parameters, values, shape->window, inputs, width);
        inputs = width;
    }
    double loss = 0;
    for (int at = 0; at < shape->window * shape->features; at++) {
        int step = at / shape->features;
        int i = at % shape->features;
        double error = parameters[inputs * shape->features + i] -
                       matrix_from_row(input, step * BATCH + window).values[i];
        for (int row = 0; row < inputs; row++) {
            error += values[step][row] * parameters[row * shape->features + i];
        }
        loss += error * error / 2;
    }
    return loss;
}

static double reference_loss(const AutoencoderShape *shape, const double *parameters,
                             Matrix input) {
    double loss = 0;
    for (int window = 0; window < BATCH; window++) {
        loss += reference_window(shape, parameters, input, window);
    }
    return loss;
}

static double run_network(Autoencoder *network, const AutoencoderShape *shape, const float *weights,
                          float *gradient) {
    Matrix output = autoencoder_forward(network, weights, BATCH);
    double loss = 0;
    for (int row = 0; row < shape->window * BATCH; row++) {
        for (int i = 0; i < shape->features; i++) {
            float *value = &matrix_from_row(output, row).values[i];
            *value -= matrix_from_row(autoencoder_input(network), row).values[i];
            loss += *value * *value / 2;
        }
    }
    autoencoder_backward(network, weights, BATCH, gradient);
    return loss;
}

static void check_gradient(AutoencoderShape shape, int stride) {
    Rng rng = rng_make(1, 0);
    int count = autoencoder_parameter_count(&shape);
    int size = autoencoder_block_size(&shape);
    int *positions = autoencoder_positions(&shape);
    double *parameters = memory_new(count, sizeof *parameters);
    float *weights = memory_new_aligned(size, sizeof *weights);
    float *gradient = memory_new_aligned(size, sizeof *gradient);
    for (int i = 0; i < count; i++) {
        parameters[i] = weights[positions[i]] = (float)(0.7 * rng_normal(&rng));
    }
    Autoencoder *network = autoencoder_create(&shape, BATCH + 2);
    Matrix input = autoencoder_input(network);
    for (int at = 0; at < shape.window * BATCH * shape.features; at++) {
        matrix_from_row(input, at / shape.features).values[at % shape.features] =
            (float)rng_normal(&rng);
    }
    // The second pass shows that the first leaves nothing behind.
    run_network(network, &shape, weights, gradient);
    assert_close(run_network(network, &shape, weights, gradient),
                 reference_loss(&shape, parameters, input), 1e-3);

    const double step = 1e-5;
    for (int i = 0; i < count; i += stride) {
        parameters[i] += step;
        double above = reference_loss(&shape, parameters, input);
        parameters[i] -= 2 * step;
        double slope = (above - reference_loss(&shape, parameters, input)) / (2 * step);
        parameters[i] += step;
        assert_close(gradient[positions[i]], slope, 5e-5 + 1e-3 * fabs(slope));
    }
    for (int i = 0; i < count; i++) {
        gradient[positions[i]] = 0;
    }
    for (int i = 0; i < size; i++) {
        assert_true(gradient[i] == 0); // of the padding
    }
    autoencoder_destroy(network);
    free(positions);
    free(parameters);
    free(weights);
    free(gradient);
}

TEST(gradients_through_time_match_finite_differences) {
    check_gradient((AutoencoderShape){.features = 2, .window = 2, .depth = 1, .widths = {3}}, 1);
    check_gradient((AutoencoderShape){.features = 5, .window = 4, .depth = 3, .widths = {6, 4, 2}},
                   1);
    check_gradient((AutoencoderShape){.features = 19, .window = 6, .depth = 2, .widths = {17, 3}},
                   13);
}

TEST(the_papers_network_has_67013_parameters) {
    AutoencoderShape shape = {.features = 5, .window = 4, .depth = 3, .widths = {64, 32, 16}};
    assert_int_equal(autoencoder_parameter_count(&shape), 67013);
}

enum { ROWS = 3, WIDTH = 32, GATES = 0, PREVIOUS = 4, CELL, HIDDEN, OF_HIDDEN, OF_CELL, PARTS };

static Matrix run_gates(const Kernels *kernels) {
    Matrix all = lstm_matrix(ROWS, PARTS * WIDTH);
    Rng rng = rng_make(2, 0);
    for (int i = 0; i < ROWS * all.stride; i++) {
        all.values[i] =
            (float)(rng_normal(&rng) * (i % 29 == 0 && i % all.stride < WIDTH ? 300 : 1));
    }
    Matrix parts[PARTS];
    for (int part = 0; part < PARTS; part++) {
        parts[part] = (Matrix){all.values + part * WIDTH, all.stride};
    }
    LstmStep step = {ROWS, WIDTH, parts[GATES], matrix_operand(parts[PREVIOUS]), parts[CELL]};
    kernels->lstm_forward(&step, parts[HIDDEN]);
    kernels->lstm_backward(&step, matrix_operand(parts[OF_HIDDEN]), parts[OF_CELL]);
    return all;
}

TEST(every_instruction_set_gives_the_same_gates) {
    Matrix expected = run_gates(kernels_get());
    for (int set = 0; kernels_supported(set); set++) {
        Matrix actual = run_gates(kernels_supported(set));
        for (int i = 0; i < ROWS * actual.stride; i++) {
            assert_close(actual.values[i], expected.values[i], 1e-5);
        }
        free(actual.values);
    }
    free(expected.values);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_through_time_match_finite_differences),
        cmocka_unit_test(the_papers_network_has_67013_parameters),
        cmocka_unit_test(every_instruction_set_gives_the_same_gates),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
