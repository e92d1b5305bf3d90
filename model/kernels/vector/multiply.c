// The matrix product. A patch of the result is summed in registers, and finished as it is stored.
// Operands are not packed: a tile's are small enough to be in cache already.
#include "model/kernels/vector/set.h"

enum {
    MAX_HEIGHT = 16,
    MAX_VECTORS = VECTOR_REGISTERS / 8,
    // A block of `left` of this size stays in the second-level cache.
    BLOCK_ROWS = 240,
    BLOCK_DEPTH = 256,
    // Weights with this many rows no longer all stay there, so they are fetched ahead of their use.
    FETCH_ROWS = 128,
    SECOND_LEVEL = 2, // as __builtin_prefetch names it
};

// A strip one vector wide would take a load for every multiply-add, and loads are the scarcer. So
// it loads `left` in pairs of neighbours, which are in one row or, transposed, in two.
typedef enum { ONE_BY_ONE, PAIRS_IN_DEPTH, PAIRS_OF_ROWS } LoadMethod;

// The sums of `height` rows by `vectors` vectors, from (row, column) of the result.
typedef struct {
    int row, column;
    int height, vectors;
    LoadMethod method;
    int fetch; // if not 0, how far to the right of the strip to fetch `right` into cache
} Patch;

typedef Vector Sums[MAX_HEIGHT][MAX_VECTORS];

// Loops over the rows r and the vectors v of a patch.
#define FOR_EACH_SUM(patch)                                                                        \
    UNROLL for (int r = 0; r < (patch).height; r++) UNROLL for (int v = 0; v < (patch).vectors; v++)

// This file is compiled once more as the product of Bfloat16Kernels, where each lane of a factor is
// a pair. Nothing else does arithmetic on the factors.
#ifdef BFLOAT16_FACTORS

#include <immintrin.h>

INLINE Vector multiply_add(Vector sum, Vector left, Vector right) {
    return _mm512_dpbf16_ps(sum, (__m512bh)left, (__m512bh)right);
}

#else

INLINE Vector multiply_add(Vector sum, Vector left, Vector right) {
    return sum + left * right;
}

#endif

INLINE int smaller(int a, int b) {
    return a < b ? a : b;
}

// The first address of each row of the patch. The empty assembly hides that they are evenly
// spaced. The compiler would otherwise prepare every offset before the loops and keep them on the
// stack, and loading them costs more than adding.
INLINE void find_rows(const float *rows[MAX_HEIGHT], const float *values, ptrdiff_t stride,
                      Patch patch) {
    values += patch.row * stride;
    UNROLL for (int r = 0; r < patch.height; r++) {
        __asm__("" : "+r"(values));
        rows[r] = values;
        values += stride;
    }
}

INLINE void accumulate(Sums sums, const Product *product, Patch patch, int start) {
    ptrdiff_t depth_step = product->transpose_left ? product->left.stride : 1;
    const float *left[MAX_HEIGHT];
    find_rows(left, product->left.values, product->transpose_left ? 1 : product->left.stride,
              patch);
    const float *right =
        product->right.values + (ptrdiff_t)start * product->right.stride + patch.column;
    for (ptrdiff_t k = start * depth_step; k < product->depth * depth_step; k += depth_step) {
        Vector across[MAX_VECTORS];
        UNROLL for (int v = 0; v < patch.vectors; v++) {
            across[v] = vector_load(right + v * LANES);
        }
        if (patch.fetch) {
            __builtin_prefetch(right + patch.fetch, 0, SECOND_LEVEL);
        }
        FOR_EACH_SUM(patch) {
            sums[r][v] = multiply_add(sums[r][v], vector_fill_bits(left[r] + k), across[v]);
        }
        right += product->right.stride;
    }
}

// Even and odd steps of the depth are summed apart. Two sums serve a row: the first holds the even
// steps of its even columns and the odd steps of its odd ones, and the second, with its
// neighbouring lanes swapped, holds the rest.
INLINE void accumulate_pairs_in_depth(Sums sums, const Product *product, Patch patch) {
    const float *left[MAX_HEIGHT];
    find_rows(left, product->left.values, product->left.stride, patch);
    const float *right = product->right.values + patch.column;
    ptrdiff_t right_stride = product->right.stride;
    for (ptrdiff_t k = 0; k + 1 < product->depth; k += 2, right += 2 * right_stride) {
        Vector even = vector_load(right);
        Vector odd = vector_load(right + right_stride);
        Vector straight = vector_alternate(even, odd);
        Vector crossed = vector_swap_neighbours(vector_alternate(odd, even));
        UNROLL for (int r = 0; r < patch.height; r++) {
            Vector pair = vector_fill_pair(left[r] + k);
            sums[r][0] = multiply_add(sums[r][0], pair, straight);
            sums[r][1] = multiply_add(sums[r][1], pair, crossed);
        }
    }
    UNROLL for (int r = 0; r < patch.height; r++) {
        sums[r][0] += vector_swap_neighbours(sums[r][1]);
    }
    if (product->depth % 2 != 0) {
        accumulate(sums, product, patch, product->depth - 1);
    }
}

