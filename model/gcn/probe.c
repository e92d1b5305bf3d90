// The gradient of one run's prediction with respect to its features and its edges.
#include "model/gcn/convolution.h"
#include "model/gcn/head.h"
#include "model/gcn/network.h"
#include "model/gcn/products.h"

#include <stdlib.h>
#include <string.h>

static float dot(const float *first, const float *second, int count) {
    // Independent sums, which the compiler turns into vectors. Both rows are padded with zeros.
    float sums[KERNEL_PADDING] = {0};
    for (int i = 0; i < count; i += KERNEL_PADDING) {
        for (int lane = 0; lane < KERNEL_PADDING; lane++) {
            sums[lane] += first[i + lane] * second[i + lane];
        }
    }
    float total = 0;
    for (int lane = 0; lane < KERNEL_PADDING; lane++) {
        total += sums[lane];
    }
    return total;
}

// An edge adds weight * (source's input x W) to its target. `plain` has no edge weights.
static void add_edge_gradient(const Tile *tile, int layer, const Topology *plain, float *gradient) {
    Matrix messages = tile->partial;
    for (int i = 0; i < direction_count(tile->shape->edges); i++) {
        Term term = {convolution_input(tile, layer), &tile->weights->layers[layer].neighbours[i]};
        products_forward(tile, (Product){.rows = tile->row_count, .result = messages}, &term, 1);
        const Adjacency *incoming = &plain->incoming[i];
        for (int job = 0; job < plain->job_count; job++) {
            const float *deltas = matrix_from_row(tile->outputs[layer], job).values;
            for (int entry = incoming->starts[job]; entry < incoming->starts[job + 1]; entry++) {
                if (incoming->edges[entry] != SELF_LOOP) {
                    const float *message =
                        matrix_from_row(messages, incoming->sources[entry]).values;
                    gradient[incoming->edges[entry]] +=
                        incoming->weights[entry] * dot(deltas, message, tile->shape->hidden_size);
                }
            }
        }
    }
}

static void write_feature_gradient(Tile *tile, float *gradient) {
    Matrix padded = tile->aggregated_features[0];
    convolution_feature_gradient(tile, padded);
    size_t columns = tile->shape->feature_count;
    for (int job = 0; job < tile->row_count; job++) {
        memcpy(gradient + job * columns, matrix_from_row(padded, job).values,
               columns * sizeof(float));
    }
}

static double probe_backward(Tile *tile, const Topology *plain, const GcnProbe *probe) {
    int labelled = 0;
    for (int i = 0; i < tile_sample_count(tile); i++) {
        labelled += probe->labels[i] != GCN_NO_LABEL;
    }
    double loss = head_backward(tile, 1 / (float)labelled);
    if (probe->edge_gradient) {
        memset(probe->edge_gradient, 0, plain->edge_count * sizeof(float));
    }
    for (int layer = tile->shape->layer_count - 1; layer >= 0; layer--) {
        if (probe->edge_gradient) {
            add_edge_gradient(tile, layer, plain, probe->edge_gradient);
        }
        if (layer > 0) {
            convolution_backward(tile, layer);
        }
    }
    if (probe->feature_gradient) {
        write_feature_gradient(tile, probe->feature_gradient);
    }
    return loss;
}

double gcn_probe(Gcn *gcn, const GcnProbe *probe) {
    const Topology *plain = &gcn->topologies[probe->graph];
    GcnGraph graph = {plain->job_count, plain->edge_count, plain->edges, plain->vectors};
    Topology weighted = topology_make(&graph, gcn->shape.edges, probe->edge_weights);
    static const GcnTraining no_dropout;
    unsigned state = kernels_flush_subnormals();

    Tile *tile = network_tile(gcn, 0, GCN_FLOAT32);
    tile_clear(tile);
    tile->training = &no_dropout;
    products_prepare(tile);
    tile->gradient = gcn->weights.gradient; // only as scratch: a step clears it first
    tile_add_features(tile, probe->features, plain->job_count);
    tile_add_run(tile, &weighted, probe->labels, true);
    network_forward(tile);
    if (probe->probabilities) {
        head_probabilities(tile, probe->probabilities);
        head_forward(tile);
    }
    double loss = probe_backward(tile, plain, probe);

    kernels_restore_subnormals(state);
    topology_release(&weighted);
    return loss;
}
