#include "mpi/ledger.h"

#include "support/check.h"

#include <mpi.h>

struct ledger ledger;

static int count_live(int count, const MPI_Request *requests)
{
    int live = 0;
    for (int i = 0; i < count; i++)
        live += requests[i] != MPI_REQUEST_NULL;
    return live;
}

int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    ledger.bytes_sent += count;
    ledger.requests++;
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Issend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
               MPI_Request *request)
{
    ledger.bytes_sent += count;
    ledger.requests++;
    return PMPI_Issend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    ledger.requests++;
    return PMPI_Irecv(buf, count, datatype, source, tag, comm, request);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
    ledger.requests++;
    return PMPI_Ibarrier(comm, request);
}

int MPI_Request_free(MPI_Request *request)
{
    ledger.requests--;
    return PMPI_Request_free(request);
}

int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    ledger.requests -= count_live(1, request);
    return PMPI_Wait(request, status);
}

int MPI_Waitall(int count, MPI_Request array_of_requests[], MPI_Status array_of_statuses[])
{
    ledger.requests -= count_live(count, array_of_requests);
    return PMPI_Waitall(count, array_of_requests, array_of_statuses);
}

int MPI_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    int live = count_live(1, request);
    int result = PMPI_Test(request, flag, status);
    ledger.requests -= live - count_live(1, request);
    return result;
}

int MPI_Testsome(int incount, MPI_Request array_of_requests[], int *outcount,
                 int array_of_indices[], MPI_Status array_of_statuses[])
{
    int result =
        PMPI_Testsome(incount, array_of_requests, outcount, array_of_indices, array_of_statuses);
    ledger.requests -= *outcount == MPI_UNDEFINED ? 0 : *outcount;
    return result;
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
    ledger.communicators++;
    return PMPI_Comm_dup(comm, newcomm);
}

int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *newcomm)
{
    ledger.communicators++;
    return PMPI_Comm_split(comm, color, key, newcomm);
}

int MPI_Comm_free(MPI_Comm *comm)
{
    int is_inter = 0;
    int has_a_message = 0;
    PMPI_Comm_test_inter(*comm, &is_inter);
    ledger.communicators -= !is_inter;
    PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, *comm, &has_a_message, MPI_STATUS_IGNORE);
    CHECK(!has_a_message);
    return PMPI_Comm_free(comm);
}
