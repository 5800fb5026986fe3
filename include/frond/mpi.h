/* Joining from an MPI program. Link with libfrond-mpi, which is built for one MPI. */
#ifndef FROND_MPI_H
#define FROND_MPI_H

#include <frond/frond.h>
#include <mpi.h>

FROND_BEGIN_DECLS

FROND_API int frond_init_mpi_sized(MPI_Comm comm, const frond_init_opts *opts, size_t opts_size,
                                   frond_comm **world);

/* As frond_init_with, for the processes of `comm`, which keep their ranks. Collective over it.
 *
 * It works at any thread level, uses a duplicate of `comm`, and leaves the program's own MPI calls
 * alone. This call and frond_finalize are MPI calls as far as the thread level is concerned. Others
 * may be made from any thread. While they wait, they keep MPI's pending operations moving: from any
 * thread under MPI_THREAD_MULTIPLE, from none under MPI_THREAD_SERIALIZED, and otherwise from MPI's
 * main thread.
 *
 * FROND_ERR_STATE   MPI is not initialized, or is finalized
 * FROND_ERR_ARG     `comm` is MPI_COMM_NULL or an intercommunicator
 * FROND_ERR_LAUNCH  also if an MPI call fails */
static inline int frond_init_mpi(MPI_Comm comm, const frond_init_opts *opts, frond_comm **world)
{
    return frond_init_mpi_sized(comm, opts, sizeof *opts, world);
}

FROND_END_DECLS

#endif
