#!/usr/bin/env bash
# Runs a command beside a private Slurm of two nodes, node1 and node2, with NODE_CPUS (default 4)
# processors each. Everything lives in namespaces of its own and ends with the command, so several
# can run at once. Needs root and Debian's slurmctld, slurmd and slurm-client.
#
#   private_cluster.sh COMMAND [ARGUMENT...]
#
# The command may call sbatch, squeue and the rest. `await_jobs [SECONDS]`, on its PATH, waits until
# the queue is empty. The daemons' logs are in $SLURM_LOGS. SLURM_EXTRA_CONF adds to slurm.conf.
set -euo pipefail
: "${1:?expected COMMAND [ARGUMENT...]}"
if [ $$ != 1 ]; then
    exec unshare --net --uts --mount --pid --fork --kill-child --mount-proc "$0" "$@"
fi
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
SLURM_LOGS=$(mktemp -d)
trap 'rm -rf "$SLURM_LOGS"' EXIT
# Open MPI names its files by host and process, which every such cluster has in common.
export SLURM_LOGS SLURM_CONF=$SLURM_LOGS/slurm.conf PATH=$SLURM_LOGS/bin:$PATH TMPDIR=$SLURM_LOGS/tmp
mkdir "$SLURM_LOGS"/{bin,tmp,node1,node2}
mount -t tmpfs shm /dev/shm

hostname node1
ip link set lo up
# Slurm resolves no name on a host that has only the loopback address.
ip link add cluster type bridge
ip address add 10.77.0.1/24 dev cluster
ip link set cluster up
printf '127.0.0.1 localhost\n10.77.0.1 node1\n10.77.0.1 node2\n' >"$SLURM_LOGS/hosts"
mount --bind "$SLURM_LOGS/hosts" /etc/hosts

cat >"$SLURM_CONF" <<END
ClusterName=private
SlurmctldHost=node1
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
SchedulerParameters=batch_sched_delay=0,sched_interval=2
SlurmdParameters=config_overrides
StateSaveLocation=$SLURM_LOGS/state
TmpFS=$SLURM_LOGS/%n
SlurmdSpoolDir=$SLURM_LOGS/%n
SlurmctldPidFile=$SLURM_LOGS/slurmctld.pid
SlurmdPidFile=$SLURM_LOGS/%n.pid
NodeName=node1 Port=17001 CPUs=${NODE_CPUS:-4} RealMemory=4000
NodeName=node2 Port=17002 CPUs=${NODE_CPUS:-4} RealMemory=4000
PartitionName=main Nodes=ALL Default=YES
${SLURM_EXTRA_CONF:-}
END
cat >"$SLURM_LOGS/bin/await_jobs" <<'END'
#!/usr/bin/env bash
while [ -n "$(squeue --noheader)" ]; do
    ((SECONDS < ${1:-600})) || { squeue >&2 && exit 1; }
    sleep 1
done
END
chmod +x "$SLURM_LOGS/bin/await_jobs"

slurmctld -D >"$SLURM_LOGS/slurmctld.log" 2>&1 &
slurmd -D -N node1 >"$SLURM_LOGS/node1.log" 2>&1 &
unshare --uts sh -c 'hostname node2 && exec slurmd -D -N node2' >"$SLURM_LOGS/node2.log" 2>&1 &
until [ "$(sinfo --noheader --states=idle --format=%D 2>/dev/null)" = 2 ]; do
    ((SECONDS < 60)) || { tail "$SLURM_LOGS"/*.log >&2 && exit 1; }
    sleep 0.5
done
"$@"
