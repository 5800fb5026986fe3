# shellcheck shell=bash

test_an_mpi_program_builds_and_runs_through_pkg_config() {
    "$CMAKE" --install "$BUILD" --prefix "$PWD/prefix" >/dev/null
    read -ra flags <<<"$(PKG_CONFIG_PATH=prefix/$LIBDIR/pkgconfig pkg-config --cflags --libs frond-mpi)"
    cat >user.c <<'END'
#include <frond/mpi.h>
#include <stdio.h>
int main(void)
{
    frond_comm *world;
    int error = frond_init_mpi(MPI_COMM_WORLD, NULL, &world);
    puts(frond_error_detail());
    return error != FROND_ERR_STATE;
}
END
    "$MPICC" -std=c11 -Wall -Wextra -Werror user.c "${flags[@]}" -o user
    expect_status 0 ./user
    expect_lines 1 'between MPI_Init and MPI_Finalize'
}
