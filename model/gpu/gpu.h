// Memory and arithmetic on an NVIDIA GPU, for the network in this folder. Only a build with
// WFHPS_CUDA defines these functions.
//
// Pointers are to the GPU's memory unless they are called `host`. Matrices are padded as the
// processor's kernels want them. Work is queued in order, and every sum has a fixed order, so
// results repeat on one kind of GPU. Any failure after gpu_open ends the process with a message.
#pragma once

#include "model/kernels/kernels.h"

// Takes the GPU that WFHPS_LOCAL_RANK selects. Later calls do nothing.
bool gpu_open(Error *error);

// A copy of `host`, or zeros if that is NULL.
void *gpu_new(const void *host, size_t bytes);
void gpu_free(void *memory);
void gpu_zero(void *memory, size_t bytes);
void gpu_upload(void *memory, const void *host, size_t bytes);
void gpu_download(void *host, const void *memory, size_t bytes);

// The jobs of all the bound graphs are numbered through, and so are those of all the bound runs.
typedef struct {
    int job_count;
    int first_job;     // among the graphs' jobs
    int first_row;     // in the batch
    int with_vectors;  // false when dropout takes them away
    size_t first_cell; // among the runs' jobs
    size_t first_label;
} GpuRun;

typedef struct {
    int run_count, row_count;
    GpuRun *runs;
    int *row_runs; // each row's place in `runs`
} GpuBatch;

// Compressed rows. An adjacency has a row for each of the graphs' jobs, and its sources count from
// the first job of the same graph.
typedef struct {
    int *starts, *sources;
    float *weights;
} GpuSparse;

// Fills the batch's `row_runs`, and copies its runs' rows of `features` to `result`.
void gpu_gather(GpuBatch batch, Matrix result, const float *features, int feature_count);
void gpu_aggregate(GpuBatch batch, Matrix result, GpuSparse adjacency, Matrix source, int columns);

typedef struct {
    int rows, columns, depth;
    Matrix result, left, right;
    bool transpose_left, transpose_right, accumulate;
} GpuProduct;

void gpu_multiply(GpuProduct product);

// What is added to a product before its ReLU and dropout. Only the bias is required.
typedef struct {
    const float *bias;
    Matrix addend;   // a row for each row
    Matrix contexts; // a row for each run
    Matrix vectors;  // a row for each learned vector, chosen by:
    const int *job_vectors;
    float dropout;
    uint64_t seed;
} GpuActivation;

void gpu_activate(GpuBatch batch, Matrix values, int rows, int columns, GpuActivation activation);

// A row for each run, of values or of their gradients. Each part is optional.
typedef struct {
    Matrix sums, means, maxima;
    int *max_rows; // laid out as `maxima`
} GpuPooled;

void gpu_pool(GpuBatch batch, GpuPooled pooled, Matrix source, int columns);

// The optional parts of the gradient that reaches an activation.
typedef struct {
    Matrix addends[2];
    GpuPooled pooled;
    float dropout;
} GpuDeltas;

// Overwrites an activation with the gradient from before its ReLU and dropout.
void gpu_gate(GpuBatch batch, Matrix values, int rows, int columns, GpuDeltas deltas);

// Adds to each vector's row of `gradient` the deltas of the jobs that `users` lists for it.
void gpu_add_vector_gradient(GpuBatch batch, Matrix gradient, int vector_count, GpuSparse users,
                             Matrix deltas, int columns);

typedef struct {
    int samples, classes;
    bool by_job;
    float *values; // samples x classes, with no padding
    const float *bias;
} GpuLogits;

// Turns the logits into probabilities.
void gpu_softmax(GpuLogits logits);
// Turns logits into the gradient of the weighted cross-entropy, and leaves each sample's share of
// that in `losses`. The bound runs' `labels` are negative where there is none.
void gpu_cross_entropy(GpuBatch batch, GpuLogits logits, const int *labels,
                       const float *class_weights, float *losses);

// Both wait for the GPU.
double gpu_sum_magnitudes(const float *values, int count);
double gpu_length(const float *values, int count);

void gpu_adam(float *weights, const float *gradient, float *mean, float *square, int count,
              AdamUpdate update);
