// The network's parameters, in one block with rows padded for the kernels. A gradient is another
// block of the same layout.
#pragma once

#include "model/gcn/topology.h"

// Where one tensor lies. A part that the shape leaves out has no rows.
typedef struct {
    int rows, columns;
    int offset, stride;
    bool is_multiplied; // a tile keeps its transpose, at these:
    int transposed_offset, transposed_stride;
} Part;

typedef struct {
    Part neighbours[MAX_DIRECTIONS], skip, bias;
} LayerParts;

enum { MAX_PARTS = GCN_MAX_LAYERS * 4 + 7 };

typedef struct {
    LayerParts layers[GCN_MAX_LAYERS];
    Part vectors;
    Part head_job, head_mean, head_max, head_bias;
    Part output, output_bias;

    // The parts that are present, and each one's place in the callers' unpadded block.
    int part_count;
    Part parts[MAX_PARTS];
    GcnTensor tensors[MAX_PARTS];

    int count, padded_count, transposed_count;
    float *values, *gradient;
    long version; // from 1; whoever changes the values raises it
} Weights;

// Draws the initial values.
void weights_init(Weights *weights, const GcnShape *shape, uint64_t seed);
void weights_release(Weights *weights);

// Copy between a padded block and the unpadded one that `tensors` describes.
void weights_export(const Weights *weights, const float *padded, float *unpadded);
void weights_import(Weights *weights, const float *unpadded);

static inline Matrix part_in(float *block, const Part *part) {
    return (Matrix){block + part->offset, part->stride};
}

static inline Operand weights_of(const Weights *weights, const Part *part) {
    return matrix_operand(part_in(weights->values, part));
}
