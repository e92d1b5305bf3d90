#include "model/gcn/convolution.h"

enum { MAX_TERMS = MAX_DIRECTIONS + 1 };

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

// Passes `source` along the edges (or back, `transposed`) into `aggregated`, and lists the products
// that the layer takes of that and of the source itself. Returns their count.
static int aggregate_terms(const Tile *tile, const LayerTensors *parts, Matrix source, int columns,
                           bool transposed, const Matrix *aggregated, Term *terms) {
    int count = 0;
    for (; count < direction_count(tile->shape->edges); count++) {
        aggregate(tile, count, transposed, aggregated[count], source, columns);
        terms[count] = (Term){aggregated[count], &parts->neighbours[count]};
    }
    if (parts->skip.rows > 0) {
        terms[count++] = (Term){source, &parts->skip};
    }
    return count;
}

void convolution_forward(Tile *tile, int layer) {
    const LayerTensors *parts = &tile->weights->layers[layer];
    Matrix input = convolution_input(tile, layer);
    Matrix output = tile->outputs[layer];
    Term terms[MAX_TERMS];
    int count = aggregate_terms(tile, parts, input, parts->neighbours[0].rows, false,
                                layer == 0 ? tile->aggregated_features : tile->aggregated, terms);
    Product whole = {.rows = tile->row_count,
                     .result = output,
                     .bias = weights_of(tile->weights, &parts->bias).values,
                     .relu = true};
    if (layer == 0 && tile->shape->vector_count > 0) {
        whole.addend = weights_of(tile->weights, &tile->weights->vectors);
        whole.addend_rows = tile->vector_of_row;
    } else if (layer > 0 && tile->shape->skip == GCN_SKIP_IDENTITY) {
        whole.addend = matrix_operand(input);
    }
    tile_sum_terms(tile, whole, terms, count, false);
    tile_dropout(tile, output, tile->row_count, tile->training->layer_dropout, layer);
}

// The aggregated features were kept, so nothing has to pass back along the edges.
static void first_layer_backward(const Tile *tile) {
    const LayerTensors *parts = &tile->weights->layers[0];
    Matrix deltas = tile->outputs[0];
    for (int i = 0; i < direction_count(tile->shape->edges); i++) {
        Term term = {tile->aggregated_features[i], &parts->neighbours[i]};
        tile_add_gradient(tile, term, deltas, tile->row_count);
    }
    if (parts->skip.rows > 0) {
        tile_add_gradient(tile, (Term){tile->features, &parts->skip}, deltas, tile->row_count);
    }
    if (tile->shape->vector_count > 0) {
        tile->kernels->scatter_rows(part_in(tile->gradient, &tile->weights->vectors),
                                    tile->vector_of_row, matrix_operand(deltas), tile->row_count,
                                    tile->shape->hidden_size);
    }
}

// (A h)' deltas = h' (A' deltas), so one pass back along the edges serves both gradients, and the
// aggregated input need not be kept.
static void later_layer_backward(const Tile *tile, int layer) {
    Matrix input = convolution_input(tile, layer);
    Matrix deltas = tile->outputs[layer];
    Term terms[MAX_TERMS];
    int count = aggregate_terms(tile, &tile->weights->layers[layer], deltas,
                                tile->shape->hidden_size, true, tile->aggregated, terms);
    for (int i = 0; i < count; i++) {
        tile_add_gradient(tile, (Term){input, terms[i].part}, terms[i].input, tile->row_count);
    }
    Product whole = tile_gated_product(input, tile->row_count, tile->training->layer_dropout);
    if (tile->shape->skip == GCN_SKIP_IDENTITY) {
        whole.addend = matrix_operand(deltas);
    }
    tile_sum_terms(tile, whole, terms, count, true);
}

void convolution_backward(Tile *tile, int layer) {
    const TensorLayout *bias = &tile->weights->layers[layer].bias;
    tile_add_bias_gradient(tile, bias, tile->outputs[layer], tile->row_count);
    if (layer == 0) {
        first_layer_backward(tile);
    } else {
        later_layer_backward(tile, layer);
    }
}

void convolution_feature_gradient(Tile *tile, Matrix result) {
    Term terms[MAX_TERMS];
    int count = aggregate_terms(tile, &tile->weights->layers[0], tile->outputs[0],
                                tile->shape->hidden_size, true, tile->aggregated, terms);
    tile_sum_terms(tile, (Product){.rows = tile->row_count, .result = result}, terms, count, true);
}
