#!/usr/bin/env bash
# Follows docs/tutorial.md in the working folder: saves its files and runs its commands.
set -euo pipefail
source=$(dirname "$0")/../../..

# Without a Slurm, a job runs at once on this host.
if ! command -v await_jobs >/dev/null; then
    await_jobs() { :; }
    mkdir stand-in && ln -s /bin/true stand-in/squeue && ln -s /bin/true stand-in/srun
    PATH=$PWD/stand-in:$PATH
    sbatch() (
        export SLURM_JOB_ID=1 SLURM_NTASKS
        output=slurm-1.out
        for option; do
            case $option in
            --ntasks=*) SLURM_NTASKS=${option#*=} ;;
            --output=*) output=${option#*=} ;;
            --time=*) ;;
            --wrap) set -- -c "${2/mpirun/mpirun -n $SLURM_NTASKS}" && break ;;
            *) break ;;
            esac
            shift
        done
        export SLURM_JOB_NAME=job SLURM_JOB_PARTITION=main
        bash "$@" >"$output" 2>&1
    )
fi

# Each block of that language, with a line `await_jobs` after each if it is shell code.
blocks() {
    awk -v language="$1" '$0 == "```" && inside { inside = 0; if (language == "sh") print "await_jobs" }
        inside { print }
        $0 == "```" language { inside = 1 }' "$source/docs/tutorial.md"
}

blocks python >train.py
blocks json >experiment.json
cp "$source/experiments/search.sbatch" .
eval "$(blocks sh)"
