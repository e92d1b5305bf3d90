// The network's parameters, in one block with rows padded for the kernels. A gradient is another
// block of the same layout.
#pragma once

#include "model/gcn/topology.h"

// Where one tensor lies. A part that the shape leaves out has no rows.
typedef struct {
    int rows, columns;
    int offset, stride;
    // Where a tile keeps its own copies of a factor of the dense products. Only those that a
    // gradient passes through have a transpose.
    bool is_multiplied, is_transposed;
    int transposed_offset, transposed_stride;
    int paired_offset, paired_transposed_offset; // for bfloat16
} TensorLayout;

typedef struct {
    TensorLayout neighbours[MAX_DIRECTIONS], skip, bias;
} LayerTensors;

enum { MAX_PARTS = GCN_MAX_LAYERS * 4 + 7 };

typedef struct {
    LayerTensors layers[GCN_MAX_LAYERS];
    TensorLayout vectors;
    TensorLayout head_job, head_mean, head_max, head_bias;
    TensorLayout output, output_bias;

    // The parts that are present, and each one's place in the callers' unpadded block.
    int part_count;
    TensorLayout parts[MAX_PARTS];
    GcnTensor tensors[MAX_PARTS];

    int count, padded_count, transposed_count, paired_count, paired_transposed_count;
    float *values, *gradient;
    long version; // from 1; whoever changes the values raises it
} GcnWeights;

// Draws the initial values.
void weights_init(GcnWeights *weights, const GcnShape *shape, uint64_t seed);
void weights_release(GcnWeights *weights);

// Copy between a padded block and the unpadded one that `tensors` describes.
void weights_export(const GcnWeights *weights, const float *padded, float *unpadded);
void weights_import(GcnWeights *weights, const float *unpadded);
// As gcn_update_average.
void weights_update_average(const GcnWeights *weights, float *average, float rate);

static inline Matrix part_in(float *block, const TensorLayout *part) {
    return (Matrix){block + part->offset, part->stride};
}

static inline Operand weights_of(const GcnWeights *weights, const TensorLayout *part) {
    return matrix_operand(part_in(weights->values, part));
}
