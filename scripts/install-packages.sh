#!/usr/bin/env bash
# Installs whatever is missing of the Debian or Ubuntu packages that build wfhps.
# With --tests, also those that test and check it.
set -euo pipefail

packages=(build-essential cmake pkg-config openmpi-bin libopenmpi-dev libsqlite3-dev sqlite3
    libgsl-dev libopenblas-dev libcjson-dev libcsv-dev libpopt-dev zlib1g-dev)
if [ "${1:-}" = --tests ]; then
    packages+=(libcmocka-dev git procps file shellcheck python3 python3-venv python3-jsonschema
        gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)
    # Each is a list of names, of which the first that this release offers is taken. Ubuntu has no
    # Chromium outside a snap, and the test that needs it skips.
    packages+=("clang-format-14 clang-format" "clang-tidy-14 clang-tidy" "chromium coreutils")
fi

if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu: see docs/install.md for what must be installed." >&2
    exit 0
fi

is_installed() {
    [ "$(dpkg-query --show --showformat='${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

first_offered() {
    local names name
    read -ra names <<<"$1"
    for name in "${names[@]}"; do
        if apt-get --simulate install "$name" >/dev/null 2>&1; then break; fi
    done
    echo "$name"
}

missing=()
for choice in "${packages[@]}"; do
    is_installed "${choice%% *}" || missing+=("$choice")
done
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" -eq 0 ] || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
for i in "${!missing[@]}"; do
    if [[ ${missing[i]} == *" "* ]]; then missing[i]=$(first_offered "${missing[i]}"); fi
done
echo "Installing ${missing[*]}" >&2
"${as_root[@]}" apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
