// A tile is a few whole runs, which go forward and backward while their activations are in cache.
// Going backward, each activation is overwritten by the gradient from before its ReLU, which
// is called its delta.
#pragma once

#include "model/gcn/weights.h"

typedef struct {
    const Topology *topology;
    int first_row;
} TileRun;

// In the shapes below a row is a job, and a sample is a job or, at graph level, a run.
typedef struct {
    const GcnShape *shape;
    const GcnWeights *weights;
    const Kernels *kernels;
    const Bfloat16Kernels *bfloat16; // NULL in float32

    // Set by whoever uses the tile.
    const GcnTraining *training; // a zeroed one to predict
    uint64_t seed;               // for dropout
    float *gradient;             // the block that the backward pass adds to

    int run_count, row_count;
    TileRun *runs;

    int *run_of_row;    // rows
    int *vector_of_row; // rows: a job vector, or GCN_NO_VECTOR
    int *labels;        // samples

    Prefetch *prefetch; // the next tile's features

    // The first layer takes either the features and their aggregates, or both packed side by side
    // (products_pack) in `inputs`. Those lie in the input cache, or else in `input_room`.
    Matrix features, aggregated_features[MAX_DIRECTIONS]; // rows x features
    Matrix inputs, input_room;

    Matrix outputs[GCN_MAX_LAYERS];    // rows x hidden
    Matrix aggregated[MAX_DIRECTIONS]; // rows x hidden, for the layer in hand
    Matrix partial;                    // rows x hidden, for a sum of several products
    Matrix means, maxima, contexts;    // runs x hidden
    int *max_rows;                     // laid out as `maxima`
    Matrix hidden;                     // samples x hidden
    Matrix logits;                     // classes x samples
    float *class_weights;              // classes
    float *transposes;                 // of the weights; in bfloat16, of their pairs

    // For bfloat16: the weights, and the factors of the product in hand.
    float *paired_weights, *paired_left, *paired_input, *paired_deltas;

    void *memory;          // behind all of these
    long prepared_version; // of the weights that were transposed and rounded
} Tile;

// The shape and the weights outlive the tile. Without `bfloat16` it works in float32.
ALLOCATES Tile *tile_create(const GcnShape *shape, const GcnWeights *weights,
                            const Bfloat16Kernels *bfloat16, int max_rows, int max_runs);
void tile_destroy(Tile *tile);

// To load a tile, clear it. Then add for each run its features or, for all runs alike, its packed
// inputs, and after those the run itself.
void tile_clear(Tile *tile);
void tile_add_features(Tile *tile, const float *features, int job_count);
void tile_add_packed_inputs(Tile *tile, float *inputs, int job_count);
void tile_add_run(Tile *tile, const Topology *topology, const int *labels, bool with_vectors);

// The places that `count` factors take.
static inline int tile_packed_width(const Tile *tile, int count) {
    return tile->bfloat16 ? kernel_pairs(count) : count;
}

static inline int tile_sample_count(const Tile *tile) {
    return tile->shape->level == GCN_NODE_LEVEL ? tile->row_count : tile->run_count;
}

// `stream` tells the tile's uses of dropout apart.
void tile_dropout(const Tile *tile, Matrix values, int rows, float rate, int stream);
