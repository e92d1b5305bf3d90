#!/usr/bin/env bash
# Runs experiments/search.sbatch through several one-minute jobs of a private Slurm, in namespaces
# of its own. Needs root and Debian's slurmctld, slurmd and slurm-client.
set -euo pipefail
if [ $$ != 1 ]; then
    exec unshare --net --uts --pid --fork --kill-child --mount-proc "$0" "$@"
fi
# shellcheck source=experiments/benchmarks/mpi_setup.sh
source "$(dirname "$0")/mpi_setup.sh"
hostname localhost
ip link set lo up
# Slurm resolves no name, not even localhost, on a host that has only the loopback address.
ip link add spare type bridge
ip address add 10.77.0.1/32 dev spare

export SLURM_CONF=$PWD/slurm.conf
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=localhost
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SlurmdParameters=config_overrides
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/spool
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/slurmd.pid
NodeName=localhost CPUs=4
PartitionName=main Nodes=ALL Default=YES
END
slurmctld -D >slurmctld.log 2>&1 &
slurmd -D >slurmd.log 2>&1 &

cat >jobs.json <<'END'
{
  "model": {"type": "function", "name": "branin", "sleep": 10},
  "space": {
    "x1": {"type": "float", "low": -5, "high": 10},
    "x2": {"type": "float", "low": 0, "high": 15}
  },
  "objectives": {"value": "minimize"},
  "search": {"trials": 36}
}
END
PATH=$(dirname "$wfhps"):$PATH sbatch --ntasks=4 --time=1 "$root/experiments/search.sbatch" \
    jobs.json jobs.db >&2 || { tail slurm*d.log >&2 && exit 1; }
while [ -n "$(squeue --noheader)" ]; do
    ((SECONDS < 400)) || { tail slurm* >&2 && exit 1; }
    sleep 2
done

cat slurm-*.out >&2
squeue --states=all --format='%.4i %.10T %.6M %.6l'
"$wfhps" query jobs.db "select run, started, reason from runs"
[ "$(ask jobs.db "select count(*) from results where state = 'complete'")" = 36 ]
