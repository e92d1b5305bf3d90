// The gates of an LSTM cell.
#include "model/kernels/vector/set.h"

enum { INPUT, FORGET, CANDIDATE, OUTPUT };

INLINE Vector sigmoid(Vector x) {
    return 1 / (1 + vector_exp(-x));
}

INLINE Vector vector_tanh(Vector x) {
    return 2 * sigmoid(2 * x) - 1;
}

INLINE Vector previous_cell(const LstmStep *step, int row, int unit) {
    return step->previous_cell.values ? operand_load(step->previous_cell, row, unit) : (Vector){0};
}

void IN_SET(lstm_forward)(const LstmStep *step, Matrix hidden) {
    const LstmStep own = *step; // so that stores cannot be taken to change it
    int width = kernel_padded(own.width);
    // In three short loops, whose rounds the processor can overlap, where one long one stalls.
    for (int row = 0; row < own.rows; row++) {
        for (int column = 0; column < LSTM_GATES * width; column += LANES) {
            Vector gate = matrix_load(own.gates, row, column);
            bool candidate = column >= CANDIDATE * width && column < OUTPUT * width;
            matrix_store(own.gates, row, column, candidate ? vector_tanh(gate) : sigmoid(gate));
        }
        for (int unit = 0; unit < width; unit += LANES) {
            Vector kept =
                matrix_load(own.gates, row, FORGET * width + unit) * previous_cell(&own, row, unit);
            Vector added = matrix_load(own.gates, row, INPUT * width + unit) *
                           matrix_load(own.gates, row, CANDIDATE * width + unit);
            matrix_store(own.cell, row, unit, kept + added);
        }
    }
    for (int row = 0; row < own.rows; row++) {
        for (int unit = 0; unit < width; unit += LANES) {
            matrix_store(hidden, row, unit,
                         matrix_load(own.gates, row, OUTPUT * width + unit) *
                             vector_tanh(matrix_load(own.cell, row, unit)));
        }
    }
}

void IN_SET(lstm_backward)(const LstmStep *step, Operand hidden_gradient, Matrix cell_gradient) {
    const LstmStep own = *step;
    int width = kernel_padded(own.width);
    for (int row = 0; row < own.rows; row++) {
        for (int unit = 0; unit < width; unit += LANES) {
            Vector input = matrix_load(own.gates, row, INPUT * width + unit);
            Vector forget = matrix_load(own.gates, row, FORGET * width + unit);
            Vector candidate = matrix_load(own.gates, row, CANDIDATE * width + unit);
            Vector output = matrix_load(own.gates, row, OUTPUT * width + unit);
            Vector cell_tanh = vector_tanh(matrix_load(own.cell, row, unit));
            Vector of_hidden = operand_load(hidden_gradient, row, unit);
            Vector of_cell = matrix_load(cell_gradient, row, unit) +
                             of_hidden * output * (1 - cell_tanh * cell_tanh);
            matrix_store(own.gates, row, INPUT * width + unit,
                         of_cell * candidate * input * (1 - input));
            matrix_store(own.gates, row, FORGET * width + unit,
                         of_cell * previous_cell(&own, row, unit) * forget * (1 - forget));
            matrix_store(own.gates, row, CANDIDATE * width + unit,
                         of_cell * input * (1 - candidate * candidate));
            matrix_store(own.gates, row, OUTPUT * width + unit,
                         of_hidden * cell_tanh * output * (1 - output));
            matrix_store(cell_gradient, row, unit, of_cell * forget);
        }
    }
}
