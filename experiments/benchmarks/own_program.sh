#!/usr/bin/env bash
# Searches with the examples in experiments/own-program/pytorch, and compares what was stored with
# what the programs themselves recorded. `allocations` needs what slurm/private_cluster.sh does.
#
#   own_program.sh allocations
#   own_program.sh data_parallel|data_parallel_persistent|hydra_app [TRIALS]
set -euo pipefail
benchmarks=$(cd "$(dirname "$0")" && pwd)
if [ "${1-}" = allocations ] && [ -z "${SLURM_LOGS-}" ]; then
    exec "$benchmarks/slurm/private_cluster.sh" "$benchmarks/own_program.sh" "$@"
fi
# shellcheck source=experiments/benchmarks/mpi_setup.sh
source "$benchmarks/mpi_setup.sh"
examples=$root/experiments/own-program/pytorch
python=$("$benchmarks/peers.sh" -c 'import sys; print(sys.executable)')
PATH=$(dirname "$wfhps"):$(dirname "$python"):$PATH

# Each of two trials, one on each node, sleeps for longer than two jobs of a minute can give it.
allocations() {
    local options=(--set search.trials=2 --set search.surrogate=random --set search.grace=8
        --set search.threads=1)
    sbatch --nodes=2 --ntasks=3 --time=1 --mem=3000 "$root/experiments/search.sbatch" \
        "$examples/resumable.json" jobs.db "${options[@]}" \
        --set 'space.sleep={"type": "ordinal", "values": [2.2]}' >&2
    await_jobs 900
    cat slurm-*.out >&2
    wfhps search "$examples/resumable.json" --store unbroken.db "${options[@]}" \
        --set 'space.sleep={"type": "ordinal", "values": [0]}' >&2
    wfhps query jobs.db "select trial, state, seconds, count(*) + 1 as allocations, loss
        from results join (select trial from interruptions) using (trial) group by trial"
    ask jobs.db "select log from logs"
    local curves="select trial, step, loss from curves order by 1, 2"
    diff <(ask jobs.db "$curves") <(ask unbroken.db "$curves")
    [ "$(ask jobs.db "select count(*) from curves join results using (trial)
        where state = 'complete'")" = 80 ]
    echo "All 80 steps have the losses of a search that was never interrupted."
}

# search_and_compare EXAMPLE [TRIALS]
search_and_compare() {
    wfhps search "$examples/$1.json" ${2:+--set search.trials="$2"} --workers 1 >&2
    python "$benchmarks/own_program_check.py" "${1%_persistent}" "$1.db"
}

case ${1-} in
allocations) allocations ;;
data_parallel | data_parallel_persistent | hydra_app) search_and_compare "$@" ;;
*) echo "expected allocations, or the name of an example" >&2 && exit 2 ;;
esac
