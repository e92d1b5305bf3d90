// The arithmetic of training, as one table of functions for each instruction set.
//
// Matrices are row-major floats with a stride between rows. Kernels work on whole vectors: they
// read and write kernel_padded(columns) floats of every row unless a comment says otherwise, so
// allocate rows that long and keep the padding zero. Alignment to a cache line is optional, and
// faster. Every result is repeatable for one table; tables differ in rounding.
#pragma once

#include "common/base/error.h"

#include <stddef.h>
#include <stdint.h>

enum { KERNEL_PADDING = 16 };

static inline int kernel_padded(int count) {
    return (count + KERNEL_PADDING - 1) / KERNEL_PADDING * KERNEL_PADDING;
}

// A good stride for rows of `columns`: padded, and no multiple of 512 bytes, at which successive
// rows would compete for a few sets of the cache.
static inline int kernel_stride(int columns) {
    int padded = kernel_padded(columns);
    return padded % 128 == 0 ? padded + KERNEL_PADDING : padded;
}

// A matrix that is read, and one that is written.
typedef struct {
    const float *values;
    int stride;
} Operand;

typedef struct {
    float *values;
    int stride;
} Matrix;

static inline Operand matrix_operand(Matrix matrix) {
    return (Operand){matrix.values, matrix.stride};
}

// The rows from `row` on.
static inline Matrix matrix_from_row(Matrix matrix, int row) {
    return (Matrix){matrix.values + (ptrdiff_t)row * matrix.stride, matrix.stride};
}

static inline Matrix matrix_from_column(Matrix matrix, int column) {
    return (Matrix){matrix.values + column, matrix.stride};
}

// Memory that will be needed soon. Products fetch it into cache a few lines at a time as they work,
// since a burst of requests would stall as long as reading it does.
typedef struct {
    const char *next, *end;
} PrefetchRange;

typedef struct {
    PrefetchRange *ranges; // taken from the last to the first
    int count;
} Prefetch;

// result = left x right + bias + addend, then the optional ReLU or gate. Leave unused parts zeroed.
// There is no transposed `right`: keep a copy made by `transpose`.
typedef struct {
    int rows, columns, depth;
    Operand left;           // rows x depth; needs no padding
    bool transpose_left;    // `left` is stored as depth x rows, as for the gradient of weights
    Operand right;          // depth x columns
    Matrix result;          // rows x columns
    const float *bias;      // one row, added to each
    Operand addend;         // rows x columns; may be `result` itself, to accumulate
    const int *addend_rows; // if given, the row of `addend` that each row takes
    bool relu;
    // The result is zero wherever the gate is not positive and is scaled elsewhere, which takes a
    // gradient back through a ReLU and its dropout. It may be `result` itself.
    Operand gate;
    float gate_scale;
    Prefetch *prefetch;
} Product;

// A square matrix in compressed rows: row r holds the entries from starts[r] up to starts[r + 1].
typedef struct {
    int rows;
    const int *starts;
    const int *sources; // the column of each entry
    const float *weights;
} Sparse;

// A summary of the rows of a matrix, or the gradient of one. Each part is one row, and may be NULL.
typedef struct {
    float *mean;
    float *max;
    int *max_row; // the first row that holds the maximum; present with `max`
} Pooled;

// The constants of one step of Adam; see optimiser.h.
typedef struct {
    float gradient_scale; // gradient = gradient_scale * gradient + l2 * weight
    float l2;
    float shrink; // the weight's factor before the step
    float beta1, beta2;
    float step_size; // step = step_size * mean / (sqrt(square) + epsilon)
    float epsilon;
} AdamUpdate;

enum { LSTM_GATES = 4 };

// One time step of an LSTM layer, for `rows` sequences.
typedef struct {
    int rows, width;
    Matrix gates;          // input, forget, candidate and output, each of kernel_padded(width)
    Operand previous_cell; // without values at the first step
    Matrix cell;
} LstmStep;

