#include "model/gcn/tile.h"

#include "common/base/rng.h"
#include "model/gcn/arena.h"

#include <stdlib.h>
#include <string.h>

static Matrix take_matrix(Arena *arena, int rows, int columns) {
    int stride = kernel_stride(columns);
    return (Matrix){arena_take(arena, (size_t)rows * stride, sizeof(float)), stride};
}

static void take_inputs(Tile *tile, Arena *arena, int rows, int runs) {
    const GcnShape *shape = tile->shape;
    tile->prefetch = arena_take(arena, 1, sizeof(Prefetch));
    PrefetchRange *ranges = arena_take(arena, runs, sizeof *ranges);
    if (tile->prefetch) {
        tile->prefetch->ranges = ranges;
    }
    tile->features = take_matrix(arena, rows, shape->feature_count);
    for (int i = 0; i < direction_count(shape->edges); i++) {
        tile->aggregated_features[i] = take_matrix(arena, rows, shape->feature_count);
    }
    int terms = direction_count(shape->edges) + (shape->skip != GCN_SKIP_NONE);
    int stride = terms * tile_packed_width(tile, shape->feature_count);
    size_t places = (size_t)rows * stride + KERNEL_PADDING;
    tile->input_room = (Matrix){arena_take(arena, places, sizeof(float)), stride};
}

static void take_pairs(Tile *tile, Arena *arena, int rows) {
    const GcnShape *shape = tile->shape;
    int width = shape->hidden_size;
    int inputs = shape->feature_count > width ? shape->feature_count : width;
    tile->paired_weights = arena_take(arena, tile->weights->paired_count, sizeof(float));
    // Weights pass through here on their way to being transposed.
    tile->paired_left =
        take_matrix(arena, rows > width ? rows : width, (MAX_DIRECTIONS + 1) * kernel_pairs(width))
            .values;
    tile->paired_input = take_matrix(arena, kernel_pairs(rows), inputs).values;
    tile->paired_deltas = take_matrix(arena, kernel_pairs(rows), width).values;
}

static void take_arrays(Tile *tile, Arena *arena, int rows, int runs) {
    const GcnShape *shape = tile->shape;
    int width = shape->hidden_size;
    int samples = kernel_padded(shape->level == GCN_NODE_LEVEL ? rows : runs);
    tile->runs = arena_take(arena, runs, sizeof(TileRun));
    tile->run_of_row = arena_take(arena, rows, sizeof(int));
    tile->vector_of_row = arena_take(arena, rows, sizeof(int));
    tile->labels = arena_take(arena, samples, sizeof(int));
    take_inputs(tile, arena, rows, runs);
    for (int i = 0; i < direction_count(shape->edges); i++) {
        tile->aggregated[i] = take_matrix(arena, rows, width);
    }
    for (int layer = 0; layer < shape->layer_count; layer++) {
        tile->outputs[layer] = take_matrix(arena, rows, width);
    }
    tile->hidden = take_matrix(arena, samples, width);
    tile->logits = take_matrix(arena, shape->class_count, samples);
    tile->class_weights = arena_take(arena, shape->class_count, sizeof(float));
    tile->means = take_matrix(arena, runs, width);
    tile->maxima = take_matrix(arena, runs, width);
    tile->contexts = take_matrix(arena, runs, width);
    tile->max_rows = arena_take(arena, (size_t)runs * tile->maxima.stride, sizeof(int));
    tile->partial = take_matrix(arena, rows, width);
    tile->transposes = arena_take(arena,
                                  tile->bfloat16 ? tile->weights->paired_transposed_count
                                                 : tile->weights->transposed_count,
                                  sizeof(float));
    if (tile->bfloat16) {
        take_pairs(tile, arena, rows);
    }
}

Tile *tile_create(const GcnShape *shape, const GcnWeights *weights, const Bfloat16Kernels *bfloat16,
                  int max_rows, int max_runs) {
    Tile *tile = memory_new(1, sizeof *tile);
    *tile =
        (Tile){.shape = shape, .weights = weights, .kernels = kernels_get(), .bfloat16 = bfloat16};
    Arena arena = {0};
    take_arrays(tile, &arena, max_rows, max_runs);
    arena_open(&arena);
    take_arrays(tile, &arena, max_rows, max_runs);
    tile->memory = arena.memory;
    return tile;
}

void tile_destroy(Tile *tile) {
    if (tile) {
        free(tile->memory);
        free(tile);
    }
}

void tile_clear(Tile *tile) {
    tile->run_count = 0;
    tile->row_count = 0;
    tile->inputs = (Matrix){NULL, tile->input_room.stride};
    tile->prefetch->count = 0;
}

void tile_add_features(Tile *tile, const float *features, int job_count) {
    tile->kernels->pad_rows(matrix_from_row(tile->features, tile->row_count), features, job_count,
                            tile->shape->feature_count);
}

// Runs that follow each other in memory, as those of a full batch do, are read where they lie.
void tile_add_packed_inputs(Tile *tile, float *inputs, int job_count) {
    if (tile->row_count == 0) {
        tile->inputs.values = inputs;
    }
    if (inputs == matrix_from_row(tile->inputs, tile->row_count).values) {
        return;
    }
    size_t row_bytes = tile->inputs.stride * sizeof(float);
    if (tile->inputs.values != tile->input_room.values) {
        memcpy(tile->input_room.values, tile->inputs.values, tile->row_count * row_bytes);
        tile->inputs = tile->input_room;
    }
    memcpy(matrix_from_row(tile->inputs, tile->row_count).values, inputs, job_count * row_bytes);
}

_Static_assert(GCN_NO_LABEL == -1 && GCN_NO_VECTOR == -1, "both are written with memset");

static void copy_or_clear(int *target, const int *source, int count) {
    if (source) {
        memcpy(target, source, count * sizeof *target);
    } else {
        memset(target, -1, count * sizeof *target);
    }
}

void tile_add_run(Tile *tile, const Topology *topology, const int *labels, bool with_vectors) {
    const GcnShape *shape = tile->shape;
    int first = tile->row_count;
    int jobs = topology->job_count;
    copy_or_clear(tile->labels + tile_sample_count(tile), labels,
                  shape->level == GCN_NODE_LEVEL ? jobs : 1);
    if (shape->vector_count > 0) {
        copy_or_clear(tile->vector_of_row + first, with_vectors ? topology->vectors : NULL, jobs);
    }
    for (int job = 0; shape->pooling != GCN_POOL_NONE && job < jobs; job++) {
        tile->run_of_row[first + job] = tile->run_count;
    }
    tile->runs[tile->run_count++] = (TileRun){topology, first};
    tile->row_count += jobs;
}

void tile_dropout(const Tile *tile, Matrix values, int rows, float rate, int stream) {
    if (rate > 0) {
        tile->kernels->dropout(values, rows, tile->shape->hidden_size, rate,
                               rng_derive(tile->seed, stream));
    }
}
