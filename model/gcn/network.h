// The inside of a Gcn, for the files of this folder.
#pragma once

#include "common/os/threads.h"
#include "model/gcn/device.h"
#include "model/gcn/tile.h"

struct Gcn {
    GcnShape shape;
    uint64_t seed;
    long steps;
    GcnWeights weights;
    Adam *adam;
    Threads *threads;
    // These are made on first use, as a small batch leaves most threads idle.
    Tile **tiles;            // one for each thread
    float **shard_gradients; // one for each place in the threads' window

    const GcnDevice *device; // NULL on the processor
    void *device_state;

    int graph_count, run_count;
    Topology *topologies;
    GcnRun *runs;
    int *label_counts;                // runs x classes
    const GcnInputCache *input_cache; // may be NULL
};

static inline const Topology *network_topology(const Gcn *gcn, int run) {
    return &gcn->topologies[gcn->runs[run].graph];
}

// The rows that a tile should have for its activations to stay in cache. One run may have more.
int network_tile_rows(const Gcn *gcn);

// The thread's tile, which fits any bound graph. It is one of float32 where bfloat16 cannot run.
Tile *network_tile(Gcn *gcn, int thread, GcnPrecision precision);

// Takes the tile's runs as far as their logits.
void network_forward(Tile *tile);
