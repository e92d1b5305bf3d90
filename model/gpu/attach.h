// Training on an NVIDIA GPU, in a build with WFHPS_CUDA.
#pragma once

#include "common/base/error.h"
#include "model/gcn/gcn.h"

// Fails if this build has no CUDA.
bool gpu_check_build(Error *error);
// Also fails if this host has no GPU.
bool gpu_prepare(Error *error);

// After gpu_prepare has succeeded, moves a network that has taken no step to the GPU for good.
// Results then differ from the processor's in rounding, and in which values dropout takes.
// gcn_probe is not for such a network.
void gpu_attach(Gcn *gcn);
