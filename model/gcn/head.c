#include "model/gcn/head.h"

#include "model/gcn/products.h"

#include <string.h>

enum { HEAD_STREAM = GCN_MAX_LAYERS };

static Matrix last_output(const Tile *tile) {
    return tile->outputs[tile->shape->layer_count - 1];
}

// One run's rows of the pooled matrices.
static Pooled pooled_run(const Tile *tile, int run) {
    Pooled pooled = {0};
    if (tile->weights->head_mean.rows > 0) {
        pooled.mean = matrix_from_row(tile->means, run).values;
    }
    if (tile->weights->head_max.rows > 0) {
        pooled.max = matrix_from_row(tile->maxima, run).values;
        pooled.max_row = tile->max_rows + run * tile->maxima.stride;
    }
    return pooled;
}

static int list_pooled_terms(const Tile *tile, Term terms[2]) {
    int count = 0;
    if (tile->weights->head_mean.rows > 0) {
        terms[count++] = (Term){tile->means, &tile->weights->head_mean};
    }
    if (tile->weights->head_max.rows > 0) {
        terms[count++] = (Term){tile->maxima, &tile->weights->head_max};
    }
    return count;
}

// Pools each run, and completes `whole` with the products of the pooled rows.
static void pool_forward(const Tile *tile, Product whole) {
    for (int i = 0; i < tile->run_count; i++) {
        const TileRun *run = &tile->runs[i];
        Pooled pooled = pooled_run(tile, i);
        tile->kernels->pool(&pooled,
                            matrix_operand(matrix_from_row(last_output(tile), run->first_row)),
                            run->topology->job_count, tile->shape->hidden_size);
    }
    Term terms[2];
    products_forward(tile, whole, terms, list_pooled_terms(tile, terms));
}

// Takes `deltas`, runs x hidden, to the weights of the pooled rows and to `result`, rows x hidden.
static void pool_backward(const Tile *tile, Matrix deltas, Matrix result) {
    Term terms[2];
    for (int i = list_pooled_terms(tile, terms) - 1; i >= 0; i--) {
        Product back = {.rows = tile->run_count, .result = terms[i].input};
        products_backward(tile, terms[i].input, back, &(Term){deltas, terms[i].part}, 1);
    }
    for (int i = 0; i < tile->run_count; i++) {
        const TileRun *run = &tile->runs[i];
        Pooled gradient = pooled_run(tile, i);
        tile->kernels->unpool(matrix_from_row(result, run->first_row), &gradient,
                              run->topology->job_count, tile->shape->hidden_size);
    }
}

// What the pooled run adds to each job is the same for all of them, so it is computed once.
static void node_layer_forward(const Tile *tile, Product whole) {
    if (tile->shape->pooling != GCN_POOL_NONE) {
        pool_forward(tile, (Product){.rows = tile->run_count, .result = tile->contexts});
        whole.addend = matrix_operand(tile->contexts);
        whole.addend_rows = tile->run_of_row;
    }
    products_forward(tile, whole, &(Term){last_output(tile), &tile->weights->head_job}, 1);
}

static void node_layer_backward(const Tile *tile, Product whole) {
    if (tile->shape->pooling != GCN_POOL_NONE) {
        memset(tile->contexts.values, 0, sizeof(float) * tile->run_count * tile->contexts.stride);
        for (int i = 0; i < tile->run_count; i++) {
            const TileRun *run = &tile->runs[i];
            tile->kernels->sum_rows(matrix_from_row(tile->contexts, i).values,
                                    matrix_operand(matrix_from_row(tile->hidden, run->first_row)),
                                    run->topology->job_count, tile->shape->hidden_size);
        }
        pool_backward(tile, tile->contexts, tile->partial);
        whole.addend = matrix_operand(tile->partial);
    }
    products_backward(tile, last_output(tile), whole,
                      &(Term){tile->hidden, &tile->weights->head_job}, 1);
}

static void graph_layer_backward(const Tile *tile, Product whole) {
    pool_backward(tile, tile->hidden, tile->partial);
    // With no depth, the product only passes its addend through the gate.
    whole.columns = tile->shape->hidden_size;
    whole.addend = whole.left = whole.right = matrix_operand(tile->partial);
    tile->kernels->multiply(&whole);
}

void head_forward(Tile *tile) {
    const GcnWeights *weights = tile->weights;
    int samples = tile_sample_count(tile);
    Product hidden = {.rows = samples,
                      .result = tile->hidden,
                      .bias = weights_of(weights, &weights->head_bias).values,
                      .relu = true};
    if (tile->shape->level == GCN_NODE_LEVEL) {
        node_layer_forward(tile, hidden);
    } else {
        pool_forward(tile, hidden);
    }
    tile_dropout(tile, tile->hidden, samples, tile->training->dropout, HEAD_STREAM);
    tile->kernels->dot_rows(tile->logits, weights_of(weights, &weights->output),
                            matrix_operand(tile->hidden),
                            weights_of(weights, &weights->output_bias).values,
                            tile->shape->class_count, samples, tile->shape->hidden_size);
}

void head_probabilities(Tile *tile, float *probabilities) {
    int classes = tile->shape->class_count;
    tile->kernels->softmax(tile->logits, classes, tile_sample_count(tile));
    tile->kernels->transpose((Matrix){probabilities, classes}, matrix_operand(tile->logits),
                             classes, tile_sample_count(tile));
}

// Replaces the logits with their gradient.
static float loss_backward(const Tile *tile, float scale) {
    const float *class_weights = tile->training->class_weights;
    for (int label = 0; label < tile->shape->class_count; label++) {
        tile->class_weights[label] = class_weights ? scale * class_weights[label] : scale;
    }
    int samples = tile_sample_count(tile);
    for (int sample = samples; sample < kernel_padded(samples); sample++) {
        tile->labels[sample] = GCN_NO_LABEL;
    }
    return tile->kernels->cross_entropy(
        tile->logits, tile->shape->class_count, samples, tile->labels, tile->class_weights,
        part_in(tile->gradient, &tile->weights->output_bias).values);
}

// Takes the gradient in the logits to the output's weights and to `hidden`.
static void output_backward(const Tile *tile) {
    const TensorLayout *part = &tile->weights->output;
    int samples = tile_sample_count(tile);
    Matrix gradient = part_in(tile->gradient, part);
    tile->kernels->multiply(&(Product){.rows = part->rows,
                                       .columns = part->columns,
                                       .depth = samples,
                                       .left = matrix_operand(tile->logits),
                                       .right = matrix_operand(tile->hidden),
                                       .result = gradient,
                                       .addend = matrix_operand(gradient)});
    Product back = products_gated(tile->hidden, samples, tile->training->dropout);
    back.columns = part->columns;
    back.depth = part->rows;
    back.left = matrix_operand(tile->logits);
    back.transpose_left = true;
    back.right = weights_of(tile->weights, part);
    tile->kernels->multiply(&back);
}

double head_backward(Tile *tile, float scale) {
    const GcnWeights *weights = tile->weights;
    int samples = tile_sample_count(tile);
    float loss = loss_backward(tile, scale);
    output_backward(tile);
    products_add_bias_gradient(tile, &weights->head_bias, tile->hidden, samples);
    Product whole =
        products_gated(last_output(tile), tile->row_count, tile->training->layer_dropout);
    if (tile->shape->level == GCN_NODE_LEVEL) {
        node_layer_backward(tile, whole);
    } else {
        graph_layer_backward(tile, whole);
    }
    return loss;
}
