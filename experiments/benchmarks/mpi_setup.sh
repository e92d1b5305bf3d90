# shellcheck shell=bash
# Sourced by the scripts that run searches: finds wfhps, lets mpirun run anywhere, and enters a
# scratch folder that is removed on exit. WFHPS names another program than this tree's.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
wfhps=${WFHPS:-$root/build/wfhps}
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit

# ask STORE SQL prints the rows as CSV, without the header.
ask() {
    "$wfhps" query "$1" "$2" --format csv | tail -n +2 | tr -d '\r'
}
