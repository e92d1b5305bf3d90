// What a worker, and the evaluator that it starts, know of the search.
#pragma once

#include "common/experiment/experiment.h"
#include "transport/message.h"

typedef struct {
    Experiment *experiment; // for the owner to free
    uint64_t fingerprint;   // of the master's data
    CpuShare cpu_share;
    int gpu_position; // among the workers that see the same GPUs
} WorkerConfig;

bool worker_config_read(WorkerConfig *worker_config, const Message *setup, Error *error);

// Returns the descriptor of a file in memory, for a child to inherit, or -1.
int worker_config_write_file(const WorkerConfig *worker_config, Error *error);
bool worker_config_read_file(WorkerConfig *worker_config, int descriptor, Error *error);
