// Kernels that follow a batch's runs and edges.
#include "model/gpu/launch.cuh"

// A block takes one run.
static __global__ void gather(GpuBatch batch, Matrix result, const float *features, int columns) {
    GpuRun run = batch.runs[blockIdx.x];
    for (int i = threadIdx.x; i < run.job_count * columns; i += BLOCK_THREADS) {
        int row = run.first_row + i / columns;
        result.values[size_t(row) * result.stride + i % columns] =
            features[run.first_cell * columns + i];
        if (i % columns == 0) {
            batch.row_runs[row] = blockIdx.x;
        }
    }
}

void gpu_gather(GpuBatch batch, Matrix result, const float *features, int feature_count) {
    launch(gather, size_t(batch.run_count) * BLOCK_THREADS, batch, result, features, feature_count);
}

static __global__ void aggregate(GpuBatch batch, Matrix result, GpuSparse adjacency, Matrix source,
                                 int quads) {
    int row = thread_number() / quads;
    int quad = thread_number() % quads;
    if (row >= batch.row_count) {
        return;
    }
    const GpuRun &run = batch.runs[batch.row_runs[row]];
    int first_row = run.first_row;
    const int *start = adjacency.starts + run.first_job + row - first_row;
    Quad sum = {};
#pragma unroll 4
    for (int entry = start[0], end = start[1]; entry < end; entry++) {
        sum.add(quad_at(source, first_row + adjacency.sources[entry], quad),
                adjacency.weights[entry]);
    }
    quad_at(result, row, quad) = sum;
}

void gpu_aggregate(GpuBatch batch, Matrix result, GpuSparse adjacency, Matrix source, int columns) {
    int quads = quad_count(columns);
    launch(aggregate, size_t(batch.row_count) * quads, batch, result, adjacency, source, quads);
}

static __global__ void pool(GpuBatch batch, GpuPooled pooled, Matrix source, int columns) {
    int place = thread_number() / columns;
    int column = thread_number() % columns;
    if (place >= batch.run_count) {
        return;
    }
    GpuRun run = batch.runs[place];
    float sum = 0;
    float max = -INFINITY;
    int max_row = run.first_row;
#pragma unroll 8
    for (int row = run.first_row; row < run.first_row + run.job_count; row++) {
        float value = source.values[size_t(row) * source.stride + column];
        sum += value;
        if (value > max) {
            max = value;
            max_row = row;
        }
    }
    if (pooled.sums.values) {
        pooled.sums.values[size_t(place) * pooled.sums.stride + column] = sum;
    }
    if (pooled.means.values) {
        pooled.means.values[size_t(place) * pooled.means.stride + column] = sum / run.job_count;
    }
    if (pooled.maxima.values) {
        size_t cell = size_t(place) * pooled.maxima.stride + column;
        pooled.maxima.values[cell] = max;
        pooled.max_rows[cell] = max_row;
    }
}

void gpu_pool(GpuBatch batch, GpuPooled pooled, Matrix source, int columns) {
    launch(pool, size_t(batch.run_count) * columns, batch, pooled, source, columns);
}

// Each cell has one thread, as atomic sums would not repeat.
static __global__ void add_vector_gradient(GpuBatch batch, Matrix gradient, int vector_count,
                                           GpuSparse users, Matrix deltas, int quads) {
    int vector = thread_number() / quads;
    int quad = thread_number() % quads;
    if (vector >= vector_count) {
        return;
    }
    Quad sum = quad_at(gradient, vector, quad);
    for (int entry = users.starts[vector]; entry < users.starts[vector + 1]; entry++) {
#pragma unroll 8
        for (int place = 0; place < batch.run_count; place++) {
            const GpuRun &run = batch.runs[place];
            int job = users.sources[entry] - run.first_job;
            if (run.with_vectors && job >= 0 && job < run.job_count) {
                sum.add(quad_at(deltas, run.first_row + job, quad));
            }
        }
    }
    quad_at(gradient, vector, quad) = sum;
}

void gpu_add_vector_gradient(GpuBatch batch, Matrix gradient, int vector_count, GpuSparse users,
                             Matrix deltas, int columns) {
    int quads = quad_count(columns);
    launch(add_vector_gradient, size_t(vector_count) * quads, batch, gradient, vector_count, users,
           deltas, quads);
}
