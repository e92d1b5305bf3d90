#include "model/gcn/tile.h"

#include "common/rng.h"

#include <stdlib.h>
#include <string.h>

static Matrix matrix_new(int rows, int columns) {
    int stride = kernel_stride(columns);
    return (Matrix){memory_new_aligned((size_t)rows * stride, sizeof(float)), stride};
}

Tile *tile_create(const GcnShape *shape, const Weights *weights, int max_rows, int max_runs) {
    int features = shape->feature_count;
    int width = shape->hidden_size;
    int samples = shape->level == GCN_NODE_LEVEL ? max_rows : max_runs;
    // Aggregation reads each row of features as if it were padded, and so runs past the last.
    size_t feature_floats = (size_t)max_rows * features + KERNEL_PADDING;
    Tile *tile = memory_new(1, sizeof *tile);
    *tile = (Tile){
        .shape = shape,
        .weights = weights,
        .kernels = kernels_get(),
        .runs = memory_new(max_runs, sizeof(TileRun)),
        .features = {memory_new_aligned(feature_floats, sizeof(float)), features},
        .partial = matrix_new(max_rows, width),
        .means = matrix_new(max_runs, width),
        .maxima = matrix_new(max_runs, width),
        .contexts = matrix_new(max_runs, width),
        .max_rows = memory_new_aligned((size_t)max_runs * kernel_stride(width), sizeof(int)),
        .hidden = matrix_new(samples, width),
        .logits = matrix_new(samples, shape->class_count),
        .scores = matrix_new(shape->class_count, samples),
        .labels = memory_new_aligned(kernel_padded(samples), sizeof(int)),
        .label_weights = memory_new_aligned(kernel_padded(samples), sizeof(float)),
    };
    for (int i = 0; i < direction_count(shape->edges); i++) {
        tile->heard_features[i] = matrix_new(max_rows, features);
        tile->heard[i] = matrix_new(max_rows, width);
    }
    for (int layer = 0; layer < shape->layer_count; layer++) {
        tile->outputs[layer] = matrix_new(max_rows, width);
    }
    return tile;
}

void tile_destroy(Tile *tile) {
    if (!tile) {
        return;
    }
    for (int i = 0; i < MAX_DIRECTIONS; i++) {
        free(tile->heard_features[i].values);
        free(tile->heard[i].values);
    }
    for (int layer = 0; layer < GCN_MAX_LAYERS; layer++) {
        free(tile->outputs[layer].values);
    }
    free(tile->runs);
    free(tile->features.values);
    free(tile->partial.values);
    free(tile->means.values);
    free(tile->maxima.values);
    free(tile->contexts.values);
    free(tile->max_rows);
    free(tile->hidden.values);
    free(tile->logits.values);
    free(tile->scores.values);
    free(tile->labels);
    free(tile->label_weights);
    free(tile);
}

void tile_clear(Tile *tile) {
    tile->run_count = 0;
    tile->row_count = 0;
}

void tile_add_run(Tile *tile, const Topology *topology, const float *features, const int *labels,
                  bool with_vectors) {
    const int *vectors = with_vectors && tile->shape->vector_count > 0 ? topology->vectors : NULL;
    tile->runs[tile->run_count++] = (TileRun){topology, labels, vectors, tile->row_count};
    memcpy(matrix_from_row(tile->features, tile->row_count).values, features,
           (size_t)topology->job_count * tile->shape->feature_count * sizeof *features);
    tile->row_count += topology->job_count;
}

void tile_sum_terms(const Tile *tile, Product whole, const Term *terms, int count, bool backward) {
    // A result that is its own gate cannot hold the partial sums.
    Matrix partial = whole.gate.values ? tile->partial : whole.result;
    for (int i = 0; i < count; i++) {
        const Part *part = terms[i].part;
        Product product = i + 1 == count ? whole : (Product){.rows = whole.rows, .result = partial};
        product.addend = i == 0 ? whole.addend : matrix_operand(partial);
        product.left = matrix_operand(terms[i].input);
        product.right =
            backward ? weights_transposed(tile->weights, part) : weights_of(tile->weights, part);
        product.depth = backward ? part->columns : part->rows;
        product.columns = backward ? part->rows : part->columns;
        tile->kernels->multiply(&product);
    }
}

void tile_add_gradient(const Tile *tile, Term term, Matrix slopes, int rows) {
    Matrix gradient = part_in(tile->gradient, term.part);
    tile->kernels->multiply(&(Product){.rows = term.part->rows,
                                       .columns = term.part->columns,
                                       .depth = rows,
                                       .left = matrix_operand(term.input),
                                       .transpose_left = true,
                                       .right = matrix_operand(slopes),
                                       .result = gradient,
                                       .addend = matrix_operand(gradient)});
}

void tile_add_bias_gradient(const Tile *tile, const Part *bias, Matrix slopes, int rows) {
    tile->kernels->sum_rows(part_in(tile->gradient, bias).values, matrix_operand(slopes), rows,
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
