# shellcheck shell=bash
# How whole jobs come by the ucx transport, and what they are told when they cannot.
# shellcheck disable=SC2016 # the ranks' shells expand what is in single quotes
# shellcheck source=../pmix/launchers.sh
source "$SOURCE/tests/pmix/launchers.sh"

export UCX_NET_DEVICES=lo UCX_TLS=tcp

run() {
    "$FROND" run --timeout 40 "$@"
}

# run_with_rank_1 NAME=VALUE STEP...: three hosts, with a variable for rank 1 alone.
run_with_rank_1() {
    run -n 3 --set transports=self,ucx \
        sh -c 'if [ "$FROND_BOOT_RANK" = 1 ]; then export "$0"; fi; exec "$@"' "$1" "$RANK" "${@:2}"
}

test_a_job_on_one_host_does_not_load_ucx() {
    run -n 2 "$RANK" join talk '0:system=cat /proc/$PPID/maps' leave >output
    grep -q libfrond output || fail "these are not a rank's mappings"
    expect_lines 0 'libuc[pst]|transport-ucx'
}

test_pretend_hosts_use_shm_within_and_ucx_between() {
    expect_status 0 run -n 5 --set split_hosts=2 --set log=info "$RANK" join talk leave
    expect_lines 4 'transport shm serves 1 '
    expect_lines 4 'transport ucx serves 3 '
    expect_lines 1 'transport ucx serves 4 '
}

test_one_rank_without_a_device_is_named_on_all() {
    expect_status 0 run_with_rank_1 UCX_NET_DEVICES=nowhere try
    expect_lines 3 '^error 8: transport ucx: on rank 1, UCX cannot start: .*[Nn]o usable'
}

test_a_bad_variable_of_ucx_is_named_on_all_ranks() {
    expect_status 0 run_with_rank_1 UCX_SEG_SIZE=large try
    expect_lines 3 '^error 8: transport ucx: on rank 1, .*SEG_SIZE'
}

test_a_missing_module_is_named_on_all_ranks_and_its_settings_are_still_listed() {
    "$CMAKE" --install "$BUILD" --prefix "$PWD/prefix" >/dev/null
    rm "prefix/$LIBDIR/frond/transport-ucx.so"
    expect_status 0 run_with_rank_1 "LD_LIBRARY_PATH=$PWD/prefix/$LIBDIR" try
    expect_lines 3 '^error 8: transport ucx: on rank 1, module transport-ucx is missing; .*libucx-dev'
    expect_status 0 prefix/bin/frond info
    expect_lines 3 '^  (transport-ucx \(not available\)$|ucx \(priority|ucx_window =)'
}

test_ucx_writes_its_log_to_standard_error() {
    UCX_LOG_LEVEL=info run -n 2 --set transports=self,ucx "$RANK" join talk leave >printed 2>output
    grep -q '^UCX INFO' output || fail "UCX logged nothing"
    [[ ! -s printed ]] || fail "it printed: $(cat printed)"
}

# UCX then queues and cuts up messages itself, as it does on InfiniBand.
test_large_messages_arrive_though_the_users_variables_undo_our_tuning() {
    local variable
    for variable in UCX_TCP_TX_SEG_SIZE=8k UCX_RNDV_THRESH=1 UCX_ZCOPY_THRESH=1k; do
        expect_status 0 env "$variable" "$FROND" run --timeout 40 -n 2 --set transports=self,ucx \
            "$BENCH" rate --size 600000 --window 8 --seconds 0.01
        expect_lines 0 UCX
    done
}

# An address takes about 50 bytes for each device.
test_addresses_may_be_longer_than_one_exchange() {
    unshare --map-root-user --net --mount ip link add a0 type veth peer name b0 ||
        skip "needs iproute2, and the right to make namespaces"
    export -f run
    UCX_NET_DEVICES=all UCX_ADDRESS_DEBUG_INFO=y expect_status 0 unshare --map-root-user --net --mount \
        bash -ec '
        mount -t sysfs sysfs /sys
        ip link set lo up
        for pair in {1..24}; do
            ip link add "a$pair" type veth peer name "b$pair"
            ip address add "10.0.$pair.1/24" dev "a$pair"
            ip address add "10.1.$pair.1/24" dev "b$pair"
            ip link set "a$pair" up
            ip link set "b$pair" up
        done
        run -n 2 --set transports=self,ucx "$RANK" join talk leave'
}

expect_only_mpis_answers() {
    ! grep -v '^MPI has 2$' output || fail "something else was printed"
}

test_an_mpi_that_uses_ucx_too_is_not_disturbed() {
    need_mpirun
    need_mpi_rank
    export FROND_TRANSPORTS=self,ucx OMPI_MCA_pml=ucx UCX_TLS=tcp,self
    export OMPI_MCA_opal_common_ucx_tls=any OMPI_MCA_opal_common_ucx_devices=any
    expect_status 0 mpirun -n 2 "$MPI_RANK" mpi-join mpi-talk join talk mpi-talk leave mpi-talk mpi-leave
    expect_only_mpis_answers
    expect_status 0 mpirun -n 2 "$MPI_RANK" join mpi-join talk mpi-talk mpi-leave talk leave
    expect_only_mpis_answers
}
