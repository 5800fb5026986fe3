# shellcheck shell=bash
# What the tests that use a launcher share.

# Open MPI, PMIx and UCX would otherwise use every device.
export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_osc=^ucx
export PMIX_MCA_ptl_base_if_include=lo UCX_NET_DEVICES=lo UCX_TLS=tcp
export TMPDIR=$PWD

need_module() {
    [[ $MODULE ]] || skip "the module boot-pmix was not built (libpmix-dev)"
}

need_mpirun() {
    need_module
    command -v mpirun.openmpi >/dev/null || skip "mpirun.openmpi is missing (openmpi-bin)"
}

need_ucx() {
    ((HAS_UCX)) || skip "the module transport-ucx was not built (libucx-dev)"
}

need_mpi_rank() {
    [[ $MPI_RANK ]] || skip "needs libopenmpi-dev, and a build without sanitizers"
}

# The limit is far below start_timeout's default, so an error that comes at all is prompt.
mpirun() {
    timeout 40 mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none \
        --mca odls_base_sigkill_timeout 0 "$@" </dev/null
}

# expect_ranks COUNT: each has introduced itself once.
expect_ranks() {
    local each
    for ((each = 0; each < $1; each++)); do
        expect_lines 1 "^$each of $1\$"
    done
}
