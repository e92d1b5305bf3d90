// The GPUs that a job was given, NVIDIA's or AMD's, and how its workers divide them.
#pragma once

#include "common/base/text.h"

#include <stdint.h>

// What one process sees.
typedef struct {
    int count;
    uint64_t identity; // the same for the workers of a host that see the same devices
} GpuSet;

// The devices that CUDA_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES lists, or else
// all of this host's. It loads no driver.
GpuSet gpus_here(void);

// How many workers the devices serve if each needs `share` of one, or several whole ones.
int gpus_capacity(int count, double share);

// Adds the NAME=VALUE entries that leave a program only its own devices. `position` counts from 0
// among the workers that share the set, and is below its capacity.
void gpus_restrict(StringList *environment, double share, int position);
