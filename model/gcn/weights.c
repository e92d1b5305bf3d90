#include "model/gcn/weights.h"

#include "common/base/rng.h"
#include "model/gcn/arena.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    GcnWeights *weights;
    char prefix[16];
    bool is_first_layer;
    double bounds[MAX_PARTS]; // each part starts uniform between -bound and bound
} LayoutBuilder;

static TensorLayout add_part(LayoutBuilder *builder, const char *name, TensorLayout part,
                             double bound) {
    GcnWeights *weights = builder->weights;
    int index = weights->part_count++;
    GcnTensor *tensor = &weights->tensors[index];
    *tensor = (GcnTensor){.rows = part.rows, .columns = part.columns, .offset = weights->count};
    snprintf(tensor->name, sizeof tensor->name, "%s.%s", builder->prefix, name);
    weights->count += part.rows * part.columns;

    part.offset = weights->padded_count;
    part.stride = kernel_stride(part.columns);
    weights->padded_count += part.rows * part.stride;
    if (part.is_multiplied) {
        part.paired_offset = weights->paired_count;
        weights->paired_count += kernel_pairs(part.rows) * part.stride;
    }
    if (part.is_transposed) {
        part.transposed_stride = kernel_stride(part.rows);
        part.transposed_offset = weights->transposed_count;
        part.paired_transposed_offset = weights->paired_transposed_count;
        weights->transposed_count += part.columns * part.transposed_stride;
        weights->paired_transposed_count += kernel_pairs(part.columns) * part.transposed_stride;
    }
    builder->bounds[index] = bound;
    weights->parts[index] = part;
    return part;
}

static TensorLayout add_matrix(LayoutBuilder *builder, const char *name, int rows, int columns,
                               double bound) {
    TensorLayout part = {.rows = rows,
                         .columns = columns,
                         .is_multiplied = true,
                         .is_transposed = !builder->is_first_layer};
    return add_part(builder, name, part, bound);
}

static TensorLayout add_rows(LayoutBuilder *builder, const char *name, int rows, int columns,
                             double bound) {
    return add_part(builder, name, (TensorLayout){.rows = rows, .columns = columns}, bound);
}

// Glorot's initialisation, as in PyTorch Geometric, with all the terms of a layer as its fan-in.
static LayerTensors add_layer(LayoutBuilder *builder, const GcnShape *shape, int layer) {
    snprintf(builder->prefix, sizeof builder->prefix, "layer%d", layer + 1);
    builder->is_first_layer = layer == 0;
    int inputs = layer == 0 ? shape->feature_count : shape->hidden_size;
    int width = shape->hidden_size;
    bool has_skip =
        shape->skip == GCN_SKIP_LEARNED || (shape->skip == GCN_SKIP_IDENTITY && layer == 0);
    double bound = sqrt(6.0 / (inputs * (direction_count(shape->edges) + has_skip) + width));

    LayerTensors parts = {0};
    if (shape->edges == GCN_EDGES_SEPARATE) {
        parts.neighbours[0] = add_matrix(builder, "parents", inputs, width, bound);
        parts.neighbours[1] = add_matrix(builder, "children", inputs, width, bound);
    } else {
        parts.neighbours[0] = add_matrix(builder, "weight", inputs, width, bound);
    }
    if (has_skip) {
        parts.skip = add_matrix(builder, "skip", inputs, width, bound);
    }
    parts.bias = add_rows(builder, "bias", 1, width, 0);
    return parts;
}

// Initialised as PyTorch's Linear is.
static void add_head(LayoutBuilder *builder, const GcnShape *shape) {
    GcnWeights *weights = builder->weights;
    int width = shape->hidden_size;
    bool has_job = shape->level == GCN_NODE_LEVEL;
    bool has_mean = shape->pooling == GCN_POOL_MEAN || shape->pooling == GCN_POOL_BOTH;
    bool has_max = shape->pooling == GCN_POOL_MAX || shape->pooling == GCN_POOL_BOTH;
    double bound = 1 / sqrt(width * (has_job + has_mean + has_max));

    snprintf(builder->prefix, sizeof builder->prefix, "head");
    builder->is_first_layer = false;
    if (has_job) {
        weights->head_job = add_matrix(builder, "job", width, width, bound);
    }
    if (has_mean) {
        weights->head_mean = add_matrix(builder, "mean", width, width, bound);
    }
    if (has_max) {
        weights->head_max = add_matrix(builder, "max", width, width, bound);
    }
    weights->head_bias = add_rows(builder, "bias", 1, width, bound);

    snprintf(builder->prefix, sizeof builder->prefix, "output");
    weights->output = add_rows(builder, "weight", shape->class_count, width, 1 / sqrt(width));
    weights->output_bias = add_rows(builder, "bias", 1, shape->class_count, 1 / sqrt(width));
}

