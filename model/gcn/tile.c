#include "model/gcn/tile.h"

#include "common/base/rng.h"
#include "model/gcn/arena.h"

#include <stdlib.h>
#include <string.h>

static Matrix take_matrix(Arena *arena, int rows, int columns) {
    int stride = kernel_stride(columns);
    return (Matrix){arena_take(arena, (size_t)rows * stride, sizeof(float)), stride};
}

static void take_arrays(Tile *tile, Arena *arena, int rows, int runs) {
    const GcnShape *shape = tile->shape;
    int width = shape->hidden_size;
    int samples = kernel_padded(shape->level == GCN_NODE_LEVEL ? rows : runs);
    tile->runs = arena_take(arena, runs, sizeof(TileRun));
    tile->run_of_row = arena_take(arena, rows, sizeof(int));
    tile->vector_of_row = arena_take(arena, rows, sizeof(int));
    tile->labels = arena_take(arena, samples, sizeof(int));
    tile->features = take_matrix(arena, rows, shape->feature_count);
    for (int i = 0; i < direction_count(shape->edges); i++) {
        tile->aggregated_features[i] = take_matrix(arena, rows, shape->feature_count);
        tile->aggregated[i] = take_matrix(arena, rows, width);
    }
    for (int layer = 0; layer < shape->layer_count; layer++) {
        tile->outputs[layer] = take_matrix(arena, rows, width);
    }
    tile->hidden = take_matrix(arena, samples, width);
    tile->logits = take_matrix(arena, shape->class_count, samples);
    tile->class_weights = arena_take(arena, shape->class_count, sizeof(float));
    tile->means = take_matrix(arena, runs, width);
    tile->maxima = take_matrix(arena, runs, width);
    tile->contexts = take_matrix(arena, runs, width);
    tile->max_rows = arena_take(arena, (size_t)runs * tile->maxima.stride, sizeof(int));
    tile->partial = take_matrix(arena, rows, width);
    tile->transposes = arena_take(arena, tile->weights->transposed_count, sizeof(float));
}

Tile *tile_create(const GcnShape *shape, const GcnWeights *weights, int max_rows, int max_runs) {
    Tile *tile = memory_new(1, sizeof *tile);
    *tile = (Tile){.shape = shape,
                   .weights = weights,
                   .kernels = kernels_get(),
                   .bfloat16 = kernels_bfloat16(kernels_get()),
                   .row_capacity = max_rows};
    Arena arena = {0};
    take_arrays(tile, &arena, max_rows, max_runs);
    arena_open(&arena);
    take_arrays(tile, &arena, max_rows, max_runs);
    tile->memory = arena.memory;
    return tile;
}

void tile_destroy(Tile *tile) {
    if (tile) {
        free(tile->memory);
        free(tile->paired_memory);
        free(tile);
    }
}

static Matrix transposed(const Tile *tile, const TensorLayout *part) {
    return (Matrix){tile->transposes + part->transposed_offset, part->transposed_stride};
}

static bool uses_bfloat16(const Tile *tile) {
    return tile->training->precision == GCN_BFLOAT16 && tile->bfloat16;
}

static void take_pairs(Tile *tile, Arena *arena) {
    const GcnShape *shape = tile->shape;
    int rows = tile->row_capacity;
    int columns =
        shape->feature_count > shape->hidden_size ? shape->feature_count : shape->hidden_size;
    tile->paired_weights = arena_take(arena, tile->weights->padded_count, sizeof(float));
    // Pairs of columns or of rows: the whole size has room for either.
    tile->paired_left = take_matrix(arena, rows, columns).values;
    tile->paired_right = take_matrix(arena, kernel_pairs(rows), shape->hidden_size).values;
}

static void prepare_part(const Tile *tile, const TensorLayout *part) {
    Operand values = weights_of(tile->weights, part);
    Matrix transpose = transposed(tile, part);
    tile->kernels->transpose(transpose, values, part->rows, part->columns);
    if (uses_bfloat16(tile)) {
        tile->bfloat16->pair_rows(part_in(tile->paired_weights, part), values, part->rows,
                                  part->columns);
        tile->bfloat16->pair_rows(transpose, matrix_operand(transpose), part->columns, part->rows);
    }
}

void tile_prepare(Tile *tile, const GcnTraining *training) {
    const GcnWeights *weights = tile->weights;
    tile->training = training;
    if (tile->prepared_version == weights->version && tile->prepared_pairs == uses_bfloat16(tile)) {
        return;
    }
    if (uses_bfloat16(tile) && !tile->paired_memory) {
        Arena arena = {0};
        take_pairs(tile, &arena);
        arena_open(&arena);
        take_pairs(tile, &arena);
        tile->paired_memory = arena.memory;
    }
    for (const TensorLayout *part = weights->parts; part < weights->parts + weights->part_count;
         part++) {
        if (part->is_multiplied) {
            prepare_part(tile, part);
        }
    }
    tile->prepared_version = weights->version;
    tile->prepared_pairs = uses_bfloat16(tile);
}

