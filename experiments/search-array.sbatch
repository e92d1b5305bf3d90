#!/bin/bash
# Runs one search as a Slurm job array. Each task joins the search with one worker, whenever it gets
# its turn, and they all share one budget. Tasks that start after it is spent end at once.
#
#   sbatch --array=1-20 --gpus=1 [SBATCH_OPTION...] search-array.sbatch EXPERIMENT STORE [SEARCH_OPTION...]
#
# `scancel --signal=USR1 JOB_TASK` lets one task finish its trial and leave.
#
#SBATCH --job-name=wfhps
#SBATCH --array=1-8
#SBATCH --ntasks=1
#SBATCH --time=02:00:00
set -euo pipefail

experiment=${1:?expected EXPERIMENT STORE} store=${2:?expected EXPERIMENT STORE}

# Without --batch or --full, scancel signals only a job's steps, so this one passes the signal on.
(srun --quiet --overlap --nodes=1 --ntasks=1 --gres=none sleep infinity ||
    [ $? != $((128 + $(kill -l USR1))) ] || kill -USR1 $$) >/dev/null 2>&1 &

# A later --workers among the search's options wins.
exec wfhps search "$experiment" --store "$store" --join --workers 1 "${@:3}"
