#!/usr/bin/env bash
# How busy 16 workers are when every sync takes 500 ms: as `status` says, as the trials' own seconds
# say, and over the command's whole time. Usage: busy.sh [TRIALS [MILLISECONDS...]]
set -euo pipefail
# shellcheck source=experiments/benchmarks/mpi_setup.sh
source "$(dirname "$0")/../mpi_setup.sh"
trials=${1:-160} workers=16
delays=("${@:2}")
((${#delays[@]})) || delays=(0 500)
library=${SLOW_SYNC:-$(dirname "$wfhps")/benchmarks/slow_sync.so}

# The trials take 1.5 to 2.5 s, so that they do not end together.
cat >busy.json <<END
{
  "model": {"type": "command", "run": ["sh", "-c", "sleep \$0; echo 'wfhps: {\"loss\": 1}'", "{x}"]},
  "space": {"x": {"type": "float", "low": 1.5, "high": 2.5}},
  "objectives": {"loss": "minimize"},
  "search": {"surrogate": "random", "trials": $trials}
}
END

echo "sync_ms status trials whole_command"
for delay in "${delays[@]}"; do
    rm -rf busy.db*
    start=$(date +%s.%N)
    SLOW_SYNC_MILLISECONDS=$delay LD_PRELOAD=$library \
        "$wfhps" search busy.json --workers $workers >/dev/null 2>&1
    end=$(date +%s.%N)
    ask busy.db "select $delay || printf(' %.1f%% %.1f%% %.1f%%', 100 * busy / present,
            100 * trained / present, 100 * trained / $workers / ($end - $start)) as line
        from (select sum(busy_seconds) as busy, sum(busy_seconds + idle_seconds) as present
            from workers), (select sum(seconds) as trained from results)"
done
