#!/usr/bin/env bash
# Kills a search with SIGKILL at random moments, and checks after each kill that no finished trial
# was lost, changed or run again. Usage: kills.sh [KILLS [SEED]]
set -euo pipefail
# shellcheck source=experiments/benchmarks/mpi_setup.sh
source "$(dirname "$0")/mpi_setup.sh"
kills=${1:-200}
RANDOM=${2:-1}

cat >trial.sh <<'END'
echo "$WFHPS_TRIAL" >>started
echo "wfhps: {\"step\": 1, \"loss\": 1}"
sleep "0.0$((WFHPS_SEED % 10))"
echo "wfhps: {\"loss\": $1}"
END
cat >kills.json <<'END'
{
  "model": {"type": "command", "run": ["sh", "trial.sh", "{x}"]},
  "space": {"x": {"type": "float", "low": 0, "high": 1}},
  "objectives": {"loss": "minimize"},
  "search": {"surrogate": "random", "trials": 1000000}
}
END

fail() {
    echo "after kill $kill: $1" >&2
    exit 1
}

# The processes that work in the scratch folder and are called NAME.
processes() {
    local folder name
    for folder in /proc/[0-9]*; do
        if [ "$folder/cwd" -ef . ] && read -r name <"$folder/comm" && [[ $name =~ ^($1)$ ]]; then
            echo "${folder#/proc/}"
        fi
    done 2>/dev/null
}

kill_a_search() {
    local workers=$((1 + RANDOM % 4)) victims
    if ((RANDOM % 2)); then
        mpirun --oversubscribe -n $((workers + 1)) "$wfhps" search kills.json >log 2>&1 &
    else
        "$wfhps" search kills.json --workers "$workers" >log 2>&1 &
    fi
    local launcher=$!
    # One kill in five falls while it starts and resumes, and the others while it runs trials.
    if ((RANDOM % 5)); then
        until [ -s started ]; do
            kill -0 "$launcher" || fail "it did not resume: $(cat log)"
            sleep 0.02
        done
    fi
    sleep "0.$((RANDOM % 4))$((RANDOM % 10))$((RANDOM % 10))"
    mapfile -t victims < <(processes wfhps)
    # The launcher alone, any one rank, or everything at once.
    case $((${#victims[@]} ? RANDOM % 3 : 0)) in
    0) kill -KILL "$launcher" ;;
    1) kill -KILL "${victims[RANDOM % ${#victims[@]}]}" || kill -KILL "$launcher" ;;
    2) kill -KILL "$launcher" "${victims[@]}" || true ;;
    esac
    { wait "$launcher" || true; } 2>/dev/null
    local deadline=$((SECONDS + 60))
    while [ -n "$(processes 'wfhps|trial-keeper|sh')" ]; do
        ((SECONDS < deadline)) || fail "processes outlived the search"
        sleep 0.05
    done
    in_flight=$((in_flight + workers))
}

check_store() {
    ask kills.db "select trial, x, loss, finished from results where state = 'complete'" |
        sort >finished.now
    [ -z "$(comm -23 finished finished.now)" ] || fail "a finished trial was lost or changed"
    ! cut -d, -f1 finished | grep -qxFf - started || fail "a finished trial was run again"
    [ "$(ask kills.db 'pragma integrity_check')" = ok ] || fail "the store is damaged"
    mv finished.now finished
    starts=$((starts + $(wc -l <started)))
    ((starts - $(wc -l <finished) <= in_flight)) || fail "more was lost than was in flight"
    : >started
}

starts=0 in_flight=0 kill=0
touch finished
"$wfhps" search kills.json --set search.trials=1 >log 2>&1
check_store
for ((kill = 1; kill <= kills; kill++)); do
    kill_a_search
    check_store
done

budget=$(($(wc -l <finished) + 10))
"$wfhps" search kills.json --set search.trials=$budget >log 2>&1
check_store
totals=$(ask kills.db "select count(*), max(trial), sum(state = 'complete' and loss = x) from results")
[ "$totals" = "$budget,$budget,$budget" ] || fail "expected $budget trials, found $totals"
printf '%-6s %-7s %-15s %s\n' kills trials "attempts cut" integrity \
    "$kills" "$budget" $((starts - budget)) "$(ask kills.db 'pragma integrity_check')"
