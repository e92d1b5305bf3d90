#!/usr/bin/env bash
# Runs the unit tests, the fuzzers' seeds and a short end-to-end pass under ASan and UBSan, and the
# tests of threaded code under TSan.
set -euo pipefail
cd "$(dirname "$0")/.."
cores=$(nproc)

end_to_end=(end_to_end_{command_line,search,own_program,release,steering,monitor})
threaded=(common_threads model_network workflow_detector_training telemetry_monitor
    master_store_faults surrogate_batch)

ctest=(ctest --parallel "$cores" --output-on-failure --no-tests=error)

any_of() {
    local IFS='|'
    echo "^($*)\$"
}

cmake -S . -B build/sanitized -DWFHPS_SANITIZE=ON >/dev/null
cmake --build build/sanitized --target unit_tests "${end_to_end[@]}" --parallel "$cores" >/dev/null
(
    cd build/sanitized
    "${ctest[@]}" --label-regex unit
    # A search survives the crash of a worker, so findings go to files, where none is missed. Open
    # MPI leaks from modules that it has unloaded, which no suppression can name.
    rm -f finding.*
    status=0
    ASAN_OPTIONS=detect_leaks=0:handle_abort=1:log_path=$PWD/finding \
        UBSAN_OPTIONS=abort_on_error=1:log_path=$PWD/finding \
        "${ctest[@]}" --tests-regex "$(any_of "${end_to_end[@]}")" || status=1
    if cat finding.* 2>/dev/null; then status=1; fi
    exit $status
)

cmake -S . -B build/threads -DWFHPS_SANITIZE_THREADS=ON >/dev/null
cmake --build build/threads --target "${threaded[@]}" --parallel "$cores" >/dev/null
cd build/threads
# TSan's shadow memory does not fit the address randomisation of recent kernels.
setarch --addr-no-randomize "${ctest[@]}" --tests-regex "$(any_of "${threaded[@]}")"
