// Kernels that combine the rows of a matrix.
#include "model/kernels/vector/set.h"

// Sums this many vectors of a row at once, to hide the latency of each addition.
enum { GROUP = 4 };

void IN_SET(transpose)(Matrix result, Operand source, int rows, int columns) {
    enum { BAND = 16 }; // rows that fill a cache line of the result
    for (int first = 0; first < rows; first += BAND) {
        int end = first + BAND < rows ? first + BAND : rows;
        for (int column = 0; column < columns; column++) {
            float *target = matrix_from_row(result, column).values;
            for (int row = first; row < end; row++) {
                target[row] = source.values[(ptrdiff_t)row * source.stride + column];
            }
        }
    }
}

INLINE void aggregate_strip(Matrix result, Sparse sparse, Operand source, int column, int vectors) {
    int entry = sparse.starts[0];
    for (int row = 0; row < sparse.rows; row++) {
        Vector sums[GROUP] = {{0}};
        for (int end = sparse.starts[row + 1]; entry < end; entry++) {
            UNROLL for (int v = 0; v < vectors; v++) {
                sums[v] += sparse.weights[entry] *
                           operand_load(source, sparse.sources[entry], column + v * LANES);
            }
        }
        UNROLL for (int v = 0; v < vectors; v++) {
            matrix_store(result, row, column + v * LANES, sums[v]);
        }
    }
}

void IN_SET(aggregate)(Matrix result, const Sparse *sparse, Operand source, int columns) {
    int end = kernel_padded(columns);
    int column = 0;
    for (; column + GROUP * LANES <= end; column += GROUP * LANES) {
        aggregate_strip(result, *sparse, source, column, GROUP);
    }
    if (column + 2 * LANES <= end) {
        aggregate_strip(result, *sparse, source, column, 2);
        column += 2 * LANES;
    }
    if (column < end) {
        aggregate_strip(result, *sparse, source, column, 1);
    }
}

INLINE Vector sum_column(Operand source, int rows, int column) {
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

void IN_SET(repeat_row)(Matrix result, const float *values, int rows, int columns) {
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < kernel_padded(columns); column += LANES) {
            matrix_store(result, row, column, vector_load(values + column));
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
