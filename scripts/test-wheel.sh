#!/usr/bin/env bash
# Tries a wheel in a new Debian root that has only Python: first without MPI, then with Open MPI.
# Needs root and mmdebstrap. Usage: test-wheel.sh WHEEL [DEBIAN_RELEASE]
set -euo pipefail
wheel=$(realpath "$1")
root=$(mktemp -d)
trap 'rm -rf --one-file-system "$root"' EXIT

# The mounts end with their namespace.
inside() {
    # shellcheck disable=SC2016
    unshare --mount bash -euc 'mount --rbind /proc "$1/proc"; mount --rbind /dev "$1/dev"
        mount --rbind /sys "$1/sys"; exec chroot "$1" bash -euc "cd /tmp; $2"' bash "$root" \
        "PATH=/venv/bin:/usr/bin:/usr/sbin; $1"
}

mmdebstrap --quiet --variant=apt --include=python3,python3-venv "${2:-bookworm}" "$root"
cp "$wheel" "$root/tmp"
cat >"$root/tmp/function.py" <<'PYTHON'
import sys, wfhps
results = wfhps.search(lambda t: t.suggest_float("x", -1, 2) ** 2, trials=20, store=sys.argv[1])
assert results.best.value < 0.01
PYTHON

inside 'python3 -m venv /venv; pip install --quiet --no-index ./*.whl; wfhps init > starter.json
    wfhps search starter.json --set search.trials=4; python function.py local.db'
inside 'apt-get update -qq; apt-get install -qq --no-install-recommends openmpi-bin >/dev/null 2>&1'
inside 'export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    mpirun --oversubscribe -n 3 wfhps search starter.json --set search.trials=8
    mpirun --oversubscribe -n 3 python function.py ranks.db'
echo "The wheel works."
