// The files of this folder are compiled once for each instruction set, which KERNEL_SET names.
// IN_SET keeps the copies' names apart. kernels.h says what each function does.
#pragma once

#include "model/kernels/kernels.h"
#include "model/kernels/vector/vector.h"

#ifndef KERNEL_SET
#define KERNEL_SET portable
#endif

#define JOIN_WORDS(first, second) first##_##second
#define JOIN(first, second) JOIN_WORDS(first, second)
#define IN_SET(name) JOIN(KERNEL_SET, name)

INLINE Vector operand_load(Operand operand, int row, int column) {
    return vector_load(operand.values + (ptrdiff_t)row * operand.stride + column);
}

INLINE Vector matrix_load(Matrix matrix, int row, int column) {
    return operand_load(matrix_operand(matrix), row, column);
}

INLINE void matrix_store(Matrix matrix, int row, int column, Vector vector) {
    vector_store(matrix.values + (ptrdiff_t)row * matrix.stride + column, vector);
}

// multiply.c
void IN_SET(multiply)(const Product *product);

// transpose.c
void IN_SET(dot_rows)(Matrix result, Operand left, Operand right, const float *biases, int rows,
                      int columns, int depth);
void IN_SET(transpose)(Matrix result, Operand source, int rows, int columns);

// aggregate.c
void IN_SET(aggregate)(Matrix result, const Sparse *sparse, int blocks, Operand source,
                       int columns);

// rows.c
void IN_SET(pad_rows)(Matrix result, const float *source, int rows, int columns);
void IN_SET(sum_rows)(float *sums, Operand source, int rows, int columns);
void IN_SET(scatter_rows)(Matrix sums, const int *targets, Operand source, int rows, int columns);
void IN_SET(pool)(const Pooled *pooled, Operand source, int rows, int columns);
void IN_SET(unpool)(Matrix result, const Pooled *gradient, int rows, int columns);

// elements.c
void IN_SET(add)(float *sums, const float *values, int count);
void IN_SET(dropout)(Matrix values, int rows, int columns, float rate, uint64_t seed);
void IN_SET(adam)(float *weights, const float *gradient, float *mean, float *square, int count,
                  const AdamUpdate *update);

// lstm.c
void IN_SET(lstm_forward)(const LstmStep *step, Matrix hidden);
void IN_SET(lstm_backward)(const LstmStep *step, Operand hidden_gradient, Matrix cell_gradient);

// softmax.c
void IN_SET(softmax)(Matrix logits, int classes, int count);
float IN_SET(cross_entropy)(Matrix logits, int classes, int count, const int *labels,
                            const float *class_weights, float *totals);
