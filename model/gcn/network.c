#include "model/gcn/network.h"

#include "model/gcn/convolution.h"
#include "model/gcn/head.h"

#include <stdlib.h>

Gcn *gcn_create(const GcnShape *shape, uint64_t seed, int threads) {
    Gcn *gcn = memory_new(1, sizeof *gcn);
    gcn->shape = *shape;
    gcn->seed = seed;
    weights_init(&gcn->weights, shape, seed);
    gcn->adam = adam_create(gcn->weights.padded_count);
    gcn->threads = threads_create(threads);
    gcn->tiles = memory_new(threads_count(gcn->threads), sizeof(Tile *));
    gcn->shard_gradients = memory_new(threads_window(gcn->threads), sizeof(float *));
    return gcn;
}

static void unbind(Gcn *gcn) {
    for (int i = 0; i < threads_count(gcn->threads); i++) {
        tile_destroy(gcn->tiles[i]);
        gcn->tiles[i] = NULL;
    }
    for (int i = 0; i < gcn->graph_count; i++) {
        topology_release(&gcn->topologies[i]);
    }
    free(gcn->topologies);
    free(gcn->runs);
    free(gcn->label_counts);
    gcn->input_cache = NULL;
}

void gcn_destroy(Gcn *gcn) {
    if (!gcn) {
        return;
    }
    if (gcn->device) {
        gcn->device->release(gcn);
    }
    unbind(gcn);
    free(gcn->tiles);
    for (int i = 0; i < threads_window(gcn->threads); i++) {
        free(gcn->shard_gradients[i]);
    }
    free(gcn->shard_gradients);
    threads_destroy(gcn->threads);
    adam_destroy(gcn->adam);
    weights_release(&gcn->weights);
    free(gcn);
}

const GcnShape *gcn_shape(const Gcn *gcn) {
    return &gcn->shape;
}

const GcnTensor *gcn_tensors(const Gcn *gcn, int *count) {
    *count = gcn->weights.part_count;
    return gcn->weights.tensors;
}

int gcn_weight_count(const Gcn *gcn) {
    return gcn->weights.count;
}

void gcn_get_weights(const Gcn *gcn, float *weights) {
    if (gcn->device) {
        gcn->device->fetch(gcn);
    }
    weights_export(&gcn->weights, gcn->weights.values, weights);
}

void gcn_set_weights(Gcn *gcn, const float *weights) {
    weights_import(&gcn->weights, weights);
    if (gcn->device) {
        gcn->device->send_weights(gcn);
    }
}

void gcn_update_average(const Gcn *gcn, float *average, float rate) {
    if (gcn->device) {
        gcn->device->fetch(gcn);
    }
    weights_update_average(&gcn->weights, average, rate);
}

void gcn_transfer(Gcn *gcn, Checkpoint *checkpoint) {
    checkpoint_transfer(checkpoint, gcn->weights.values, gcn->weights.padded_count * sizeof(float));
    gcn->weights.version++;
    adam_transfer(gcn->adam, checkpoint);
    CHECKPOINT_VALUE(checkpoint, gcn->steps);
}

static void count_labels(Gcn *gcn, int run) {
    const int *labels = gcn->runs[run].labels;
    int count = gcn->shape.level == GCN_NODE_LEVEL ? network_topology(gcn, run)->job_count : 1;
    for (int i = 0; labels && i < count; i++) {
        if (labels[i] != GCN_NO_LABEL) {
            gcn->label_counts[(size_t)run * gcn->shape.class_count + labels[i]]++;
        }
    }
}

void gcn_bind(Gcn *gcn, const GcnGraph *graphs, int graph_count, const GcnRun *runs,
              int run_count) {
    unbind(gcn);
    gcn->graph_count = graph_count;
    gcn->run_count = run_count;
    gcn->topologies = memory_new(graph_count, sizeof(Topology));
    for (int i = 0; i < graph_count; i++) {
        gcn->topologies[i] = topology_make(&graphs[i], gcn->shape.edges, NULL);
    }
    gcn->runs = memory_new(run_count, sizeof *runs);
    gcn->label_counts = memory_new((size_t)run_count * gcn->shape.class_count, sizeof(int));
    for (int run = 0; run < run_count; run++) {
        gcn->runs[run] = runs[run];
        count_labels(gcn, run);
    }
    if (gcn->device) {
        gcn->device->bind(gcn);
    }
}

int network_tile_rows(const Gcn *gcn) {
    return gcn->shape.hidden_size <= 32 ? 240 : 120;
}

Tile *network_tile(Gcn *gcn, int thread, GcnPrecision precision) {
    const Bfloat16Kernels *bfloat16 =
        precision == GCN_BFLOAT16 ? kernels_bfloat16(kernels_get()) : NULL;
    if (gcn->tiles[thread] && gcn->tiles[thread]->bfloat16 != bfloat16) {
        tile_destroy(gcn->tiles[thread]);
        gcn->tiles[thread] = NULL;
    }
    if (!gcn->tiles[thread]) {
        int max_rows = network_tile_rows(gcn);
        int max_runs = 1;
        for (int i = 0; i < gcn->graph_count; i++) {
            int jobs = gcn->topologies[i].job_count;
            int runs = network_tile_rows(gcn) / jobs;
            max_rows = jobs > max_rows ? jobs : max_rows;
            max_runs = runs > max_runs ? runs : max_runs;
        }
        gcn->tiles[thread] = tile_create(&gcn->shape, &gcn->weights, bfloat16, max_rows, max_runs);
    }
    return gcn->tiles[thread];
}

void network_forward(Tile *tile) {
    for (int layer = 0; layer < tile->shape->layer_count; layer++) {
        convolution_forward(tile, layer);
    }
    head_forward(tile);
}
