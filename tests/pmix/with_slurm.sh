#!/usr/bin/env bash
# Runs a command beside a Slurm cluster of one node. usage: with_slurm.sh COMMAND [ARG...]
#
# The daemons live in network and PID namespaces of their own, so nothing can reach them, and the
# kernel ends them with the command. Status 77 means that this machine cannot do it.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
isolate=(unshare --net --uts --pid --mount-proc --kill-child)

cannot() {
    echo "SKIPPED: $*" >&2
    exit 77
}

check_machine() {
    for program in slurmctld slurmd srun munged mungekey ip; do
        command -v "$program" >/dev/null ||
            cannot "$program is missing (slurm-wlm, munge, iproute2)"
    done
    if ((EUID != 0)) || ! "${isolate[@]}" true 2>/dev/null; then
        cannot "a private Slurm needs root, and the right to make namespaces"
    fi
}

write_configuration() {
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$state/munge.socket
StateSaveLocation=$state
SlurmdSpoolDir=$state
TmpFS=$state
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/pgid
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=16
PartitionName=test Nodes=localhost Default=YES
END
}

await() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        if ((SECONDS > deadline)); then
            tail -n 20 "$state"/*.log >&2
            echo "Slurm did not start: $*" >&2
            exit 1
        fi
        sleep 0.05
    done
}

controller_listens() {
    [[ $(ss -Hltn 'sport = 6817') ]]
}

node_is_idle() {
    [[ $(sinfo --noheader --format %t 2>/dev/null) == idle ]]
}

start_daemons() {
    mungekey --create --keyfile "$state/munge.key"
    munged --foreground --force --key-file "$state/munge.key" --socket "$state/munge.socket" \
        --pid-file "$state/munge.pid" --seed-file "$state/munge.seed" &>"$state/munged.log" &
    await test -S "$state/munge.socket"
    slurmctld -D &>"$state/slurmctld.log" &
    await controller_listens
    slurmd -D &>"$state/slurmd.log" &
    await node_is_idle
}

if (($$ != 1)); then
    check_machine
    SLURM_CONF=$(mktemp -d)/slurm.conf
    export SLURM_CONF
    trap 'rm -rf "${SLURM_CONF%/*}"' EXIT
    "${isolate[@]}" "$0" "$@"
    exit
fi

state=${SLURM_CONF%/*}
hostname localhost
ip link set lo up
# Slurm resolves names with AI_ADDRCONFIG, for which 127.0.0.1 does not count as an address.
ip address add 127.0.0.2/8 dev lo
write_configuration
start_daemons
"$@"
