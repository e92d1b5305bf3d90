// What the CUDA files share.
#pragma once

extern "C" {
#include "model/gpu/gpu.h"
}

#include <cuda_runtime.h>

// Ends the process unless the status is success.
void gpu_check(cudaError_t status);

constexpr int BLOCK_THREADS = 256;

// Runs the kernel on at least `count` threads.
template <typename Kernel, typename... Arguments>
void launch(Kernel kernel, size_t count, Arguments... arguments) {
    kernel<<<(count + BLOCK_THREADS - 1) / BLOCK_THREADS, BLOCK_THREADS>>>(arguments...);
    gpu_check(cudaGetLastError());
}

__device__ inline size_t thread_number() {
    return size_t{blockIdx.x} * BLOCK_THREADS + threadIdx.x;
}

// Threads take four columns at a time, for loads of 16 bytes.
struct alignas(16) Quad {
    float lanes[4];

    __device__ void add(Quad other, float scale = 1) {
        for (int i = 0; i < 4; i++) {
            lanes[i] += scale * other.lanes[i];
        }
    }
};

inline int quad_count(int columns) {
    return (columns + 3) / 4;
}

__device__ inline Quad &quad_at(Matrix matrix, int row, int quad) {
    return reinterpret_cast<Quad *>(matrix.values + size_t(row) * matrix.stride)[quad];
}
