#!/bin/bash
# Runs a search under Slurm, and submits itself again until the search's budget is spent.
#
#   sbatch [SBATCH_OPTION...] search.sbatch EXPERIMENT STORE [SEARCH_OPTION...]
#
# `scancel --signal=USR1 JOB` lets the running trials finish, and submits no further job.
#
#SBATCH --job-name=wfhps
#SBATCH --ntasks=64
#SBATCH --time=02:00:00
set -euo pipefail

experiment=${1:?expected EXPERIMENT STORE} store=${2:?expected EXPERIMENT STORE}
# The last task of an array has the id of the whole array.
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}

ask_slurm() {
    squeue --noheader --jobs="$job" --format="$1" | sed -E '1!d; s/^(N\/A|\(null\))$//' || true
}

# Options given to sbatch do not reach the next job by themselves. Slurm's own SBATCH_* variables
# and the lines above do, so any that are not listed here belong there.
time_limit=$(ask_slurm %l) constraint=$(ask_slurm %f) gres=$(ask_slurm %b | sed -E 's/gres[:/]//g')
same_allocation=(
    --job-name="$SLURM_JOB_NAME" --partition="$SLURM_JOB_PARTITION" --ntasks="$SLURM_NTASKS"
    --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}"
    ${time_limit:+--time="$time_limit"}
    ${constraint:+--constraint="$constraint"}
    ${gres:+--gres="$gres"}
    ${SLURM_JOB_NUM_NODES:+--nodes="$SLURM_JOB_NUM_NODES"}
    ${SLURM_NTASKS_PER_NODE:+--ntasks-per-node="$SLURM_NTASKS_PER_NODE"}
    ${SLURM_MEM_PER_NODE:+--mem="$SLURM_MEM_PER_NODE"}
    ${SLURM_MEM_PER_CPU:+--mem-per-cpu="$SLURM_MEM_PER_CPU"}
    ${SLURM_MEM_PER_GPU:+--mem-per-gpu="$SLURM_MEM_PER_GPU"}
    ${SLURM_GPUS:+--gpus="$SLURM_GPUS"}
    ${SLURM_GPUS_PER_TASK:+--gpus-per-task="$SLURM_GPUS_PER_TASK"}
    ${SLURM_JOB_ACCOUNT:+--account="$SLURM_JOB_ACCOUNT"}
    ${SLURM_JOB_QOS:+--qos="$SLURM_JOB_QOS"}
    ${SLURM_JOB_RESERVATION:+--reservation="$SLURM_JOB_RESERVATION"}
    ${SLURM_ARRAY_TASK_ID:+--array="$SLURM_ARRAY_TASK_ID"}
)

ask_store() {
    wfhps query "$store" "$1" --format csv | tail -n 1 | tr -d '\r'
}

# Prints the numbers of finished trials, of steps, and of workers that trials have taken down.
count_progress() {
    ask_store "select (select count(*) from results where finished is not null),
        (select count(*) from curves),
        (select count(*) from interruptions where reason = 'its worker was lost')" 2>/dev/null ||
        echo 0,0,0
}

# A job that got no further would only be followed by another like it.
has_made_progress() {
    local finished steps losses
    IFS=, read -r finished steps losses < <(count_progress)
    ((finished > finished_before || steps > steps_before || losses > losses_before)) && return
    # Of a program that resumes but reports no steps, only the checkpoints tell.
    ((steps == 0)) &&
        [ "$(ask_store "select json_extract(experiment, '\$.model.resumes') $last_run")" = 1 ] &&
        [ -n "$(find "$store-trials" -type f ! -name wfhps.log -newermt "$started" -print -quit)" ]
}

# A search that has only a time budget has no end to reach. A dead rank leaves "signal", or no reason.
has_more_to_do() {
    [ "$(ask_store "select coalesce(reason, 'signal') in ('allocation', 'time', 'signal') and
        not drain_ordered and
        (json_type(experiment, '\$.search.time') is null or exists (select * from
            json_each(experiment, '\$.search') where key in ('trials', 'steps', 'target', 'patience')))
        $last_run")" = 1 ]
}

last_run="from runs order by run desc limit 1"
started=$(date '+%F %T')
IFS=, read -r finished_before steps_before losses_before < <(count_progress)

# The tasks of an array work on one search.
mpirun --bind-to none -n "$SLURM_NTASKS" \
    wfhps search "$experiment" --store "$store" ${SLURM_ARRAY_TASK_ID:+--join} "${@:3}" &
search=$!

is_last_job=false
trap 'is_last_job=true; kill -USR1 "$search" 2>/dev/null || true' USR1
trap 'is_last_job=true' TERM
# Without --batch or --full, scancel signals only a job's steps, so this one passes the signal on.
(srun --quiet --overlap --nodes=1 --ntasks=1 --gres=none sleep infinity ||
    [ $? != $((128 + $(kill -l USR1))) ] || kill -USR1 $$) >/dev/null 2>&1 &

# A signal ends the wait, but not the search.
while
    status=0
    wait "$search" || status=$?
    kill -0 "$search" 2>/dev/null
do :; done

if ! $is_last_job && has_made_progress && has_more_to_do; then
    # The next job would inherit this one's variables, and those for memory clash with its own.
    for name in "${!SLURM_@}"; do
        [[ $name = SLURM_CONF* || $name = SLURM_JWT ]] || export -n "${name?}"
    done
    sbatch "${same_allocation[@]}" --dependency="afterany:$job" "$0" "$@"
fi
exit "$status"
