#!/usr/bin/env bash
# Cross-compiles the tests of the kernels and the network for 64-bit Arm, runs them under qemu, and
# checks that the matrix product uses vector instructions there.
# Needs the packages gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user.
set -euo pipefail
cd "$(dirname "$0")/.."

out=build/arm
mkdir -p "$out"
compile=(aarch64-linux-gnu-gcc -std=c17 -O2 -Wall -Wextra -Werror -D_GNU_SOURCE -fno-math-errno
    -ffp-contract=fast -ffunction-sections -Itests/cross -I.)

objects=()
for source in model/kernels/*.c model/kernels/vector/*.c model/gcn/*.c model/optimiser.c \
    common/os/{side_by_side,threads}.c common/base/{clock,error,log,memory,rng,text}.c \
    tests/model/gcn/network_reference.c; do
    objects+=("$out/${source//\//_}.o")
    "${compile[@]}" -c "$source" -o "${objects[-1]}"
done

aarch64-linux-gnu-objdump -d "$out/model_kernels_vector_multiply.c.o" >"$out/multiply.txt"
if ! grep -qE 'fmla\s+v[0-9]+\.4s' "$out/multiply.txt"; then
    echo "The matrix product has no vector multiply-add on Arm." >&2
    exit 1
fi

for test in tests/model/kernels/test_kernels.c tests/model/gcn/test_network.c \
    tests/model/test_optimiser.c tests/common/test_threads.c; do
    program=$out/$(basename "$test" .c)
    # Leaves out what the tests never call, such as the saving of checkpoints.
    "${compile[@]}" -static -pthread -Wl,--gc-sections "$test" "${objects[@]}" -lm -o "$program"
    qemu-aarch64 "$program"
done
