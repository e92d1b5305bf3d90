#!/bin/bash
# Runs a search under Slurm, and submits itself again until the search's budget is spent.
#
#   sbatch [SBATCH_OPTION...] search.sbatch EXPERIMENT STORE [SEARCH_OPTION...]
#
#SBATCH --job-name=wfhps
#SBATCH --ntasks=64
#SBATCH --time=02:00:00
set -euo pipefail

experiment=${1:?expected EXPERIMENT STORE} store=${2:?expected EXPERIMENT STORE}

# Options given to sbatch do not reach the next job by themselves. Slurm's own SBATCH_* variables
# and the lines above do, so any that are not listed here belong there.
same_allocation=(
    --job-name="$SLURM_JOB_NAME" --partition="$SLURM_JOB_PARTITION" --ntasks="$SLURM_NTASKS"
    --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}"
    --time="$(squeue --noheader --jobs="$SLURM_JOB_ID" --format=%l)"
    ${SLURM_JOB_ACCOUNT:+--account="$SLURM_JOB_ACCOUNT"}
    ${SLURM_JOB_QOS:+--qos="$SLURM_JOB_QOS"}
)

ask_store() {
    wfhps query "$store" "$1" --format csv | tail -n 1
}

count_finished() {
    if [ -e "$store" ]; then
        ask_store "select count(*) from results where finished is not null"
    else
        echo 0
    fi
}

finished_before=$(count_finished)
status=0
mpirun --bind-to none -n "$SLURM_NTASKS" \
    wfhps search "$experiment" --store "$store" "${@:3}" || status=$?

# A job that finished no trial would only be followed by another like it.
if [ "$(count_finished)" -eq "$finished_before" ]; then
    exit "$status"
fi
# A search that has only a time budget has no end to reach. One whose rank died has no reason.
unfinished="select coalesce(reason, 'killed') in ('allocation', 'time', 'killed') and
    (json_type(experiment, '$.search.trials') is not null or
     json_type(experiment, '$.search.time') is null)
    from runs order by run desc limit 1"
if [ "$(ask_store "$unfinished")" = 1 ]; then
    sbatch "${same_allocation[@]}" --dependency="afterany:$SLURM_JOB_ID" "$0" "$@"
fi
exit "$status"
