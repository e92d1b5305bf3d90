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
    const Bfloat16Kernels *bfloat16; // NULL where there are none

    // Set by whoever uses the tile.
    const GcnTraining *training; // a zeroed one to predict
    uint64_t seed;               // for dropout
    float *gradient;             // the block that the backward pass adds to

    int run_count, row_count;
    TileRun *runs;

    int *run_of_row;    // rows
    int *vector_of_row; // rows: a job vector, or GCN_NO_VECTOR
    int *labels;        // samples

    Matrix features;                            // rows x features
    Matrix aggregated_features[MAX_DIRECTIONS]; // the same, aggregated
    Matrix outputs[GCN_MAX_LAYERS];             // rows x hidden
    Matrix aggregated[MAX_DIRECTIONS];          // rows x hidden, for the layer in hand
    Matrix partial;                             // rows x hidden, for a sum of several products
    Matrix means, maxima, contexts;             // runs x hidden
    int *max_rows;                              // laid out as `maxima`
    Matrix hidden;                              // samples x hidden
    Matrix logits;                              // classes x samples
    float *class_weights;                       // classes
    float *transposes;                          // of the weights
    void *memory;                               // behind all of these

    // For bfloat16, and made on its first use.
    float *paired_weights;             // laid out as the weights
    float *paired_left, *paired_right; // the factors of the product in hand
    void *paired_memory;

    int row_capacity;
    long prepared_version;
    bool prepared_pairs; // `transposes` holds pairs of bfloat16 too
} Tile;

// The shape and the weights outlive the tile.
ALLOCATES Tile *tile_create(const GcnShape *shape, const GcnWeights *weights, int max_rows,
                            int max_runs);
void tile_destroy(Tile *tile);

// Sets `training` for passes that go forward and backward, and brings the transposed and rounded
// weights up to date. Each thread makes its own, which is quicker than fetching them from another
// core's cache.
void tile_prepare(Tile *tile, const GcnTraining *training);

void tile_clear(Tile *tile);
void tile_add_run(Tile *tile, const Topology *topology, const float *features, const int *labels,
                  bool with_vectors);

static inline int tile_sample_count(const Tile *tile) {
    return tile->shape->level == GCN_NODE_LEVEL ? tile->row_count : tile->run_count;
}

// An input, and the weights that multiply it.
typedef struct {
    Matrix input;
    const TensorLayout *part;
} Term;

// Completes `whole`, which lacks the factors and their sizes, with the sum over the terms of input
// x weights or, going backward, input x transposed weights.
void tile_sum_terms(const Tile *tile, Product whole, const Term *terms, int count, bool backward);

// Adds transposed input x `deltas` to the gradient of the term's weights.
void tile_add_gradient(const Tile *tile, Term term, Matrix deltas, int rows);
void tile_add_bias_gradient(const Tile *tile, const TensorLayout *bias, Matrix deltas, int rows);

// `stream` tells the tile's uses of dropout apart.
void tile_dropout(const Tile *tile, Matrix values, int rows, float rate, int stream);
// A product that takes a gradient back through the ReLU and dropout that left `values`, in place.
Product tile_gated_product(Matrix values, int rows, float dropout);