static void draw_part(GcnWeights *weights, const TensorLayout *part, double bound, Rng *rng) {
    for (int row = 0; bound > 0 && row < part->rows; row++) {
        float *values = matrix_from_row(part_in(weights->values, part), row).values;
        for (int column = 0; column < part->columns; column++) {
            values[column] = (float)(bound * (2 * rng_uniform(rng) - 1));
        }
    }
}

void weights_init(GcnWeights *weights, const GcnShape *shape, uint64_t seed) {
    *weights = (GcnWeights){.version = 1};
    LayoutBuilder builder = {.weights = weights};
    for (int layer = 0; layer < shape->layer_count; layer++) {
        weights->layers[layer] = add_layer(&builder, shape, layer);
    }
    add_head(&builder, shape);
    if (shape->vector_count > 0) {
        // From zero, so that a job without a vector is like one of which nothing was learned.
        snprintf(builder.prefix, sizeof builder.prefix, "jobs");
        // GCN_NO_VECTOR picks the row before them, which no gradient moves from zero.
        weights->padded_count += kernel_stride(shape->hidden_size);
        weights->vectors =
            add_rows(&builder, "vectors", shape->vector_count, shape->hidden_size, 0);
    }
    weights->values = arena_new(2 * (size_t)weights->padded_count * sizeof(float));
    weights->gradient = weights->values + weights->padded_count;
    Rng rng = rng_make(seed, 0);
    for (int i = 0; i < weights->part_count; i++) {
        draw_part(weights, &weights->parts[i], builder.bounds[i], &rng);
    }
}

void weights_release(GcnWeights *weights) {
    free(weights->values);
}

void weights_export(const GcnWeights *weights, const float *padded, float *unpadded) {
    for (int i = 0; i < weights->part_count; i++) {
        const TensorLayout *part = &weights->parts[i];
        for (int row = 0; row < part->rows; row++) {
            memcpy(unpadded + weights->tensors[i].offset + row * part->columns,
                   padded + part->offset + row * part->stride, part->columns * sizeof(float));
        }
    }
}

void weights_import(GcnWeights *weights, const float *unpadded) {
    weights->version++;
    // Training that diverged leaves NaN in the padding too.
    memset(weights->values, 0, weights->padded_count * sizeof(float));
    for (int i = 0; i < weights->part_count; i++) {
        const TensorLayout *part = &weights->parts[i];
        for (int row = 0; row < part->rows; row++) {
            memcpy(weights->values + part->offset + row * part->stride,
                   unpadded + weights->tensors[i].offset + row * part->columns,
                   part->columns * sizeof(float));
        }
    }
}

// In blocks of a fixed length, which the compiler turns into vectors. This is no kernel, because a
// fused multiply-add would round it differently from set to set.
static void average_row(float *restrict average, const float *restrict values, int count,
                        float rate) {
    int i = 0;
    for (; i + KERNEL_PADDING <= count; i += KERNEL_PADDING) {
        _Pragma("GCC unroll 16") for (int lane = 0; lane < KERNEL_PADDING; lane++) {
            average[i + lane] += rate * (values[i + lane] - average[i + lane]);
        }
    }
    for (; i < count; i++) {
        average[i] += rate * (values[i] - average[i]);
    }
}

void weights_update_average(const GcnWeights *weights, float *average, float rate) {
    for (int i = 0; i < weights->part_count; i++) {
        const TensorLayout *part = &weights->parts[i];
        for (int row = 0; row < part->rows; row++) {
            average_row(average + weights->tensors[i].offset + row * part->columns,
                        weights->values + part->offset + row * part->stride, part->columns, rate);
        }
    }
}
