#!/usr/bin/env bash
# Runs the package's tests against a build. Tests that need Optuna or pandas skip without them.
# Usage: run.sh BUILD_FOLDER [PYTEST_ARGUMENT...]    WFHPS_TEST_PYTHON names the interpreter.
set -euo pipefail
build=$(realpath "$1")
cd "$(dirname "$0")"
python=${WFHPS_TEST_PYTHON:-$build/tools/bin/python}
[ -x "$python" ] || python=python3
if ! "$python" -c 'import pytest' 2>/dev/null; then
    echo "Skipped: $python has no pytest." >&2
    exit 77
fi
export PATH=$build:$PATH PYTHONPATH=$build/python OPENBLAS_NUM_THREADS=1
exec "$python" -m pytest --quiet -rs -p no:cacheprovider "${@:2}"
