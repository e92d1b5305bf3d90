#!/usr/bin/env bash
# Runs searches through the shipped scripts on a private two-node Slurm, and checks how they end.
# Each scenario gets a cluster of its own, and takes from ten seconds to three minutes.
#
#   scenarios.sh [resubmit|array|array_resubmit|checkpoints|programs|suspend|extend|drain|pmix]...
set -euo pipefail
here=$(dirname "$(realpath "$0")")
if [ -z "${SLURM_LOGS:-}" ]; then
    (($#)) || set -- resubmit array array_resubmit checkpoints programs suspend extend drain pmix
    for scenario; do
        "$here/private_cluster.sh" "$here/scenarios.sh" "$scenario"
    done
    exit
fi
# shellcheck source=experiments/benchmarks/mpi_setup.sh
source "$here/../mpi_setup.sh"
PATH=$(dirname "$wfhps"):$PATH
scenario=$1

# experiment SHELL_CODE SEARCH_MEMBERS [MODEL_MEMBERS]: each trial runs the code, and reports x.
experiment() {
    # shellcheck disable=SC2016
    printf 'set -e\n%s\necho "wfhps: {\\"loss\\": $1}"\n' "$1" >trial.sh
    cat >e.json <<END
{"model": {"type": "command", "run": ["bash", "trial.sh", "{x}"] ${3:+, $3}},
 "space": {"x": {"type": "float", "low": 0, "high": 1}}, "objectives": {"loss": "minimize"},
 "search": {"surrogate": "random", $2}}
END
}

# submit SCRIPT [SBATCH_OPTION...] prints the job's id.
submit() {
    sbatch --parsable "${@:2}" "$root/experiments/$1" e.json e.db
}

fail() {
    tail -n 30 slurm-*.out >&2
    "$wfhps" query e.db "select * from interruptions" >&2
    echo "$scenario: $1" >&2
    exit 1
}

expect() {
    [ "$(ask e.db "$1" | paste -sd ' ')" = "$2" ] || fail "$1 gave $(ask e.db "$1"), not $2"
}

await() {
    local deadline=$((SECONDS + 90))
    until [ "$(ask e.db "$1" 2>/dev/null)" = "$2" ]; do
        ((SECONDS < deadline)) || fail "gave up waiting for $1"
        sleep 0.5
    done
}

expect_complete() {
    await_jobs 400 || fail "the jobs did not end"
    expect "select count(*), sum(state = 'complete' and loss = x) from results" "$1,$1"
    [ -z "$(squeue --noheader --states=TIMEOUT,FAILED)" ] || fail "a job failed or ran out of time"
}

running="select count(*) from results where state = 'running'"

resubmit() {
    experiment 'sleep 10' '"trials": 30, "grace": 2'
    submit search.sbatch --nodes=2 --ntasks=4 --mem=500 --time=1 >/dev/null
    expect_complete 30
    expect "select count(*) > 1 from runs" 1
    expect "select count(distinct host) from workers" 2
}

# Six tasks on the two nodes, whose limits are set apart while they wait.
array() {
    experiment 'sleep 7' '"trials": 80, "grace": 2'
    local job
    job=$(submit search-array.sbatch --array=1-6 --cpus-per-task=2 --time=1 --hold)
    scontrol update JobId="${job}_2" TimeLimit=2
    scontrol update JobId="${job}_4" TimeLimit=3
    scontrol update JobId="${job}_6" TimeLimit=4
    scontrol release "$job"
    expect_complete 80
    expect "select count(*) > 1 from runs" 1
    expect "select count(distinct host) from workers" 2
    expect "select count(*) from interruptions where reason != 'allocation'" 0
}

array_resubmit() {
    experiment 'sleep 10' '"trials": 14, "grace": 2'
    submit search.sbatch --array=1-2 --ntasks=2 --time=1 >/dev/null
    expect_complete 14
    [ "$(squeue --noheader --states=all --array | wc -l)" = 4 ] || fail "expected four jobs"
}

# Each trial needs three allocations.
checkpoints() {
    # shellcheck disable=SC2016
    experiment 'step=$(cat "$WFHPS_DIR/step" 2>/dev/null || echo 0)
trap "stopping=1" TERM
while ((step < 110)); do
    sleep 1 || true
    echo "wfhps: {\"step\": $((++step)), \"loss\": 1}"
    [ -z "${stopping:-}" ] || { echo $step >"$WFHPS_DIR/step" && exit 0; }
done' '"trials": 3, "grace": 5' '"resumes": true'
    submit search.sbatch --nodes=2 --ntasks=4 --time=1 >/dev/null
    expect_complete 3
    expect "select count(*) from runs" 3
    expect "select count(*), min(step), max(step) from curves" 330,1,110
}

programs() {
    cat >ranks.c <<'END'
#include <mpi.h>
#include <stdlib.h>
int main(int count, char **arguments) {
    int size;
    MPI_Init(&count, &arguments);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Finalize();
    return size != atoi(arguments[1]);
}
END
    mpicc ranks.c -o ranks
    cat >fit.py <<'END'
import lightning, torch
class Line(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 1)
    def training_step(self, batch):
        return self.layer(batch).square().mean()
    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)
trainer = lightning.Trainer(max_epochs=1, logger=False, enable_checkpointing=False)
trainer.fit(Line(), torch.utils.data.DataLoader(torch.ones(4, 1)))
assert trainer.world_size == 1
END
    experiment "./ranks 1
mpirun --oversubscribe -n 2 ./ranks 2
srun --overlap --nodes=1 --ntasks=1 true
'$root/experiments/benchmarks/peers.sh' fit.py" '"trials": 3'
    submit search.sbatch --nodes=2 --ntasks=4 --ntasks-per-node=2 --time=6 >/dev/null
    expect_complete 3
    expect "select count(distinct host) from workers where trials > 0" 2

    # The step that the scripts keep for scancel must not hold the job's processors.
    rm -r e.db*
    experiment 'srun --immediate=20 true' '"trials": 2'
    submit search-array.sbatch --array=1 >/dev/null
    expect_complete 2
}

# For longer than the job's limit, the trials' limit and the workers' timeout.
suspend() {
    # shellcheck disable=SC2016
    experiment 'for _ in $(seq 20); do sleep 0.5; done' '"trials": 6, "trial_time": 25, "grace": 2'
    local job
    job=$(submit search.sbatch --nodes=2 --ntasks=4 --time=1)
    await "$running" 3
    scontrol suspend "$job"
    sleep 65
    scontrol resume "$job"
    expect_complete 6
    expect "select reason from runs" trials
    expect "select count(*) from interruptions" 0
    expect "select max(seconds) < 20 from results" 1
}

extend() {
    experiment 'sleep 75' '"trials": 3'
    local job
    job=$(submit search.sbatch --nodes=2 --ntasks=4 --time=1)
    await "$running" 3
    scontrol update JobId="$job" TimeLimit=3
    expect_complete 3
    expect "select reason from runs" trials
}

drain_by() {
    rm -rf e.db* go
    local job
    job=$(submit "${@:3}" --time=5)
    await "$running" "$2"
    sleep 2
    scancel --signal=USR1 ${1:+"$1"} "$job"
    sleep 3
    touch go
    expect_complete "$2"
    expect "select reason from runs" drained
}

drain() {
    experiment 'until [ -e go ]; do sleep 0.2; done' '"trials": 100'
    local reach
    for reach in "" --batch --full; do
        drain_by "$reach" 3 search.sbatch --nodes=2 --ntasks=4
        drain_by "$reach" 1 search-array.sbatch --array=1
    done
    drain_by "" 1 search.sbatch --nodes=1 --ntasks=2
}

pmix() {
    experiment 'sleep 1' '"trials": 1000, "time": 4'
    srun --mpi=pmix --nodes=1 --ntasks=3 wfhps search e.json >slurm-pmix.out 2>&1
    expect "select count(*) from workers where trials > 0" 2
    grep -q "To resume: srun --mpi=pmix -n 3 .*wfhps search" slurm-pmix.out || fail "wrong advice"
}

"$scenario"
printf '%-15s passed in %3d s: %s\n' "$scenario" "$SECONDS" \
    "$(ask e.db 'select count(*) from results') trials; runs: $(ask e.db 'select reason from runs' | xargs)"
