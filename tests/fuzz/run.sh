#!/usr/bin/env bash
# Fuzzes the readers with libFuzzer, under ASan and UBSan. Needs clang with its runtime libraries.
# Usage: tests/fuzz/run.sh [SECONDS [READER...]]    The default is 60 seconds for each reader.
# What it learns stays in build-fuzz/corpus. An input that fails is saved in build-fuzz/failures,
# and `build-fuzz/tests/fuzz/fuzz_READER FILE` replays it.
set -euo pipefail
cd "$(dirname "$0")/../.."

seconds=${1:-60}
readers=("${@:2}")
[ ${#readers[@]} -gt 0 ] || readers=(experiment dag trace stampede wfformat telemetry protocol model state)
build="build-fuzz"

# The seeds for the model file are made here, so that they are always of the current format.
seed_model() {
    local file=$build/corpus/model/$1
    echo "{\"model\": {$2}, \"data\": {\"features\": [\"type\", \"runtime\"],
           \"simulate\": {\"jobs\": 6, \"runs\": 30}}}" >$build/seed.json
    $build/wfhps train $build/seed.json -o "$file" >/dev/null
}

cmake -S . -B $build -DCMAKE_C_COMPILER=clang -DWFHPS_SANITIZE=ON \
    -DCMAKE_C_FLAGS=-fsanitize=fuzzer-no-link >/dev/null
cmake --build $build --parallel "$(nproc)" --target "${readers[@]/#/fuzz_}" >/dev/null

status=0
for reader in "${readers[@]}"; do
    corpora=("$build/corpus/$reader")
    mkdir -p "${corpora[0]}" $build/failures
    if [ "$reader" = model ]; then
        cmake --build $build --parallel "$(nproc)" --target wfhps >/dev/null
        seed_model node '"type": "gcn", "hidden_size": 2, "epochs": 1'
        seed_model graph '"type": "gcn", "preset": "paper", "level": "graph", "hidden_size": 2'
        seed_model forest '"type": "forest", "trees": 2, "max_depth": 2'
    elif [ "$reader" = state ]; then
        cp tests/telemetry/format_1/*.safetensors "${corpora[0]}"
    else
        corpora+=("tests/fuzz/seeds/$reader")
    fi
    log=$build/$reader.log
    if "$build/tests/fuzz/fuzz_$reader" -max_total_time="$seconds" -timeout=200 -close_fd_mask=2 \
        -max_len=8192 -dict=tests/fuzz/words.dict -artifact_prefix="$build/failures/$reader-" \
        "${corpora[@]}" >"$log" 2>&1; then
        echo "$reader: $(tail -n 1 "$log")"
    else
        echo "$reader: FAILED, see $log"
        status=1
    fi
done
exit $status
