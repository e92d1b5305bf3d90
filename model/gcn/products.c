#include "model/gcn/products.h"

#include <string.h>

static const Matrix NO_MATRIX;

static Matrix transposed_weights(const Tile *tile, const TensorLayout *part) {
    int offset = tile->bfloat16 ? part->paired_transposed_offset : part->transposed_offset;
    return (Matrix){tile->transposes + offset, part->transposed_stride};
}

static Matrix paired_weights(const Tile *tile, const TensorLayout *part) {
    return (Matrix){tile->paired_weights + part->paired_offset, part->stride};
}

static Matrix room_for(float *room, int columns) {
    return (Matrix){room, kernel_stride(columns)};
}

static void prepare_part(const Tile *tile, const TensorLayout *part) {
    Operand values = weights_of(tile->weights, part);
    int columns = part->columns;
    if (tile->bfloat16) {
        Matrix pairs = room_for(tile->paired_left, kernel_pairs(columns));
        tile->bfloat16->pair(part->is_transposed ? pairs : NO_MATRIX, paired_weights(tile, part),
                             values, part->rows, columns);
        values = matrix_operand(pairs);
        columns = kernel_pairs(columns);
    }
    if (part->is_transposed) {
        tile->kernels->transpose(transposed_weights(tile, part), values, part->rows, columns);
    }
}

void products_prepare(Tile *tile) {
    const GcnWeights *weights = tile->weights;
    if (tile->prepared_version == weights->version) {
        return;
    }
    for (int i = 0; i < weights->part_count; i++) {
        if (weights->parts[i].is_multiplied) {
            prepare_part(tile, &weights->parts[i]);
        }
    }
    tile->prepared_version = weights->version;
}

static void sum_in_float32(const Tile *tile, Product whole, const Term *terms, int count,
                           bool backward) {
    // A result that is its own gate cannot hold the partial sums.
    Matrix partial = whole.gate.values ? tile->partial : whole.result;
    for (int i = 0; i < count; i++) {
        const TensorLayout *part = terms[i].part;
        Product product = i + 1 == count ? whole : (Product){.rows = whole.rows, .result = partial};
        product.addend = i == 0 ? whole.addend : matrix_operand(partial);
        product.addend_rows = i == 0 ? whole.addend_rows : NULL;
        product.left = matrix_operand(terms[i].input);
        product.right = backward ? matrix_operand(transposed_weights(tile, part))
                                 : weights_of(tile->weights, part);
        product.depth = backward ? part->columns : part->rows;
        product.columns = backward ? part->rows : part->columns;
        product.prefetch = tile->prefetch;
        tile->kernels->multiply(&product);
    }
}

static void sum_in_bfloat16(const Tile *tile, Product whole, Matrix pairs, const Term *terms,
                            int count, bool backward) {
    const TensorLayout *part = terms[0].part;
    whole.left = matrix_operand(pairs);
    whole.right =
        matrix_operand(backward ? transposed_weights(tile, part) : paired_weights(tile, part));
    whole.depth = count * kernel_pairs(backward ? part->columns : part->rows);
    whole.columns = backward ? part->rows : part->columns;
    whole.prefetch = tile->prefetch;
    tile->bfloat16->multiply(&whole);
}

// In bfloat16, both factors hold pairs of rows.
static void add_gradient(const Tile *tile, const TensorLayout *part, Matrix input, Matrix deltas,
                         int rows) {
    Matrix gradient = part_in(tile->gradient, part);
    Product product = {.rows = part->rows,
                       .columns = part->columns,
                       .depth = tile_packed_width(tile, rows),
                       .left = matrix_operand(input),
                       .transpose_left = true,
                       .right = matrix_operand(deltas),
                       .result = gradient,
                       .addend = matrix_operand(gradient),
                       .prefetch = tile->prefetch};
    (tile->bfloat16 ? tile->bfloat16->multiply : tile->kernels->multiply)(&product);
}