// Two rows share two sums, in alternate lanes.
INLINE void accumulate_pairs_of_rows(Sums sums, const Product *product, Patch patch) {
    const float *left = product->left.values + patch.row;
    for (int k = 0; k < product->depth; k++, left += product->left.stride) {
        Vector straight = operand_load(product->right, k, patch.column);
        Vector crossed = vector_swap_neighbours(straight);
        UNROLL for (int r = 0; r < patch.height; r += 2) {
            Vector pair = vector_fill_pair(left + r);
            sums[r][0] = multiply_add(sums[r][0], pair, straight);
            sums[r + 1][0] = multiply_add(sums[r + 1][0], pair, crossed);
        }
    }
    UNROLL for (int r = 0; r < patch.height; r += 2) {
        Vector straight = sums[r][0];
        Vector crossed = vector_swap_neighbours(sums[r + 1][0]);
        sums[r][0] = vector_alternate(straight, crossed);
        sums[r + 1][0] = vector_alternate(crossed, straight);
    }
}

INLINE void add_terms(Sums sums, const Product *product, Patch patch) {
    if (product->bias) {
        FOR_EACH_SUM(patch) {
            sums[r][v] += vector_load(product->bias + patch.column + v * LANES);
        }
    }
    if (product->addend_rows) {
        FOR_EACH_SUM(patch) {
            sums[r][v] += operand_load(product->addend, product->addend_rows[patch.row + r],
                                       patch.column + v * LANES);
        }
    } else if (product->addend.values) {
        const float *addend[MAX_HEIGHT];
        find_rows(addend, product->addend.values + patch.column, product->addend.stride, patch);
        FOR_EACH_SUM(patch) {
            sums[r][v] += vector_load(addend[r] + v * LANES);
        }
    }
}

INLINE void activate(Sums sums, const Product *product, Patch patch) {
    if (product->relu) {
        FOR_EACH_SUM(patch) {
            sums[r][v] = vector_relu(sums[r][v]);
        }
    }
    if (product->gate.values) {
        const float *gate[MAX_HEIGHT];
        find_rows(gate, product->gate.values + patch.column, product->gate.stride, patch);
        FOR_EACH_SUM(patch) {
            IntVector open = vector_load(gate[r] + v * LANES) > 0;
            sums[r][v] = vector_where(open, sums[r][v] * product->gate_scale);
        }
    }
}

// For the gradient of weights, which the end of the patch adds to.
INLINE void fetch_result(const Product *product, Patch patch) {
    const float *rows[MAX_HEIGHT];
    find_rows(rows, product->result.values + patch.column, product->result.stride, patch);
    FOR_EACH_SUM(patch) {
        __builtin_prefetch(rows[r] + v * LANES, 0, SECOND_LEVEL);
    }
}

INLINE void advance_prefetch(Prefetch *prefetch) {
    enum { LINE_BYTES = 64, LINES = 8 };
    if (!prefetch || prefetch->count == 0) {
        return;
    }
    PrefetchRange *range = &prefetch->ranges[prefetch->count - 1];
    UNROLL for (int line = 0; line < LINES; line++) {
        __builtin_prefetch(range->next + line * LINE_BYTES, 0, SECOND_LEVEL);
    }
    range->next += LINES * LINE_BYTES;
    prefetch->count -= range->next >= range->end;
}

INLINE void multiply_patch(const Product *product, Patch patch) {
    advance_prefetch(product->prefetch);
    Sums sums;
    UNROLL for (int r = 0; r < patch.height; r++) {
        UNROLL for (int v = 0; v < MAX_VECTORS; v++) {
            sums[r][v] = vector_fill(0);
        }
    }
    if (product->transpose_left && product->rows >= FETCH_ROWS && product->depth >= LANES) {
        fetch_result(product, patch);
    }
    if (patch.method == PAIRS_IN_DEPTH) {
        accumulate_pairs_in_depth(sums, product, patch);
    } else if (patch.method == PAIRS_OF_ROWS && patch.height > 1) {
        accumulate_pairs_of_rows(sums, product, patch);
    } else {
        accumulate(sums, product, patch, 0);
    }
    add_terms(sums, product, patch);
    activate(sums, product, patch);
    float *result = matrix_from_row(product->result, patch.row).values + patch.column;
    UNROLL for (int r = 0; r < patch.height; r++, result += product->result.stride) {
        __asm__("" : "+r"(result));
        UNROLL for (int v = 0; v < patch.vectors; v++) {
            vector_store(result + v * LANES, sums[r][v]);
        }
    }
}

