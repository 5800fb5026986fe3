/* A bootstrap over an MPI communicator.
 *
 * MPI has no way to leave a collective, so every exchange begins with a roll call, which a rank
 * that gives up answers too. */
#include "transport.h"

#include <frond/bootstrap.h>
#include <frond/mpi.h>

#include <stdlib.h>

enum { NOTICE_TAG = 1 };

struct joined {
    struct network_owner owner; /* first, as the transport is given this struct */
    int rank, size, thread_level;
    int culprit; /* the rank to blame if this one gives up: itself, unless it has had a notice */
    bool has_exchanged, has_failed;
};

static int fail(int code, const char *why)
{
    frond_error_describe("%s", why);
    return code;
}

static int check(int result, const char *call)
{
    if (result == MPI_SUCCESS)
        return FROND_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(result, text, &length);
    frond_error_describe("%s: %s", call, text);
    return FROND_ERR_LAUNCH;
}

static int blame(int rank)
{
    frond_error_describe("rank %d failed to start", rank);
    return FROND_ERR_PEER;
}

static bool mpi_is_over(void)
{
    int finalized = 0;
    MPI_Finalized(&finalized);
    return finalized;
}

/* After the first exchange a rank may be waiting outside MPI, where only `intact` can warn it. */
static void send_notices(const struct joined *joined)
{
    for (int rank = 0; rank < joined->size; rank++) {
        MPI_Request request;
        if (MPI_Isend(NULL, 0, MPI_BYTE, rank, NOTICE_TAG, joined->owner.comm, &request) ==
            MPI_SUCCESS)
            MPI_Request_free(&request);
    }
}

/* None may be left unreceived, or a later communicator of the program's could get it. */
static void take_notices(const struct joined *joined, bool has_sent)
{
    int sent = has_sent;
    int count = 0;
    MPI_Allreduce(&sent, &count, 1, MPI_INT, MPI_SUM, joined->owner.comm);
    while (count-- > 0)
        MPI_Recv(NULL, 0, MPI_BYTE, MPI_ANY_SOURCE, NOTICE_TAG, joined->owner.comm,
                 MPI_STATUS_IGNORE);
}

/* Gives the lowest rank that has given up, or the job's size. */
static int call_roll(struct joined *joined, bool giving_up, int *absent)
{
    bool sends_notices = giving_up && joined->has_exchanged && joined->culprit == joined->rank;
    if (sends_notices)
        send_notices(joined);
    int mine = giving_up ? joined->culprit : joined->size;
    int result = MPI_Allreduce(&mine, absent, 1, MPI_INT, MPI_MIN, joined->owner.comm);
    joined->has_failed = result != MPI_SUCCESS || *absent < joined->size;
    if (result == MPI_SUCCESS && joined->has_failed)
        take_notices(joined, sends_notices);
    return result;
}

static int exchange(void *arg, const void *mine, size_t size, void *all)
{
    struct joined *joined = arg;
    int absent = 0;
    int error = check(call_roll(joined, false, &absent), "MPI_Allreduce");
    if (error || joined->has_failed)
        return error ? error : blame(absent);
    joined->has_exchanged = true;
    if (size == 0)
        return FROND_OK;
    return check(
        MPI_Allgather(mine, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, joined->owner.comm),
        "MPI_Allgather");
}

static int intact(void *arg)
{
    struct joined *joined = arg;
    int found = 0;
    MPI_Status status;
    int error = check(MPI_Iprobe(MPI_ANY_SOURCE, NOTICE_TAG, joined->owner.comm, &found, &status),
                      "MPI_Iprobe");
    if (error || !found)
        return error;
    joined->culprit = status.MPI_SOURCE;
    return blame(joined->culprit);
}

static void leave(void *arg, bool finalized)
{
    struct joined *joined = arg;
    int absent = 0;
    if (!finalized && !joined->has_failed)
        call_roll(joined, true, &absent);
    network_dismantle(&joined->owner);
    if (!mpi_is_over())
        MPI_Comm_free(&joined->owner.comm);
    free(joined);
}

static bool may_call_mpi(const struct joined *joined)
{
    /* At that level the program has a lock of its own, which we cannot take. */
    if (joined->thread_level == MPI_THREAD_SERIALIZED || mpi_is_over())
        return false;
    int is_main = 0;
    return joined->thread_level == MPI_THREAD_MULTIPLE ||
           (MPI_Is_thread_main(&is_main) == MPI_SUCCESS && is_main);
}

static bool keep_moving(void *arg)
{
    const struct joined *joined = arg;
    int found = 0;
    return may_call_mpi(joined) && MPI_Iprobe(MPI_ANY_SOURCE, NOTICE_TAG, joined->owner.comm,
                                              &found, MPI_STATUS_IGNORE) == MPI_SUCCESS;
}

static int check_communicator(MPI_Comm comm)
{
    int initialized = 0;
    int is_inter = 0;
    MPI_Initialized(&initialized);
    if (!initialized || mpi_is_over())
        return fail(FROND_ERR_STATE, "call frond_init_mpi between MPI_Init and MPI_Finalize");
    if (comm == MPI_COMM_NULL)
        return fail(FROND_ERR_ARG, "the communicator is MPI_COMM_NULL");
    int error = check(MPI_Comm_test_inter(comm, &is_inter), "MPI_Comm_test_inter");
    if (!error && is_inter)
        return fail(FROND_ERR_ARG, "an intercommunicator must be merged with MPI_Intercomm_merge");
    return error;
}

int frond_init_mpi_sized(MPI_Comm comm, const frond_init_opts *opts, size_t opts_size,
                         frond_comm **world)
{
    struct joined state = {0};
    int error = check_communicator(comm);
    /* Not MPI_Comm_dup, which would run the program's callbacks to copy its attributes. */
    if (!error)
        error = check(MPI_Comm_split(comm, 0, 0, &state.owner.comm), "MPI_Comm_split");
    if (error)
        return error;
    MPI_Comm_set_errhandler(state.owner.comm, MPI_ERRORS_RETURN);
    MPI_Comm_rank(state.owner.comm, &state.rank);
    MPI_Comm_size(state.owner.comm, &state.size);
    state.culprit = state.rank;
    MPI_Query_thread(&state.thread_level);
    struct joined *joined = malloc(sizeof *joined);
    if (!joined) {
        call_roll(&state, true, &(int){0});
        MPI_Comm_free(&state.owner.comm);
        return fail(FROND_ERR_NOMEM, "no memory for the bootstrap");
    }
    *joined = state;
    frond_bootstrap bootstrap = {"MPI", state.rank,  state.size,        joined, exchange, intact,
                                 leave, keep_moving, &network_transport};
    return frond_init_from_sized(&bootstrap, sizeof bootstrap, opts, opts_size, world);
}
