// Kernels that turn rows into lanes, a square of LANES vectors at a time.
#include "model/kernels/vector/set.h"

// Even and odd lanes within each group of four, and then even and odd groups. Moving single lanes
// between groups costs x86 processors several times as much.
#define PICK_EVEN_IN_FOUR(lane) ((lane) / 4 * 4 + (lane) % 2 * 2 + (lane) % 4 / 2 * LANES)
#define PICK_ODD_IN_FOUR(lane) (PICK_EVEN_IN_FOUR(lane) + 1)
#define PICK_EVEN_FOUR(lane) ((lane) / 4 * 8 + (lane) % 4)
#define PICK_ODD_FOUR(lane) (PICK_EVEN_FOUR(lane) + 4)

// Lane i of the result is the sum of the lanes of vectors[i], which are overwritten.
INLINE Vector sum_each(Vector vectors[LANES]) {
    UNROLL for (int level = 1; level <= LANE_BITS; level++) {
        int count = LANES >> level;
        UNROLL for (int i = 0; i < count; i++) {
            Vector a = vectors[2 * i];
            Vector b = vectors[2 * i + 1];
            vectors[i] = level <= 2
                             ? SHUFFLE(a, b, PICK_EVEN_IN_FOUR) + SHUFFLE(a, b, PICK_ODD_IN_FOUR)
                             : SHUFFLE(a, b, PICK_EVEN_FOUR) + SHUFFLE(a, b, PICK_ODD_FOUR);
        }
    }
    return vectors[0];
}

void IN_SET(dot_rows)(Matrix result, Operand left, Operand right, const float *biases, int rows,
                      int columns, int depth) {
    for (int column = 0; column < kernel_padded(columns); column += LANES) {
        for (int row = 0; row < rows; row++) {
            Vector sums[LANES];
            UNROLL for (int lane = 0; lane < LANES; lane++) {
                sums[lane] = vector_fill(0);
            }
            for (int k = 0; k < depth; k += LANES) {
                Vector factor = operand_load(left, row, k);
                UNROLL for (int lane = 0; lane < LANES; lane++) {
                    sums[lane] += factor * operand_load(right, column + lane, k);
                }
            }
            matrix_store(result, row, column, sum_each(sums) + biases[row]);
        }
    }
}

// Each perfect shuffle moves one bit from the number of the vector to that of the lane.
INLINE void transpose_square(Matrix result, Operand source, int row, int column) {
    Vector vectors[LANES];
    UNROLL for (int i = 0; i < LANES; i++) {
        vectors[i] = operand_load(source, row + i, column);
    }
    UNROLL for (int level = 0; level < LANE_BITS; level++) {
        Vector shuffled[LANES];
        UNROLL for (int i = 0; i < LANES / 2; i++) {
            shuffled[2 * i] = vector_zip_low(vectors[i], vectors[i + LANES / 2]);
            shuffled[2 * i + 1] = vector_zip_high(vectors[i], vectors[i + LANES / 2]);
        }
        UNROLL for (int i = 0; i < LANES; i++) {
            vectors[i] = shuffled[i];
        }
    }
    UNROLL for (int i = 0; i < LANES; i++) {
        matrix_store(result, column + i, row, vectors[i]);
    }
}

// The last square each way is moved back to fit, and overlaps the one before.
INLINE int fitted(int start, int count) {
    return start + LANES <= count ? start : count - LANES;
}

void IN_SET(transpose)(Matrix result, Operand source, int rows, int columns) {
    if (rows >= LANES && columns >= LANES) {
        for (int row = 0; row < rows; row += LANES) {
            for (int column = 0; column < columns; column += LANES) {
                transpose_square(result, source, fitted(row, rows), fitted(column, columns));
            }
        }
        return;
    }
    for (int row = 0; row < rows; row++) {
        for (int column = 0; column < columns; column++) {
            matrix_from_row(result, column).values[row] =
                source.values[(ptrdiff_t)row * source.stride + column];
        }
    }
}