// Takes one patch of `height` rows, if that is a remainder below the full height and it fits.
INLINE void multiply_remainder(const Product *product, Patch *patch, int height, int end) {
    if (height < patch->height && patch->row + height <= end) {
        multiply_patch(
            product, (Patch){patch->row, patch->column, height, patch->vectors, patch->method, 0});
        patch->row += height;
    }
}

// Walks down a strip of the result, so that its strip of `right` is reused from cache.
INLINE void multiply_strip(const Product *restrict product, Patch patch, int end) {
    for (; patch.row + patch.height <= end; patch.row += patch.height) {
        multiply_patch(product, patch);
    }
    multiply_remainder(product, &patch, 8, end);
    multiply_remainder(product, &patch, 6, end);
    multiply_remainder(product, &patch, 4, end);
    multiply_remainder(product, &patch, 2, end);
    multiply_remainder(product, &patch, 1, end);
}

static void multiply_narrow(const Product *product, int row, int end, int column, int vectors) {
    if (vectors == 3) {
        multiply_strip(product, (Patch){row, column, 8, 3, ONE_BY_ONE, 0}, end);
    } else if (vectors == 2) {
        multiply_strip(product, (Patch){row, column, 8, 2, ONE_BY_ONE, 0}, end);
    } else if (product->transpose_left) {
        multiply_strip(product, (Patch){row, column, 16, 1, PAIRS_OF_ROWS, 0}, end);
    } else {
        multiply_strip(product, (Patch){row, column, 12, 1, PAIRS_IN_DEPTH, 0}, end);
    }
}

static void multiply_wide(const Product *restrict product, int row, int end, int column) {
    enum { HEIGHT = 6, WIDTH = MAX_VECTORS * LANES, LINE = 16 };
    // The first patches each fetch a cache line's width of the next strip of weights.
    if (!product->transpose_left && product->depth >= FETCH_ROWS &&
        column + WIDTH < product->columns) {
        for (int fetch = WIDTH; fetch < 2 * WIDTH && row + HEIGHT <= end;
             fetch += LINE, row += HEIGHT) {
            multiply_patch(product, (Patch){row, column, HEIGHT, MAX_VECTORS, ONE_BY_ONE, fetch});
        }
    }
    multiply_strip(product, (Patch){row, column, HEIGHT, MAX_VECTORS, ONE_BY_ONE, 0}, end);
}

static void multiply_rows(const Product *product, int row, int end) {
    int remaining = kernel_padded(product->columns) / LANES;
    for (int column = 0; remaining > 0;) {
        // Five vectors are better taken as three and two than as four and one.
        int vectors = remaining == MAX_VECTORS + 1 ? MAX_VECTORS - 1 : remaining;
        vectors = smaller(vectors, MAX_VECTORS);
        // Only vectors as long as the padding can leave a narrow strip.
        if ((int)LANES == (int)KERNEL_PADDING && vectors < MAX_VECTORS) {
            multiply_narrow(product, row, end, column, vectors);
        } else {
            multiply_wide(product, row, end, column);
        }
        column += vectors * LANES;
        remaining -= vectors;
    }
}

// The share of a product from `start` to `end` of its depth. Shares are summed in the result.
static Product share_of_depth(const Product *product, int start, int end) {
    Product share = *product;
    share.depth = end - start;
    share.left.values += (ptrdiff_t)start * (share.transpose_left ? share.left.stride : 1);
    share.right.values += (ptrdiff_t)start * share.right.stride;
    if (start > 0) {
        share.bias = NULL;
        share.addend_rows = NULL;
        share.addend = matrix_operand(share.result);
    }
    share.relu = product->relu && end == product->depth;
    return share;
}

INLINE void multiply_blocks(const Product *product) {
    for (int row = 0; row < product->rows; row += BLOCK_ROWS) {
        multiply_rows(product, row, smaller(row + BLOCK_ROWS, product->rows));
    }
}

void IN_SET(multiply)(const Product *product) {
    enum { MAX_DEPTH = BLOCK_DEPTH * 3 / 2 - 1 };
    // Partial sums would overwrite a gate that is the result itself.
    if (product->depth <= MAX_DEPTH || product->gate.values) {
        multiply_blocks(product);
        return;
    }
    for (int start = 0, end; start < product->depth; start = end) {
        end = product->depth - start <= MAX_DEPTH ? product->depth : start + BLOCK_DEPTH;
        Product share = share_of_depth(product, start, end);
        multiply_blocks(&share);
    }
}
