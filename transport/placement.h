// Where workers run, and how those of one host share its cores and GPUs.
#pragma once

#include "transport/gpus.h"
#include "transport/message.h"

#include <sched.h>

typedef struct {
    char host[72];
    cpu_set_t cores; // those that it may use
    GpuSet gpus;
} Placement;

// Of this process.
Placement placement_here(void);

// Workers that may use the same cores divide them, and each gets at least one thread.
CpuShare placement_cpu_share(const Placement *places, int count, int worker);

// How many cores the master may use, beyond one, that the workers on its host leave free. Each
// takes `threads`, or with 0 its share.
int placement_spare_cores(const Placement *master, const Placement *places, int count, int threads);

// How many of the workers before this one see the same GPUs.
int placement_gpu_position(const Placement *places, int worker);
// Fails, saying what to change, unless every worker can have `share` GPUs, which may be 0.
bool placement_check_gpus(const Placement *places, int count, double share, Error *error);
