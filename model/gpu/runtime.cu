// The device, its memory, and the work that cuBLAS does.
#include "model/gpu/launch.cuh"

#include <cstdio>
#include <cstdlib>
#include <cublas_v2.h>

static cublasHandle_t blas;

static void end_process(const char *reason) {
    fprintf(stderr, "wfhps: error: the GPU failed: %s\n", reason);
    _Exit(ERROR_FAILURE);
}

void gpu_check(cudaError_t status) {
    if (status != cudaSuccess) {
        end_process(cudaGetErrorString(status));
    }
}

static void blas_check(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS) {
        end_process(cublasGetStatusString(status));
    }
}

bool gpu_open(Error *error) {
    if (blas) {
        return true;
    }
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaSuccess) {
        const char *rank = getenv("WFHPS_LOCAL_RANK");
        status = cudaSetDevice(rank ? int(strtoul(rank, nullptr, 10) % count) : 0);
    }
    if (status != cudaSuccess) {
        return error_fail(error, "no usable GPU: %s", cudaGetErrorString(status));
    }
    blas_check(cublasCreate(&blas));
    return true;
}

void *gpu_new(const void *host, size_t bytes) {
    void *memory = nullptr;
    gpu_check(cudaMalloc(&memory, bytes + 1));
    if (host) {
        gpu_upload(memory, host, bytes);
    } else {
        gpu_zero(memory, bytes);
    }
    return memory;
}

void gpu_free(void *memory) {
    gpu_check(cudaFree(memory));
}

void gpu_zero(void *memory, size_t bytes) {
    gpu_check(cudaMemsetAsync(memory, 0, bytes));
}

void gpu_upload(void *memory, const void *host, size_t bytes) {
    // Pageable memory is staged before this returns, so the caller may reuse it.
    gpu_check(cudaMemcpyAsync(memory, host, bytes, cudaMemcpyHostToDevice));
}

void gpu_download(void *host, const void *memory, size_t bytes) {
    gpu_check(cudaMemcpy(host, memory, bytes, cudaMemcpyDeviceToHost));
}

// cuBLAS is column-major, so it is given the transposed equation: result' = right' x left'.
void gpu_multiply(GpuProduct product) {
    const float one = 1;
    const float kept = product.accumulate ? 1 : 0;
    blas_check(cublasSgemm(blas, product.transpose_right ? CUBLAS_OP_T : CUBLAS_OP_N,
                           product.transpose_left ? CUBLAS_OP_T : CUBLAS_OP_N, product.columns,
                           product.rows, product.depth, &one, product.right.values,
                           product.right.stride, product.left.values, product.left.stride, &kept,
                           product.result.values, product.result.stride));
}

double gpu_sum_magnitudes(const float *values, int count) {
    float sum = 0;
    blas_check(cublasSasum(blas, count, values, 1, &sum));
    return sum;
}

double gpu_length(const float *values, int count) {
    float length = 0;
    blas_check(cublasSnrm2(blas, count, values, 1, &length));
    return length;
}