void tile_clear(Tile *tile) {
    tile->run_count = 0;
    tile->row_count = 0;
}

_Static_assert(GCN_NO_LABEL == -1 && GCN_NO_VECTOR == -1, "both are written with memset");

static void copy_or_clear(int *target, const int *source, int count) {
    if (source) {
        memcpy(target, source, count * sizeof *target);
    } else {
        memset(target, -1, count * sizeof *target);
    }
}

void tile_add_run(Tile *tile, const Topology *topology, const float *features, const int *labels,
                  bool with_vectors) {
    const GcnShape *shape = tile->shape;
    int first = tile->row_count;
    int jobs = topology->job_count;
    tile->kernels->pad_rows(matrix_from_row(tile->features, first), features, jobs,
                            shape->feature_count);
    copy_or_clear(tile->labels + tile_sample_count(tile), labels,
                  shape->level == GCN_NODE_LEVEL ? jobs : 1);
    if (shape->vector_count > 0) {
        copy_or_clear(tile->vector_of_row + first, with_vectors ? topology->vectors : NULL, jobs);
    }
    for (int job = 0; shape->pooling != GCN_POOL_NONE && job < jobs; job++) {
        tile->run_of_row[first + job] = tile->run_count;
    }
    tile->runs[tile->run_count++] = (TileRun){topology, first};
    tile->row_count += jobs;
}

static Operand paired_rows(const Tile *tile, float *room, Operand source, int rows, int columns) {
    Matrix pairs = {room, kernel_stride(columns)};
    tile->bfloat16->pair_rows(pairs, source, rows, columns);
    return matrix_operand(pairs);
}

// A transposed `left` makes a gradient of weights. Otherwise `right` is the tile's prepared
// weights.
static void multiply(const Tile *tile, Product *product) {
    if (!uses_bfloat16(tile)) {
        tile->kernels->multiply(product);
        return;
    }
    int depth = product->depth;
    product->depth = kernel_pairs(depth);
    if (product->transpose_left) {
        product->left = paired_rows(tile, tile->paired_left, product->left, depth, product->rows);
        product->right =
            paired_rows(tile, tile->paired_right, product->right, depth, product->columns);
    } else {
        Matrix pairs = {tile->paired_left, kernel_stride(product->depth)};
        tile->bfloat16->pair_columns(pairs, product->left, product->rows, depth);
        product->left = matrix_operand(pairs);
    }
    tile->bfloat16->multiply(product);
}

void tile_sum_terms(const Tile *tile, Product whole, const Term *terms, int count, bool backward) {
    // A result that is its own gate cannot hold the partial sums.
    Matrix partial = whole.gate.values ? tile->partial : whole.result;
    float *weights = uses_bfloat16(tile) ? tile->paired_weights : tile->weights->values;
    for (int i = 0; i < count; i++) {
        const TensorLayout *part = terms[i].part;
        Product product = i + 1 == count ? whole : (Product){.rows = whole.rows, .result = partial};
        product.addend = i == 0 ? whole.addend : matrix_operand(partial);
        product.addend_rows = i == 0 ? whole.addend_rows : NULL;
        product.left = matrix_operand(terms[i].input);
        product.right = matrix_operand(backward ? transposed(tile, part) : part_in(weights, part));
        product.depth = backward ? part->columns : part->rows;
        product.columns = backward ? part->rows : part->columns;
        multiply(tile, &product);
    }
}

void tile_add_gradient(const Tile *tile, Term term, Matrix deltas, int rows) {
    Matrix gradient = part_in(tile->gradient, term.part);
    multiply(tile, &(Product){.rows = term.part->rows,
                              .columns = term.part->columns,
                              .depth = rows,
                              .left = matrix_operand(term.input),
                              .transpose_left = true,
                              .right = matrix_operand(deltas),
                              .result = gradient,
                              .addend = matrix_operand(gradient)});
}

void tile_add_bias_gradient(const Tile *tile, const TensorLayout *bias, Matrix deltas, int rows) {
    tile->kernels->sum_rows(part_in(tile->gradient, bias).values, matrix_operand(deltas), rows,
                            bias->columns);
}

void tile_dropout(const Tile *tile, Matrix values, int rows, float rate, int stream) {
    if (rate > 0) {
        tile->kernels->dropout(values, rows, tile->shape->hidden_size, rate,
                               rng_derive(tile->seed, stream));
    }
}

Product tile_gated_product(Matrix values, int rows, float dropout) {
    return (Product){.rows = rows,
                     .result = values,
                     .gate = matrix_operand(values),
                     .gate_scale = 1 / (1 - dropout)};
}
