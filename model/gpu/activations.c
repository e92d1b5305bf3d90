#include "model/gpu/passes.h"

#include <stdlib.h>

enum { ALIGNMENT = 256 };

// Hands out pieces of one block. With no block it only measures.
typedef struct {
    char *block;
    size_t used;
} GpuArena;

static void *take(GpuArena *arena, size_t count, size_t size) {
    void *piece = arena->block ? arena->block + arena->used : NULL;
    arena->used += (count * size / ALIGNMENT + 1) * ALIGNMENT;
    return piece;
}

static Matrix take_matrix(GpuArena *arena, int rows, int stride) {
    return (Matrix){take(arena, (size_t)rows * stride, sizeof(float)), stride};
}

static size_t lay_out(GpuActivations *all, const GcnShape *shape) {
    GpuArena arena = {.block = all->memory};
    int rows = all->max_rows;
    int runs = all->max_runs;
    int samples = shape->level == GCN_NODE_LEVEL ? rows : runs;
    int width = kernel_padded(shape->hidden_size);
    all->batch.runs = take(&arena, runs, sizeof(GpuRun));
    all->batch.row_runs = take(&arena, rows, sizeof(int));
    all->features = take_matrix(&arena, rows, kernel_padded(shape->feature_count));
    for (int i = 0; i < direction_count(shape->edges); i++) {
        all->aggregated_features[i] = take_matrix(&arena, rows, all->features.stride);
        all->aggregated[i] = take_matrix(&arena, rows, width);
    }
    for (int layer = 0; layer < shape->layer_count; layer++) {
        all->outputs[layer] = take_matrix(&arena, rows, width);
    }
    all->partial = take_matrix(&arena, rows, width);
    if (shape->pooling == GCN_POOL_MEAN || shape->pooling == GCN_POOL_BOTH) {
        all->pooled.means = take_matrix(&arena, runs, width);
    }
    if (shape->pooling == GCN_POOL_MAX || shape->pooling == GCN_POOL_BOTH) {
        all->pooled.maxima = take_matrix(&arena, runs, width);
        all->pooled.max_rows = take(&arena, (size_t)runs * width, sizeof(int));
    }
    all->contexts = take_matrix(&arena, runs, width);
    all->hidden = take_matrix(&arena, samples, width);
    all->logits = take_matrix(&arena, samples, shape->class_count);
    all->losses = take(&arena, rows, sizeof(float));
    all->ones = take(&arena, rows, sizeof(float));
    return arena.used;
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
