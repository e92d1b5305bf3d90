#!/usr/bin/env bash
# Measures what joining costs, by the trials' own clocks: how busy a joined worker is on 10 s trials,
# and how long the search stands still when its master goes. "hosts" and the late files are
# simulated by late_files.c.
set -euo pipefail
# shellcheck source=experiments/benchmarks/mpi_setup.sh
source "$(dirname "$0")/../mpi_setup.sh"

# start_job NUMBER HOSTS DELAY runs in the background, and logs its trials in times.NUMBER.
start_job() {
    env JOB="$1" LD_PRELOAD="$(dirname "$wfhps")/benchmarks/late_files.so" \
        LATE_FILES_CLIENT="$1" LATE_FILES_SECONDS="$3" LATE_FILES_JOURNAL="$PWD/journal" \
        LATE_FILES_HOST="host$(($1 % $2))" \
        "$wfhps" search e.json --join --workers 1 >"job$1.log" 2>&1 &
}

await_lines() {
    until [ -e "$1" ] && (($(wc -l <"$1") >= $2)); do
        ((SECONDS < 600)) || { tail ./*.log >&2 && exit 1; }
        sleep 0.1
    done
}

# begin TRIAL_SECONDS HOSTS DELAY starts a master and another job, in a new folder.
begin() {
    cd "$(mktemp -d -p "$scratch")"
    mkdir journal
    cat >trial.sh <<END
started=\$EPOCHREALTIME
sleep $1
echo "\$started \$EPOCHREALTIME" >>times.\$JOB
echo "wfhps: {\"loss\": \$1}"
END
    cat >e.json <<'END'
{"model": {"type": "command", "run": ["bash", "trial.sh", "{x}"]},
 "space": {"x": {"type": "float", "low": 0, "high": 1}}, "objectives": {"loss": "minimize"},
 "search": {"trials": 100000}}
END
    start_job 1 "$2" "$3"
    master=$!
    await_lines job1.log 1
    start_job 2 "$2" "$3"
    other=$!
}

busy() {
    begin 10 2 "$1"
    await_lines times.2 10
    kill "$master" "$other"
    wait
    awk -v delay="$1" 'NR == 1 { first = $1 } { busy += $2 - $1; last = $2 } END {
        printf "busy, files up to %d s late: %.1f%%\n", delay, 100 * busy / (last - first) }' times.2
}

# The longest wait between two of the surviving job's trials.
takeover() {
    begin 0.2 "$2" 0
    await_lines times.2 20
    kill "-$1" "$master"
    wait "$master" 2>/dev/null || true
    await_lines times.2 $(($(wc -l <times.2) + 10))
    kill "$other"
    wait
    awk -v name="SIG$1, $2 host(s)" 'NR > 1 && $1 - last > longest { longest = $1 - last }
        { last = $2 } END { printf "takeover after %s: %.1f s\n", name, longest }' times.2
}

busy 0 &
busy 3 &
for hosts in 1 2; do
    for signal in TERM KILL; do
        (takeover "$signal" "$hosts")
    done
done
wait
