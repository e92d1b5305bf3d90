#!/usr/bin/env bash
# Installs missing packages, builds, tunes the graph network on simulated runs under mpirun, and
# prints the Pareto front. Running it again resumes the same search.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/install-packages.sh
echo "Building build/wfhps" >&2
cmake -S . -B build >/dev/null
cmake --build build --target wfhps --parallel "$(nproc)" >/dev/null

# One worker a core, and the master, which needs next to none.
cores=$(nproc)
ranks=$((1 + (cores < 8 ? cores : 8)))
OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
    mpirun --oversubscribe -n "$ranks" \
    build/wfhps search experiments/simulated.json --store build/simulated.db
echo "To see more: build/wfhps report build/simulated.db -o report.html" >&2
