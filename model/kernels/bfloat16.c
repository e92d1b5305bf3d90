// Rounds factors to pairs of bfloat16, for the product that vector/multiply.c makes of them.
// Only the build of this file that has those instructions holds anything.
#include "model/kernels/vector/set.h"

#ifdef BFLOAT16_FACTORS

#include <immintrin.h>

// The 32 values of both vectors in order, each rounded to the nearest.
INLINE __m512i round_both(Vector first, Vector second) {
    return (__m512i)_mm512_cvtne2ps_pbh(second, first);
}

#define PICK_HALVES(lane) ((lane) | ((lane) + LANES) << 16)
#define PICK_FIRSTS(lane) ((lane) | ((lane) + 2 * LANES) << 16)
#define PICK_SECONDS(lane) (((lane) + LANES) | ((lane) + 3 * LANES) << 16)

// Stores 32 columns of two rounded rows, or only the first 16, as pairs of rows.
INLINE void store_row_pairs(float *target, __m512i upper, __m512i lower, bool both) {
    IntVector firsts = {EACH_LANE(PICK_FIRSTS)};
    IntVector seconds = {EACH_LANE(PICK_SECONDS)};
    vector_store(target, (Vector)_mm512_permutex2var_epi16(upper, (__m512i)firsts, lower));
    if (both) {
        vector_store(target + LANES,
                     (Vector)_mm512_permutex2var_epi16(upper, (__m512i)seconds, lower));
    }
}

typedef struct {
    Matrix by_columns, by_rows;
    Operand source;
    bool wants_columns, wants_rows;
} Pairing;

// More than 16 columns of two rows, or of the last row alone. `mask` selects the pairs of columns.
INLINE void pair_wide(Pairing to, int row, bool has_lower, int column, __mmask16 mask) {
    __m512i rounded[2] = {_mm512_setzero_si512(), _mm512_setzero_si512()};
    UNROLL for (int r = 0; r <= has_lower; r++) {
        rounded[r] = round_both(operand_load(to.source, row + r, column),
                                operand_load(to.source, row + r, column + LANES));
        if (to.wants_columns) {
            float *target = matrix_from_row(to.by_columns, row + r).values + column / 2;
            _mm512_mask_storeu_epi32(target, mask, rounded[r]);
        }
    }
    if (to.wants_rows) {
        float *target = matrix_from_row(to.by_rows, row / 2).values + column;
        store_row_pairs(target, rounded[0], rounded[1], true);
    }
}

// The last 16 columns or fewer, of which one conversion takes both rows.
INLINE void pair_narrow(Pairing to, int row, bool has_lower, int column, __mmask8 mask) {
    Vector lower = has_lower ? operand_load(to.source, row + 1, column) : vector_fill(0);
    __m512i rounded = round_both(operand_load(to.source, row, column), lower);
    if (to.wants_columns) {
        float *target = matrix_from_row(to.by_columns, row).values + column / 2;
        _mm256_mask_storeu_epi32(target, mask, _mm512_castsi512_si256(rounded));
        if (has_lower) {
            _mm256_mask_storeu_epi32(target + to.by_columns.stride, mask,
                                     _mm512_extracti64x4_epi64(rounded, 1));
        }
    }
    if (to.wants_rows) {
        IntVector order = {EACH_LANE(PICK_HALVES)};
        matrix_store(to.by_rows, row / 2, column,
                     (Vector)_mm512_permutexvar_epi16((__m512i)order, rounded));
    }
}

INLINE void pair_two_rows(Pairing to, int row, bool has_lower, int columns) {
    int whole = columns / (2 * LANES) * (2 * LANES);
    for (int column = 0; column < whole; column += 2 * LANES) {
        pair_wide(to, row, has_lower, column, 0xffff);
    }
    unsigned mask = (1U << kernel_pairs(columns - whole)) - 1;
    if (columns - whole > LANES) {
        pair_wide(to, row, has_lower, whole, (__mmask16)mask);
    } else if (columns > whole) {
        pair_narrow(to, row, has_lower, whole, (__mmask8)mask);
    }
}

INLINE void pair_all(Pairing to, int rows, int columns) {
    for (int row = 0; row + 1 < rows; row += 2) {
        pair_two_rows(to, row, true, columns);
    }
    if (rows % 2 != 0) {
        pair_two_rows(to, rows - 1, false, columns);
    }
}

static void pair(Matrix by_columns, Matrix by_rows, Operand source, int rows, int columns) {
    if (!by_rows.values) {
        pair_all((Pairing){by_columns, by_rows, source, true, false}, rows, columns);
    } else if (!by_columns.values) {
        pair_all((Pairing){by_columns, by_rows, source, false, true}, rows, columns);
    } else {
        pair_all((Pairing){by_columns, by_rows, source, true, true}, rows, columns);
    }
}

INLINE void regroup_two_rows(Matrix by_rows, Operand by_columns, int row, bool has_lower,
                             int columns) {
    for (int column = 0; column < columns; column += 2 * LANES) {
        Vector lower = has_lower ? operand_load(by_columns, row + 1, column / 2) : vector_fill(0);
        store_row_pairs(matrix_from_row(by_rows, row / 2).values + column,
                        (__m512i)operand_load(by_columns, row, column / 2), (__m512i)lower,
                        column + LANES < columns);
    }
}

static void regroup(Matrix by_rows, Operand by_columns, int rows, int columns) {
    for (int row = 0; row + 1 < rows; row += 2) {
        regroup_two_rows(by_rows, by_columns, row, true, columns);
    }
    if (rows % 2 != 0) {
        regroup_two_rows(by_rows, by_columns, rows - 1, false, columns);
    }
}

const Bfloat16Kernels bfloat16_kernels = {pair, regroup, IN_SET(multiply)};

#endif
