#include "model/gpu/passes.h"

#include <stdlib.h>

enum { ALIGNMENT = 256 };

// Hands out pieces of one block. With no block it only measures.
typedef struct {
    char *block;
    size_t used;
} Carver;

static void *carve(Carver *carver, size_t count, size_t size) {
    void *piece = carver->block ? carver->block + carver->used : NULL;
    carver->used += (count * size / ALIGNMENT + 1) * ALIGNMENT;
    return piece;
}

static Matrix carve_matrix(Carver *carver, int rows, int stride) {
    return (Matrix){carve(carver, (size_t)rows * stride, sizeof(float)), stride};
}

static size_t lay_out(GpuActivations *all, const GcnShape *shape) {
    Carver carver = {.block = all->memory};
    int rows = all->max_rows;
    int runs = all->max_runs;
    int samples = shape->level == GCN_NODE_LEVEL ? rows : runs;
    int width = kernel_padded(shape->hidden_size);
    all->batch.runs = carve(&carver, runs, sizeof(GpuRun));
    all->batch.row_runs = carve(&carver, rows, sizeof(int));
    all->features = carve_matrix(&carver, rows, kernel_padded(shape->feature_count));
    for (int i = 0; i < direction_count(shape->edges); i++) {
        all->heard_features[i] = carve_matrix(&carver, rows, all->features.stride);
        all->heard[i] = carve_matrix(&carver, rows, width);
    }
    for (int layer = 0; layer < shape->layer_count; layer++) {
        all->outputs[layer] = carve_matrix(&carver, rows, width);
    }
    all->partial = carve_matrix(&carver, rows, width);
    if (shape->pooling == GCN_POOL_MEAN || shape->pooling == GCN_POOL_BOTH) {
        all->pooled.means = carve_matrix(&carver, runs, width);
    }
    if (shape->pooling == GCN_POOL_MAX || shape->pooling == GCN_POOL_BOTH) {
        all->pooled.maxima = carve_matrix(&carver, runs, width);
        all->pooled.max_rows = carve(&carver, (size_t)runs * width, sizeof(int));
    }
    all->contexts = carve_matrix(&carver, runs, width);
    all->hidden = carve_matrix(&carver, samples, width);
    all->logits = carve_matrix(&carver, samples, shape->class_count);
    all->losses = carve(&carver, rows, sizeof(float));
    all->ones = carve(&carver, rows, sizeof(float));
    return carver.used;
}

void gpu_activations_reserve(GpuActivations *activations, const GcnShape *shape, int rows,
                             int runs) {
    if (rows <= activations->max_rows && runs <= activations->max_runs) {
        return;
    }
    gpu_free(activations->memory);
    *activations =
        (GpuActivations){.max_rows = rows > activations->max_rows ? rows : activations->max_rows,
                         .max_runs = runs > activations->max_runs ? runs : activations->max_runs};
    activations->memory = gpu_new(NULL, lay_out(activations, shape));
    lay_out(activations, shape);

    float *ones = memory_new(activations->max_rows, sizeof(float));
    for (int i = 0; i < activations->max_rows; i++) {
        ones[i] = 1;
    }
    gpu_upload(activations->ones, ones, activations->max_rows * sizeof(float));
    free(ones);
}
