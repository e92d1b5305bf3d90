#!/usr/bin/env bash
# Tests the avx512 and bfloat16 kernels on an x86-64 processor that lacks their instructions. The
# compiler splits the long vectors, and tests/cross/avx512/ stands in for the intrinsics.
# Arguments go to the compiler: -fsanitize=address, for example.
set -euo pipefail
cd "$(dirname "$0")/.."

out=build/avx512
mkdir -p "$out"
compile=(gcc -std=c17 -Og -Wall -Wextra -Werror -Wno-psabi -Wno-format-truncation
    -D_GNU_SOURCE '-D__builtin_cpu_supports(feature)=1' -Itests/cross -I. "$@")
objects=()

# Usage: add_set SET FLAGS SOURCE...
add_set() {
    local set=$1 flags
    read -ra flags <<<"$2"
    for source in "${@:3}"; do
        objects+=("$out/${set}_${source//\//_}.o")
        "${compile[@]}" -DKERNEL_SET="$set" "${flags[@]}" -c "$source" -o "${objects[-1]}"
    done
}

wide="-D__AVX512F__ -Itests/cross/avx512"
add_set portable -DHAVE_BFLOAT16 model/kernels/kernels.c model/kernels/vector/*.c model/gcn/*.c \
    model/optimiser.c common/os/threads.c common/base/{clock,error,log,memory,rng,text}.c \
    tests/model/gcn/network_reference.c
add_set avx2 "" model/kernels/vector/*.c
add_set avx512 "$wide" model/kernels/vector/*.c
add_set bfloat16 "$wide -DBFLOAT16_FACTORS" model/kernels/{bfloat16,vector/multiply}.c

for test in tests/model/kernels/test_kernels.c tests/model/gcn/test_network.c; do
    program=$out/$(basename "$test" .c)
    "${compile[@]}" -pthread "$test" "${objects[@]}" -lm -o "$program"
    "$program"
done
