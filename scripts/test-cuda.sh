#!/usr/bin/env bash
# Where nvcc is installed, compiles the CUDA back end, links it into the program and runs its tests,
# which skip without a GPU. Borrows the finished build/, so that nothing else is compiled again, and
# leaves it without CUDA.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v nvcc >/dev/null; then
    echo "Skipped: nvcc is not installed."
    exit 0
fi

build_with() {
    cmake -S . -B build "$@" >/dev/null
    cmake --build build --target wfhps model_gpu end_to_end_gpu_search --parallel "$(nproc)" >&2
}

trap 'build_with -DWFHPS_CUDA=OFF -UCMAKE_CUDA_ARCHITECTURES 2>/dev/null' EXIT
# Later GPUs compile the code of this one architecture as they load it.
build_with -DWFHPS_CUDA=ON -DCMAKE_CUDA_ARCHITECTURES=75
(cd build && ctest --tests-regex gpu --output-on-failure)
