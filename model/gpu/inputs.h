// A network's bound graphs and runs, as the GPU holds them.
#pragma once

#include "model/gcn/network.h"
#include "model/gpu/gpu.h"

typedef struct {
    GpuSparse incoming[MAX_DIRECTIONS], outgoing[MAX_DIRECTIONS];
    int *job_vectors;
    GpuSparse vector_users; // for each learned vector, the jobs that have it
    float *features;
    int *labels;
    GpuRun *host_runs; // each bound run, with the fields that do not depend on the batch
} GpuInputs;

GpuInputs gpu_inputs_upload(const Gcn *gcn);
// Safe on zeroed inputs.
void gpu_inputs_release(GpuInputs *inputs);
