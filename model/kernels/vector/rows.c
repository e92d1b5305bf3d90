// Kernels that combine the rows of a matrix.
#include "model/kernels/vector/set.h"

#define PICK_SAME(lane) (lane)

void IN_SET(pad_rows)(Matrix result, const float *source, int rows, int columns) {
    int padded = kernel_padded(columns);
    int row = 0;
    // Whole vectors reach into the next rows, so the last few are copied exactly.
    for (; (ptrdiff_t)(rows - row) * columns >= padded; row++, source += columns) {
        int column = 0;
        for (; column + LANES <= columns; column += LANES) {
            matrix_store(result, row, column, vector_load(source + column));
        }
        for (; column < padded; column += LANES) {
            IntVector inside = (IntVector){EACH_LANE(PICK_SAME)} < columns - column;
            matrix_store(result, row, column, vector_where(inside, vector_load(source + column)));
        }
    }
    for (; row < rows; row++, source += columns) {
        float *target = matrix_from_row(result, row).values;
        memcpy(target, source, columns * sizeof *source);
        memset(target + columns, 0, (padded - columns) * sizeof *source);
    }
}

INLINE Vector sum_column(Operand source, int rows, int column) {
    enum { GROUP = 4 }; // sums kept apart, to hide the latency of each addition
    Vector sums[GROUP] = {{0}};
    int row = 0;
    for (; row + GROUP <= rows; row += GROUP) {
        UNROLL for (int r = 0; r < GROUP; r++) {
            sums[r] += operand_load(source, row + r, column);
        }
    }
    for (; row < rows; row++) {
        sums[0] += operand_load(source, row, column);
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

void IN_SET(sum_rows)(float *sums, Operand source, int rows, int columns) {
    for (int column = 0; column < kernel_padded(columns); column += LANES) {
        vector_store(sums + column, vector_load(sums + column) + sum_column(source, rows, column));
    }
}

void IN_SET(scatter_rows)(Matrix sums, const int *targets, Operand source, int rows, int columns) {
    int padded = kernel_padded(columns);
    for (int row = 0; row < rows; row++) {
        int target = targets[row];
        for (int column = 0; target >= 0 && column < padded; column += LANES) {
            matrix_store(sums, target, column,
                         matrix_load(sums, target, column) + operand_load(source, row, column));
        }
    }
}

static void pool_max(const Pooled *pooled, Operand source, int rows, int column) {
    Vector max = operand_load(source, 0, column);
    IntVector max_row = {0};
    for (int row = 1; row < rows; row++) {
        Vector value = operand_load(source, row, column);
        IntVector wins = value > max;
        max = vector_max(value, max);
        max_row = (wins & row) | (~wins & max_row);
    }
    vector_store(pooled->max + column, max);
    memcpy(pooled->max_row + column, &max_row, sizeof max_row);
}

void IN_SET(pool)(const Pooled *pooled, Operand source, int rows, int columns) {
    float share = 1.0F / (float)rows;
    for (int column = 0; column < kernel_padded(columns); column += LANES) {
        if (pooled->mean) {
            vector_store(pooled->mean + column, share * sum_column(source, rows, column));
        }
        if (pooled->max) {
            pool_max(pooled, source, rows, column);
        }
    }
}

void IN_SET(unpool)(Matrix result, const Pooled *gradient, int rows, int columns) {
    float share = 1.0F / (float)rows;
    for (int column = 0; column < kernel_padded(columns); column += LANES) {
        Vector mean = {0};
        Vector max = {0};
        IntVector max_row = {0};
        if (gradient->mean) {
            mean = share * vector_load(gradient->mean + column);
        }
        if (gradient->max) {
            max = vector_load(gradient->max + column);
            max_row = vector_load_ints(gradient->max_row + column);
        }
        for (int row = 0; row < rows; row++) {
            matrix_store(result, row, column, mean + vector_where(max_row == row, max));
        }
    }
}
