#!/usr/bin/env bash
# Installs missing packages, then runs every test and check: the tests on a build with warnings as
# errors, some of them again under the sanitizers, and the formatters and linters.
set -euo pipefail
cd "$(dirname "$0")/.."
cores=$(nproc)

stage() {
    echo "== $1 (after ${SECONDS}s)"
}

stage "Packages"
scripts/install-packages.sh --tests
if [ ! -x build/tools/bin/optuna ]; then
    python3 -m venv build/tools
    build/tools/bin/pip install --quiet ruff==0.17.8 mypy==2.5.0 pytest optuna==5.1.0 pandas
fi

stage "Build"
cmake -S . -B build -DWFHPS_STRICT=ON >/dev/null
cmake --build build --parallel "$cores" >/dev/null

stage "Format, lint and types"
scripts/lint.sh

stage "Sanitizers"
scripts/test-sanitized.sh

stage "Kernels on Arm"
scripts/test-arm.sh

stage "All tests"
(cd build && ctest --parallel "$cores" --output-on-failure)
stage "CUDA back end"
scripts/test-cuda.sh
stage "Passed"
