// The network's forward and backward passes on the GPU. Where the processor takes a few runs at a
// time, to stay in cache, the GPU takes each layer of a whole batch at once.
#pragma once

#include "model/gpu/inputs.h"

// A row is a job, and a sample is a job or, at graph level, a run. Going backward, each activation
// is overwritten by the gradient from before its ReLU.
typedef struct {
    int max_rows, max_runs;
    GpuBatch batch;
    Matrix features, aggregated_features[MAX_DIRECTIONS]; // rows x features
    Matrix outputs[GCN_MAX_LAYERS];                       // rows x hidden
    Matrix aggregated[MAX_DIRECTIONS], partial;           // rows x hidden
    GpuPooled pooled;                                     // runs x hidden
    Matrix contexts;                                      // runs x hidden
    Matrix hidden;                                        // samples x hidden
    Matrix logits;                                        // samples x classes, with no padding
    float *losses, *ones;                                 // rows
    void *memory;                                         // holds all of them
} GpuActivations;

// Makes room for a batch, starting from zeroed activations. gpu_free(memory) releases them.
void gpu_activations_reserve(GpuActivations *activations, const GcnShape *shape, int rows,
                             int runs);

typedef struct {
    const GcnShape *shape;
    const GcnWeights *layout;
    const GpuInputs *inputs;
    const GpuActivations *activations; // with the batch in place
    const GcnTraining *training;
    uint64_t seed;
    float *weights, *gradient;
} GpuPass;

GpuLogits gpu_forward(const GpuPass *pass);
// Adds to the gradient, once the logits have been replaced with theirs.
void gpu_backward(const GpuPass *pass);
