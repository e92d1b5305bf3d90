// The matrix product. A patch of the result is summed in registers, and finished as it is stored.
// Operands are not packed: a tile's are small enough to be in cache already.
#include "model/kernels/vector/set.h"

enum {
    MAX_HEIGHT = 8,
    MAX_VECTORS = VECTOR_REGISTERS / 8,
    // A block of `left` of this size stays in the second-level cache.
    BLOCK_ROWS = 240,
    BLOCK_DEPTH = 256,
};

// The sums of `height` rows by `vectors` vectors, from (row, column) of the result.
typedef struct {
    int row, column;
    int height, vectors;
} Patch;

typedef Vector Sums[MAX_HEIGHT][MAX_VECTORS];

#define FOR_EACH_SUM(patch, r, v)                                                                  \
    UNROLL for (int r = 0; (r) < (patch).height; (r)++)                                            \
        UNROLL for (int v = 0; (v) < (patch).vectors; (v)++)

INLINE int smaller(int a, int b) {
    return a < b ? a : b;
}

// The part of an operand under a patch.
INLINE Operand under(Operand operand, Patch patch) {
    operand.values += (ptrdiff_t)patch.row * operand.stride + patch.column;
    return operand;
}

INLINE void accumulate(Sums sums, const Product *product, Patch patch) {
    ptrdiff_t row_step = product->transpose_left ? 1 : product->left.stride;
    ptrdiff_t depth_step = product->transpose_left ? product->left.stride : 1;
    const float *left = product->left.values + patch.row * row_step;
    const float *right = product->right.values + patch.column;
    for (int k = product->depth; k > 0; k--) {
        Vector across[MAX_VECTORS];
        UNROLL for (int v = 0; v < patch.vectors; v++) {
            across[v] = vector_load(right + v * LANES);
        }
        FOR_EACH_SUM(patch, r, v) {
            sums[r][v] += left[r * row_step] * across[v];
        }
        left += depth_step;
        right += product->right.stride;
    }
}

INLINE void add_terms(Sums sums, const Product *product, Patch patch) {
    if (product->bias) {
        FOR_EACH_SUM(patch, r, v) {
            sums[r][v] += vector_load(product->bias + patch.column + v * LANES);
        }
    }
    if (product->addend.values) {
        Operand addend = under(product->addend, patch);
        FOR_EACH_SUM(patch, r, v) {
            sums[r][v] += operand_load(addend, r, v * LANES);
        }
    }
}

INLINE void activate(Sums sums, const Product *product, Patch patch) {
    if (product->relu) {
        FOR_EACH_SUM(patch, r, v) {
            sums[r][v] = vector_relu(sums[r][v]);
        }
    }
    if (product->gate.values) {
        Operand gate = under(product->gate, patch);
        FOR_EACH_SUM(patch, r, v) {
            IntVector open = operand_load(gate, r, v * LANES) > 0;
            sums[r][v] = vector_where(open, sums[r][v] * product->gate_scale);
        }
    }
}

INLINE void multiply_patch(const Product *product, Patch patch) {
    Sums sums;
    FOR_EACH_SUM(patch, r, v) {
        sums[r][v] = vector_fill(0);
    }
    accumulate(sums, product, patch);
    add_terms(sums, product, patch);
    activate(sums, product, patch);
    Matrix result = matrix_from_row(product->result, patch.row);
    FOR_EACH_SUM(patch, r, v) {
        matrix_store(result, r, patch.column + v * LANES, sums[r][v]);
    }
}

// Walks down a strip of the result, so that its strip of `right` is reused from cache.
INLINE void multiply_strip(const Product *product, int row, int end, int column, int vectors) {
    int height = vectors == MAX_VECTORS ? 6 : MAX_HEIGHT;
    for (; row + height <= end; row += height) {
        multiply_patch(product, (Patch){row, column, height, vectors});
    }
    if (row + 4 <= end) {
        multiply_patch(product, (Patch){row, column, 4, vectors});
        row += 4;
    }
    if (row + 2 <= end) {
        multiply_patch(product, (Patch){row, column, 2, vectors});
        row += 2;
    }
    if (row < end) {
        multiply_patch(product, (Patch){row, column, 1, vectors});
    }
}

static void multiply_rows(const Product *product, int row, int end) {
    int remaining = kernel_padded(product->columns) / LANES;
    for (int column = 0; remaining > 0;) {
        // Five vectors are better taken as three and two than as four and one.
        int vectors = remaining == MAX_VECTORS + 1 ? MAX_VECTORS - 1 : remaining;
        vectors = smaller(vectors, MAX_VECTORS);
        // Only vectors as long as the padding can leave a narrow strip.
        if (vectors == MAX_VECTORS || (int)LANES < (int)KERNEL_PADDING) {
            multiply_strip(product, row, end, column, MAX_VECTORS);
        } else if (vectors == 3) {
            multiply_strip(product, row, end, column, 3);
        } else if (vectors == 2) {
            multiply_strip(product, row, end, column, 2);
        } else {
            multiply_strip(product, row, end, column, 1);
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
        share.addend = matrix_operand(share.result);
    }
    share.relu = product->relu && end == product->depth;
    return share;
}

void IN_SET(multiply)(const Product *product) {
    int start = 0;
    do {
        int remaining = product->depth - start;
        // Partial sums would overwrite a gate that is the result itself.
        bool whole = remaining < BLOCK_DEPTH * 3 / 2 || product->gate.values;
        int end = start + (whole ? remaining : BLOCK_DEPTH);
        Product share = share_of_depth(product, start, end);
        for (int row = 0; row < share.rows; row += BLOCK_ROWS) {
            multiply_rows(&share, row, smaller(row + BLOCK_ROWS, share.rows));
        }
        start = end;
    } while (start < product->depth);
}
