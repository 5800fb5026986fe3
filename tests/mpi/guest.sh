# shellcheck shell=bash
# frond as a guest in an MPI program. guest.c has the scenes.

# usage: play RANKS SCENE [THREAD_LEVEL]
# MPI stays on this host, and gets no single-copy transfer, with which a receiver needs no sender.
play() {
    local launcher=(mpirun.mpich -launcher fork -iface lo -hosts 127.0.0.1 -localhost 127.0.0.1)
    if [[ $MPI == openmpi ]]; then
        launcher=(mpirun.openmpi --allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo
            --mca pml ob1 --mca btl "self,vader" --mca btl_vader_single_copy_mechanism none)
    fi
    expect_status 0 env UCX_TLS=self,posix "${launcher[@]}" -n "$1" "$GUEST" "$2" "${3-single}"
    expect_lines "$1" '^passed$'
    expect_lines "$1" .
}

test_any_communicator_can_be_joined_beside_the_programs_own_messages() {
    play 4 parts
}

test_a_wait_keeps_mpi_moving() {
    play 2 moving single
    play 2 moving multiple
}

test_other_threads_may_use_frond_at_a_lower_thread_level() {
    play 2 threads funneled
    play 2 threads serialized
}

test_a_rank_that_gives_up_fails_every_rank_and_all_can_try_again() {
    play 3 giving_up
}

test_misuse_gets_an_error() {
    play 2 misuse
}
