#include "adapter/adapter.h"
#include "support.h"

void lib_init(bool threaded)
{
    int wanted = threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    int provided = MPI_THREAD_SINGLE;
    MPI_Init_thread(NULL, NULL, wanted, &provided);
    if (provided < wanted)
        fail("this MPI lacks MPI_THREAD_MULTIPLE");
}

void lib_finalize(void)
{
    MPI_Finalize();
}

int lib_rank(void)
{
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

int lib_size(void)
{
    int size = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

double lib_max(double mine)
{
    double largest = 0;
    MPI_Allreduce(&mine, &largest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return largest;
}