typedef struct {
    const char *name;

    void (*multiply)(const Product *product);
    // result = left x transposed right + bias, for a `left` of few rows and one bias for each.
    // `right` is read as if its rows were padded in number too.
    void (*dot_rows)(Matrix result, Operand left, Operand right, const float *biases, int rows,
                     int columns, int depth);
    // result (columns x rows) = source (rows x columns), transposed. Touches no padding.
    void (*transpose)(Matrix result, Operand source, int rows, int columns);
    // Copies rows that have no padding, and zeroes the result's.
    void (*pad_rows)(Matrix result, const float *source, int rows, int columns);
    // result = sparse x source, for each of `blocks` successive blocks of sparse->rows rows.
    // Vectors that hold only padding are left as they are.
    void (*aggregate)(Matrix result, const Sparse *sparse, int blocks, Operand source, int columns);
    // sums (one row) += every row of source.
    void (*sum_rows)(float *sums, Operand source, int rows, int columns);
    // Adds each row of source to the row of sums that `targets` names, unless that is negative.
    void (*scatter_rows)(Matrix sums, const int *targets, Operand source, int rows, int columns);
    // sums += values, both of kernel_padded(count).
    void (*add)(float *sums, const float *values, int count);
    // Zeroes each value with probability `rate`, below 1, and divides the rest by 1 - rate. Which
    // ones depends on the seed and the position alone.
    void (*dropout)(Matrix values, int rows, int columns, float rate, uint64_t seed);
    void (*pool)(const Pooled *pooled, Operand source, int rows, int columns);
    // result = the gradient of the rows that were pooled. `max_row` is as `pool` left it.
    void (*unpool)(Matrix result, const Pooled *gradient, int rows, int columns);
    // Turns logits into probabilities. Each class is a row, each of `count` samples a column.
    void (*softmax)(Matrix logits, int classes, int count);
    // Returns the sum of the cross-entropies of such logits, weighted by class, and replaces them
    // with its gradient, whose sum for each class it adds to `totals`. The labels are padded as a
    // row is. A negative one, as the padding must be, counts for nothing.
    float (*cross_entropy)(Matrix logits, int classes, int count, const int *labels,
                           const float *class_weights, float *totals);
    // Activates the gates in place, and fills the cell and `hidden`.
    void (*lstm_forward)(const LstmStep *step, Matrix hidden);
    // Replaces the activated gates with the gradient of their inputs. `cell_gradient` comes from
    // the next step, and is left for the previous one.
    void (*lstm_backward)(const LstmStep *step, Operand hidden_gradient, Matrix cell_gradient);
    // All four arrays are of kernel_padded(count).
    void (*adam)(float *weights, const float *gradient, float *mean, float *square, int count,
                 const AdamUpdate *update);
} Kernels;

// The fastest table that this processor runs, or the one that WFHPS_KERNELS names: portable, avx2
// or avx512. A name that is unknown, or that cannot run here, gets one warning and the fastest.
const Kernels *kernels_get(void);

// The tables that this processor runs, from the portable one up; NULL after the last.
const Kernels *kernels_supported(int index);

// Products of factors that are rounded to bfloat16, with sums in float32. Two factors that are
// neighbours in the depth share the place of one float, and an odd one out is paired with zero.
typedef struct {
    // Rounds `source` into either or both of two layouts; leave the other zeroed. `by_columns` is
    // rows x kernel_pairs(columns), for a `left`; no padding of it is written. `by_rows` is
    // kernel_pairs(rows) x columns, for a `right` or a transposed `left`.
    void (*pair)(Matrix by_columns, Matrix by_rows, Operand source, int rows, int columns);
    // Turns the first layout into the second. It reads up to KERNEL_PADDING places past a row, and
    // leaves those in the padding, so the result serves only as a transposed `left`.
    void (*regroup)(Matrix by_rows, Operand by_columns, int rows, int columns);
    // As in Kernels, but `left` and `right` hold pairs, and `depth` counts those.
    void (*multiply)(const Product *product);
} Bfloat16Kernels;

static inline int kernel_pairs(int count) {
    return (count + 1) / 2;
}

// Those that go with the table on this processor, or NULL: they need avx512 and AVX-512 BF16.
const Bfloat16Kernels *kernels_bfloat16(const Kernels *kernels);

// Whether bfloat16 runs here and is known to be faster than float32, as it is on AMD's processors.
bool kernels_prefer_bfloat16(void);

// Makes this thread treat subnormal floats as zero until the returned state is restored. Decayed
// weights and moments reach that range, where x86 arithmetic is a hundred times slower.
unsigned kernels_flush_subnormals(void);
void kernels_restore_subnormals(unsigned state);
