#!/usr/bin/env bash
# Runs a search over TCP across three network namespaces, and cuts one of them off midway. Needs
# root and iproute2. Nothing is connected to this machine's own network.
set -euo pipefail
# shellcheck source=experiments/benchmarks/mpi_setup.sh
source "$(dirname "$0")/mpi_setup.sh"
hosts=("wfhps$$a" "wfhps$$b" "wfhps$$c")
subnet=10.77.0

clear_up() {
    for host in "${hosts[@]}"; do
        ip netns pids "$host" | xargs -r kill -KILL || true
        ip netns delete "$host"
    done
    rm -rf "$scratch"
}
trap clear_up EXIT

# The first host holds the bridge.
for i in 0 1 2; do
    host=${hosts[i]}
    ip netns add "$host"
    if ((i == 0)); then
        ip -n "$host" link add eth0 type bridge
    else
        ip -n "$host" link add eth0 type veth peer name "port$i" netns "${hosts[0]}"
        ip -n "${hosts[0]}" link set "port$i" master eth0 up
    fi
    ip -n "$host" address add "$subnet.$((i + 1))/24" dev eth0
    ip -n "$host" link set eth0 up
    ip -n "$host" link set lo up
done

# Stands in for ssh: on_host ADDRESS COMMAND...
cat >on_host <<END
#!/bin/bash
hosts=(${hosts[*]})
host=\${hosts[\${1##*.} - 1]}
shift
exec ip netns exec "\$host" unshare --uts sh -c "hostname \$host; \$*"
END
chmod +x on_host
cat >cut.json <<'END'
{
  "model": {"type": "function", "name": "branin", "sleep": 0.5},
  "space": {
    "x1": {"type": "float", "low": -5, "high": 10},
    "x2": {"type": "float", "low": 0, "high": 15}
  },
  "objectives": {"value": "minimize"},
  "search": {"trials": 120, "heartbeat_timeout": "3s"}
}
END

./on_host $subnet.1 mpirun --enable-recovery --bind-to none --mca plm_rsh_agent "$PWD/on_host" \
    --mca routed direct --mca pml ob1 --mca btl self,tcp \
    --host $subnet.1:3,$subnet.2:2,$subnet.3:2 "$wfhps" search cut.json >log 2>&1 &
launcher=$!

await() {
    local deadline=$((SECONDS + 90))
    until "$@"; do
        ((SECONDS < deadline)) || { cat log >&2 && exit 1; }
        sleep 0.2
    done
}
holds() {
    [ "$(ask cut.db "select $1" 2>/dev/null)" = 1 ]
}
has_no_ranks() {
    ! ip netns pids "$1" | xargs -r ps -o comm= -p | grep -qE 'wfhps|trial-keeper'
}

await holds "count(*) >= 30 from results"
ip -n "${hosts[0]}" link set port2 down
await holds "reason is not null from runs"
await has_no_ranks "${hosts[2]}"
await has_no_ranks "${hosts[0]}"
sleep 3
if kill "$launcher" 2>/dev/null; then
    echo "mpirun was still waiting for its daemon on the host that was cut off"
fi

grep '^wfhps' log
"$wfhps" query cut.db "select * from workers"
"$wfhps" query cut.db "select count(*) as trials, sum(state = 'complete') as complete,
    (select count(*) from interruptions) as moved, (select * from pragma_integrity_check) as integrity
    from results"
holds "count(*) = 120 and min(state = 'complete') from results"
