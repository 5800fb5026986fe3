# shellcheck shell=bash
# What the tests of this folder share.
# shellcheck source=../pmix/launchers.sh
source "$SOURCE/tests/pmix/launchers.sh"
need_mpirun

script=$SOURCE/scripts/cluster.sh

cluster() {
    timeout 40 "$script" "$@" </dev/null
}

need_cluster() {
    "$script" --check || skip "a cluster of network namespaces needs root and iproute2"
}
