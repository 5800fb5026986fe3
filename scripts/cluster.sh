#!/usr/bin/env bash
# Runs a command under Open MPI's mpirun on a test cluster whose hosts are network namespaces.
#
# All of it lives in namespaces that end with this script, so nothing can be left behind, and no
# packet reaches a real network. Each host has one link, eth0, to a bridge.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
readonly subnet=10.77.0
readonly isolate=(unshare --net --uts --pid --mount-proc --kill-child)
readonly mpirun=(mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none)
self=$(realpath "$0")

usage() {
    cat <<END
usage: $0 [--hosts N] [--ranks-per-host N] [--rate RATE] [--] [MPIRUN_OPTION...] PROGRAM [ARG...]
       $0 --check

  --hosts N            from 1 to 250; the default is 2
  --ranks-per-host N   the default is 1
  --rate RATE          of each link in each direction, such as 1gbit; the default is 100mbit
  --check              only say, by the status, whether this machine allows a cluster
END
}

refuse() {
    echo "cluster.sh: $*" >&2
    usage >&2
    exit 2
}

read_options() {
    hosts=2 ranks_per_host=1 rate=100mbit
    while (($#)); do
        case $1 in
        --hosts) hosts=${2-} ;;
        --ranks-per-host) ranks_per_host=${2-} ;;
        --rate) rate=${2-} ;;
        --) shift && break ;;
        *) break ;;
        esac
        shift 2 || refuse "$1 needs a value"
    done
    command=("$@")
    if [[ ! $hosts =~ ^[1-9][0-9]{0,2}$ ]] || ((hosts > 250)); then
        refuse "bad --hosts '$hosts'"
    fi
    [[ $ranks_per_host =~ ^[1-9][0-9]{0,3}$ ]] || refuse "bad --ranks-per-host '$ranks_per_host'"
    [[ $rate =~ ^[1-9][0-9]*[kmg]bit$ ]] || refuse "bad --rate '$rate'"
    ((${#command[@]})) || refuse "no program is given"
}

can_build() {
    "${isolate[@]}" sh -c 'mount -t sysfs sysfs /sys && ip link add switch type bridge &&
        ip link add one type veth peer name two &&
        tc qdisc add dev one root tbf rate 1mbit burst 32kb limit 8mb' 2>/dev/null
}

# use_device NAME: MPI and UCX would otherwise pick every one.
use_device() {
    export OMPI_MCA_btl_tcp_if_include=$1 UCX_NET_DEVICES=$1
}

run_on_loopback() {
    echo "cluster.sh: cannot make network namespaces (it takes root and iproute2), so all" \
        "$((hosts * ranks_per_host)) ranks run on this one host, over loopback, at no set rate;" \
        "frond takes them for $hosts pretend hosts" >&2
    use_device lo
    export FROND_SPLIT_HOSTS=$ranks_per_host
    exec "${mpirun[@]}" --mca oob_tcp_if_include lo -n $((hosts * ranks_per_host)) "${command[@]}"
}

add_host() {
    local name=host$1 shape=(root tbf rate "$rate" burst 32kb limit 8mb)
    ip netns add "$name"
    ip link add "$name" type veth peer name eth0 netns "$name"
    ip link set "$name" master switch up
    ip -netns "$name" address add "$subnet.$1/24" dev eth0
    ip -netns "$name" link set eth0 up
    ip -netns "$name" link set lo up
    tc qdisc add dev "$name" "${shape[@]}"
    tc -netns "$name" qdisc add dev eth0 "${shape[@]}"
    echo "$subnet.$1 $name" >>"$state/names"
    echo "$name slots=$ranks_per_host" >>"$state/hostfile"
}

# The private /run takes the namespaces' names and Open MPI's files. Those in /dev/shm are named
# after hosts and process ids, which are the same in every cluster.
build() {
    state=/run/cluster
    mount -t tmpfs tmpfs /run
    mount -t tmpfs tmpfs /dev/shm
    mount -t sysfs sysfs /sys
    mkdir "$state"
    hostname front
    printf '127.0.0.1 localhost\n%s front\n' "$subnet.254" >"$state/names"
    ip link set lo up
    ip link add switch type bridge
    ip address add "$subnet.254/24" dev switch
    ip link set switch up
    for ((host = 1; host <= hosts; host++)); do
        add_host "$host"
    done
    mount --bind "$state/names" /etc/hosts
    # Open MPI splits its agent's path at spaces.
    ln -s "$self" "$state/enter"
}

# Hosts share the machine's cores, of which each mpirun daemon believes that it has all.
run_on_cluster() {
    use_device eth0
    "${mpirun[@]}" --hostfile "$state/hostfile" -n $((hosts * ranks_per_host)) \
        --mca plm_rsh_agent "$state/enter" --mca plm_rsh_no_tree_spawn 1 --mca routed direct \
        --mca rtc ^hwloc --mca oob_tcp_if_include "$subnet.0/24" --mca orte_tmpdir_base "$state" \
        --mca mpi_yield_when_idle $((hosts * ranks_per_host > $(nproc))) "${command[@]}"
}

# enter HOST WORD...: what ssh would do for mpirun.
enter() {
    exec ip netns exec "$1" unshare --uts sh -c "hostname $1; ${*:2}"
}

[[ $0 != /run/cluster/enter ]] || enter "$@"
case ${1-} in
-h | --help) usage ;;
--check) can_build ;;
--inside)
    (($$ == 1)) || refuse "--inside is for the script's own use"
    read_options "${@:2}"
    build
    run_on_cluster
    ;;
*)
    read_options "$@"
    command -v "${mpirun[0]}" >/dev/null || refuse "${mpirun[0]} is missing (openmpi-bin)"
    can_build || run_on_loopback
    # unshare ignores gentler signals while it waits, so it gets SIGKILL when this script ends.
    setpriv --pdeathsig KILL "${isolate[@]}" "$self" --inside "$@" <&0 &
    wait $!
    ;;
esac
