#include "model/gcn/convolution.h"

#include "model/gcn/products.h"

#include <stdlib.h>

// Successive runs of one graph are aggregated together.
static void aggregate(const Tile *tile, int direction, bool transposed, Matrix result,
                      Matrix source, int columns) {
    const TileRun *end = tile->runs + tile->run_count;
    for (const TileRun *run = tile->runs; run < end;) {
        const Topology *topology = run->topology;
        int alike = 1;
        while (run + alike < end && run[alike].topology == topology) {
            alike++;
        }
        const Adjacency *adjacency = transposed ? topology->outgoing : topology->incoming;
        Sparse sparse = adjacency_sparse(&adjacency[direction], topology->job_count);
        tile->kernels->aggregate(matrix_from_row(result, run->first_row), &sparse, alike,
                                 matrix_operand(matrix_from_row(source, run->first_row)), columns);
        run += alike;
    }
}

// Passes `source` along the edges, or back with `transposed`, in each direction.
static void aggregate_all(const Tile *tile, bool transposed, const Matrix *results, Matrix source,
                          int columns) {
    for (int i = 0; i < direction_count(tile->shape->edges); i++) {
        aggregate(tile, i, transposed, results[i], source, columns);
    }
}

// Lists the products that a layer takes of the aggregates and of their source. Returns their count.
static int list_terms(const Tile *tile, int layer, const Matrix *aggregated, Matrix source,
                      Term *terms) {
    const LayerTensors *parts = &tile->weights->layers[layer];
    int count = 0;
    for (; count < direction_count(tile->shape->edges); count++) {
        terms[count] = (Term){aggregated[count], &parts->neighbours[count]};
    }
    if (parts->skip.rows > 0) {
        terms[count++] = (Term){source, &parts->skip};
    }
    return count;
}

static int list_first_terms(const Tile *tile, Term *terms) {
    int count = list_terms(tile, 0, tile->aggregated_features, tile->features, terms);
    int width = tile_packed_width(tile, tile->shape->feature_count);
    for (int i = 0; tile->inputs.values && i < count; i++) {
        terms[i].input = matrix_from_column(tile->inputs, i * width);
    }
    return count;
}

static void aggregate_features(const Tile *tile) {
    aggregate_all(tile, false, tile->aggregated_features, tile->features,
                  tile->shape->feature_count);
}

void convolution_pack_inputs(const Tile *tile, Matrix result) {
    aggregate_features(tile);
    Term terms[MAX_TERMS];
    int count = list_first_terms(tile, terms);
    products_pack(tile, result, tile->row_count, terms, count);
}

static void first_layer_forward(Tile *tile, Product whole) {
    if (!tile->inputs.values && tile->bfloat16) {
        convolution_pack_inputs(tile, tile->input_room);
        tile->inputs = tile->input_room;
    } else if (!tile->inputs.values) {
        aggregate_features(tile);
    }
    if (tile->shape->vector_count > 0) {
        whole.addend = weights_of(tile->weights, &tile->weights->vectors);
        whole.addend_rows = tile->vector_of_row;
    }
    Term terms[MAX_TERMS];
    int count = list_first_terms(tile, terms);
    products_first_forward(tile, whole, terms, count);
}

static void later_layer_forward(const Tile *tile, int layer, Product whole) {
    Matrix input = convolution_input(tile, layer);
    aggregate_all(tile, false, tile->aggregated, input, tile->shape->hidden_size);
    if (tile->shape->skip == GCN_SKIP_IDENTITY) {
        whole.addend = matrix_operand(input);
    }
    Term terms[MAX_TERMS];
    int count = list_terms(tile, layer, tile->aggregated, input, terms);
    products_forward(tile, whole, terms, count);
}

void convolution_forward(Tile *tile, int layer) {
    Product whole = {.rows = tile->row_count,
                     .result = tile->outputs[layer],
                     .bias = weights_of(tile->weights, &tile->weights->layers[layer].bias).values,
                     .relu = true};
    if (layer == 0) {
        first_layer_forward(tile, whole);
    } else {
        later_layer_forward(tile, layer, whole);
    }
    tile_dropout(tile, whole.result, tile->row_count, tile->training->layer_dropout, layer);
}

// The aggregated features were kept, so nothing has to pass back along the edges.
static void first_layer_backward(const Tile *tile) {
    Matrix deltas = tile->outputs[0];
    Term terms[MAX_TERMS];
    int count = list_first_terms(tile, terms);
    products_first_backward(tile, deltas, terms, count);
    if (tile->shape->vector_count > 0) {
        tile->kernels->scatter_rows(part_in(tile->gradient, &tile->weights->vectors),
                                    tile->vector_of_row, matrix_operand(deltas), tile->row_count,
                                    tile->shape->hidden_size);
    }
}

// Passes the layer's deltas back along the edges, and lists the terms that take them further.
static int list_backward_terms(const Tile *tile, int layer, Term *terms) {
    aggregate_all(tile, true, tile->aggregated, tile->outputs[layer], tile->shape->hidden_size);
    return list_terms(tile, layer, tile->aggregated, tile->outputs[layer], terms);
}

// (A h)' deltas = h' (A' deltas), so one pass back along the edges serves both gradients, and the
// aggregated input need not be kept.
static void later_layer_backward(const Tile *tile, int layer) {
    Matrix input = convolution_input(tile, layer);
    Product whole = products_gated(input, tile->row_count, tile->training->layer_dropout);
    if (tile->shape->skip == GCN_SKIP_IDENTITY) {
        whole.addend = matrix_operand(tile->outputs[layer]);
    }
    Term terms[MAX_TERMS];
    int count = list_backward_terms(tile, layer, terms);
    products_backward(tile, input, whole, terms, count);
}

void convolution_backward(Tile *tile, int layer) {
    const TensorLayout *bias = &tile->weights->layers[layer].bias;
    products_add_bias_gradient(tile, bias, tile->outputs[layer], tile->row_count);
    if (layer == 0) {
        first_layer_backward(tile);
    } else {
        later_layer_backward(tile, layer);
    }
}

// Training never needs the first layer's transposed weights, so they are made here.
void convolution_feature_gradient(Tile *tile, Matrix result) {
    int features = tile->shape->feature_count;
    int width = tile->shape->hidden_size;
    int stride = kernel_stride(features);
    Matrix transpose = {memory_new_aligned((size_t)width * stride, sizeof(float)), stride};
    Term terms[MAX_TERMS];
    int count = list_backward_terms(tile, 0, terms);
    for (int i = 0; i < count; i++) {
        tile->kernels->transpose(transpose, weights_of(tile->weights, terms[i].part), features,
                                 width);
        tile->kernels->multiply(
            &(Product){.rows = tile->row_count,
                       .columns = features,
                       .depth = width,
                       .left = matrix_operand(terms[i].input),
                       .right = matrix_operand(transpose),
                       .result = result,
                       .addend = {i > 0 ? result.values : NULL, result.stride}});
    }
    free(transpose.values);
}
