#!/bin/bash
# Runs examples/transpose under a real Slurm, with plain srun and with
# srun --mpi=pmi2, on one node and on two. Both nodes are this machine. The
# cluster lives in a temporary folder and in network and host-name namespaces of
# its own, so it cannot touch a real one.
#
# Needs root, and Debian's slurmctld, slurmd, slurm-client, munge and iproute2.
set -euo pipefail

if [[ ${1-} != --inside ]]; then
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	go build -C "$(dirname "$0")/../.." -o "$work/transpose" ./examples/transpose
	unshare --net --uts "$BASH" "$0" --inside "$work"
	exit
fi

cd "$2"
chmod 755 .
hostname localhost
ip link set lo up
# Slurm resolves no name, not even localhost, on a host with only 127.0.0.1.
ip address add 192.0.2.1/32 dev lo

unset "${!SLURM_@}"
export SLURM_CONF=$PWD/slurm.conf
mkdir state 127.0.0.1 127.0.0.2
cat >slurm.conf <<EOF
ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=$PWD/munge.socket
StateSaveLocation=$PWD/state
SlurmdSpoolDir=$PWD/%n
SlurmctldPidFile=$PWD/slurmctld.pid
SlurmdPidFile=$PWD/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
NodeName=127.0.0.1 CPUs=4
NodeName=127.0.0.2 CPUs=4 Port=6819
PartitionName=test Nodes=ALL Default=YES
EOF

daemons=()
finish() {
	local status=$?
	((status == 0)) || tail ./*.log >&2
	kill "${daemons[@]}" || true
	wait
	exit $status
}
trap finish EXIT
start() {
	"$@" >>"$1.log" 2>&1 &
	daemons+=($!)
}
await() {
	local deadline=$((SECONDS + 30))
	while ((SECONDS < deadline)); do
		"$@" && return
		sleep 0.2
	done
	return 1
}
idle() { [[ $(sinfo --noheader --format=%T) == idle ]]; }

mungekey --keyfile=munge.key
start munged --foreground --key-file=munge.key --socket="$PWD/munge.socket" --pid-file=munged.pid --seed-file=munged.seed
await test -S munge.socket
start slurmctld -D
start slurmd -D -N 127.0.0.1
start slurmd -D -N 127.0.0.2
await idle
srun --version

# check TEXT COMMAND... succeeds if the command does, and prints TEXT exactly once.
check() {
	echo "+ ${*:2}"
	timeout 120 "${@:2}" 2>&1 | tee output
	[[ $(grep -cF "$1" output) == 1 ]]
}
check "4 ranks" srun -N 1 -n 4 ./transpose
check "4 ranks" srun -N 1 -n 4 --mpi=pmi2 ./transpose
check "4 ranks" srun -N 2 -n 4 --mpi=pmi2 ./transpose
(umask 077; head -c 32 /dev/urandom | base64 >secret)
check "4 ranks" env RONDO_SECRET_FILE="$PWD/secret" srun -N 2 -n 4 ./transpose
# A batch script is not a step: a program that it starts directly runs alone.
check "1 rank" bash -c 'sbatch --wait -n 4 --output=batch.out --wrap=./transpose && cat batch.out'
echo PASS
