// Rounds factors to pairs of bfloat16, for the product that vector/multiply.c makes of them.
// Only the build of this file that has those instructions holds anything.
#include "model/kernels/vector/set.h"

#ifdef BFLOAT16_FACTORS

#include <immintrin.h>

// The 32 values of both vectors in order, each rounded to the nearest.
INLINE __m512i round_both(Vector first, Vector second) {
    return (__m512i)_mm512_cvtne2ps_pbh(second, first);
}

#define PICK_PARTNERS(lane) ((lane) | ((lane) + LANES) << 16)

INLINE Vector pair_up(Vector first, Vector second) {
    IntVector order = {EACH_LANE(PICK_PARTNERS)};
    return (Vector)_mm512_permutexvar_epi16((__m512i)order, round_both(first, second));
}

static void pair_rows(Matrix result, Operand source, int rows, int columns) {
    for (int pair = 0; pair < rows / 2; pair++) {
        for (int column = 0; column < columns; column += LANES) {
            matrix_store(result, pair, column,
                         pair_up(operand_load(source, 2 * pair, column),
                                 operand_load(source, 2 * pair + 1, column)));
        }
    }
    for (int column = 0; rows % 2 != 0 && column < columns; column += LANES) {
        matrix_store(result, rows / 2, column,
                     pair_up(operand_load(source, rows - 1, column), vector_fill(0)));
    }
}

static void pair_columns(Matrix result, Operand source, int rows, int columns) {
    for (int row = 0; row < rows; row++) {
        int column = 0;
        for (; column + LANES < columns; column += 2 * LANES) {
            matrix_store(result, row, column / 2,
                         (Vector)round_both(operand_load(source, row, column),
                                            operand_load(source, row, column + LANES)));
        }
        if (column < columns) {
            matrix_store(result, row, column / 2,
                         (Vector)round_both(operand_load(source, row, column), vector_fill(0)));
        }
    }
}

const Bfloat16Kernels bfloat16_kernels = {pair_rows, pair_columns, IN_SET(multiply)};

#endif