static Matrix pair_rows(const Tile *tile, float *room, Matrix source, int rows, int columns) {
    Matrix pairs = room_for(room, columns);
    tile->bfloat16->pair(NO_MATRIX, pairs, matrix_operand(source), rows, columns);
    return pairs;
}

void products_pack(const Tile *tile, Matrix result, int rows, const Term *terms, int count) {
    int columns = terms[0].part->rows;
    for (int i = 0; i < count; i++) {
        Matrix target = matrix_from_column(result, i * tile_packed_width(tile, columns));
        if (tile->bfloat16) {
            tile->bfloat16->pair(target, NO_MATRIX, matrix_operand(terms[i].input), rows, columns);
            continue;
        }
        for (int row = 0; row < rows; row++) {
            memcpy(matrix_from_row(target, row).values, matrix_from_row(terms[i].input, row).values,
                   columns * sizeof(float));
        }
    }
}

void products_forward(const Tile *tile, Product whole, const Term *terms, int count) {
    if (!tile->bfloat16) {
        sum_in_float32(tile, whole, terms, count, false);
        return;
    }
    Matrix pairs = room_for(tile->paired_left, count * kernel_pairs(terms[0].part->rows));
    products_pack(tile, pairs, whole.rows, terms, count);
    sum_in_bfloat16(tile, whole, pairs, terms, count, false);
}

void products_backward(const Tile *tile, Matrix input, Product whole, const Term *terms,
                       int count) {
    int rows = whole.rows;
    if (!tile->bfloat16) {
        for (int i = 0; i < count; i++) {
            add_gradient(tile, terms[i].part, input, terms[i].input, rows);
        }
        sum_in_float32(tile, whole, terms, count, true);
        return;
    }
    int columns = terms[0].part->columns;
    Matrix input_pairs = pair_rows(tile, tile->paired_input, input, rows, terms[0].part->rows);
    Matrix by_columns = room_for(tile->paired_left, count * kernel_pairs(columns));
    Matrix by_rows = room_for(tile->paired_deltas, columns);
    for (int i = 0; i < count; i++) {
        tile->bfloat16->pair(matrix_from_column(by_columns, i * kernel_pairs(columns)), by_rows,
                             matrix_operand(terms[i].input), rows, columns);
        add_gradient(tile, terms[i].part, input_pairs, by_rows, rows);
    }
    sum_in_bfloat16(tile, whole, by_columns, terms, count, true);
}

void products_first_forward(const Tile *tile, Product whole, const Term *terms, int count) {
    if (tile->bfloat16) {
        sum_in_bfloat16(tile, whole, tile->inputs, terms, count, false);
    } else {
        sum_in_float32(tile, whole, terms, count, false);
    }
}

void products_first_backward(const Tile *tile, Matrix deltas, const Term *terms, int count) {
    int rows = tile->row_count;
    int features = tile->shape->feature_count;
    if (tile->bfloat16) {
        deltas = pair_rows(tile, tile->paired_deltas, deltas, rows, tile->shape->hidden_size);
    }
    for (int i = 0; i < count; i++) {
        Matrix input = terms[i].input;
        if (tile->bfloat16) {
            Matrix by_rows = room_for(tile->paired_input, features);
            tile->bfloat16->regroup(by_rows, matrix_operand(input), rows, features);
            input = by_rows;
        }
        add_gradient(tile, terms[i].part, input, deltas, rows);
    }
}

void products_add_bias_gradient(const Tile *tile, const TensorLayout *bias, Matrix deltas,
                                int rows) {
    tile->kernels->sum_rows(part_in(tile->gradient, bias).values, matrix_operand(deltas), rows,
                            bias->columns);
}

Product products_gated(Matrix values, int rows, float dropout) {
    return (Product){.rows = rows,
                     .result = values,
                     .gate = matrix_operand(values),
                     .gate_scale = 1 / (1 - dropout)};
}
