#include "coll/round.h"

#include "core/completion.h"
#include "core/departure.h"
#include "core/p2p.h"
#include "core/progress.h"
#include "mcast/mcast.h"

#include <stdlib.h>
#include <string.h>

/* A tag is a signature (32 bits), a culprit (24) and an error (8). */
static frond_tag tag_of(const struct round *round)
{
    return (frond_tag)round->signature << 32 | (frond_tag)round->culprit << 8 |
           (frond_tag)round->error;
}

static void fail(struct round *round, int error, int culprit)
{
    if (round->error)
        return;
    round->error = error;
    round->culprit = culprit;
}

static COLD void leave_job(struct round *round, int error)
{
    struct endpoint *endpoint = comm_endpoint(round->comm);
    fail(round, error, round->comm->rank);
    endpoint_lock(endpoint, round->thread);
    departure_break(endpoint, error);
    departure_settle(endpoint);
    endpoint_unlock(endpoint, round->thread);
}

void *round_allocate(struct round *round, size_t size)
{
    void *memory = malloc(max_size(size, 1));
    if (!memory)
        leave_job(round, FAIL_NOMEM("a collective"));
    return memory;
}

struct round round_begin(struct thread *thread, frond_comm *comm, enum collective call,
                         uint64_t arguments)
{
    const uint64_t spread = UINT64_C(0x9e3779b97f4a7c15);
    /* With the call's number, what a mismatched call left behind cannot pass for a later one's. */
    uint64_t mixed = ((arguments * 8 + call) * spread + comm->collectives++) * spread;
    thread_enter(thread);
    return (struct round){thread, comm, (uint32_t)(mixed >> 32)};
}

int round_end(const struct round *round)
{
    thread_leave(round->thread);
    if (LIKELY(!round->error))
        return FROND_OK;
    if (round->error == FROND_ERR_CANCELLED)
        return FAIL(round->error, "frond_finalize cancelled the collective");
    if (round->error == FROND_ERR_PEER)
        return FAIL(round->error, "rank %d died or finalized before it had done its part",
                    round->culprit);
    if (round->error == FROND_ERR_ARG)
        return FAIL(round->error, "rank %d is in another collective call, or gave other arguments",
                    round->culprit);
    return FAIL(round->error, "the collective failed at rank %d: %s", round->culprit,
                frond_strerror(round->error));
}

static void check_posted(struct round *round, frond_request *request, int error)
{
    if (LIKELY(!error))
        return;
    if (error == FROND_ERR_STATE)
        fail(round, FROND_ERR_CANCELLED, round->comm->rank);
    else
        leave_job(round, error);
    request->status.error = FROND_OK;
    request->done = true;
}

void round_post(struct round *round, frond_request *request, int dest, const void *buffer,
                size_t size)
{
    request_init(request, comm_endpoint(round->comm), OWNED_BY_CALL, NULL, NULL);
    check_posted(round, request,
                 p2p_post_send(round->thread, request, round->comm, SPACE_COLLECTIVE, dest,
                               tag_of(round), buffer, round->error ? 0 : size));
}

static bool list_others(frond_comm *comm)
{
    if (comm->others)
        return true;
    comm->others = malloc((size_t)comm->size * sizeof *comm->others);
    for (int i = 1; comm->others && i < comm->size; i++)
        comm->others[i - 1] = (comm->rank + i) % comm->size;
    return comm->others != NULL;
}

void round_post_to_all(struct round *round, frond_request *request, const void *buffer, size_t size)
{
    frond_comm *comm = round->comm;
    if (comm->size == 2) {
        round_post(round, request, !comm->rank, buffer, size);
        return;
    }
    request_init(request, comm_endpoint(comm), OWNED_BY_CALL, NULL, NULL);
    if (!list_others(comm)) {
        check_posted(round, request, FAIL_NOMEM("a collective"));
        return;
    }
    struct send_order order = {
        comm,         SPACE_COLLECTIVE, buffer, round->error ? 0 : size, (size_t)comm->size - 1,
        comm->others, tag_of(round)};
    check_posted(round, request, mcast_post(round->thread, request, &order));
}

/* That a destination is gone does not change our result. Any other failure would leave it waiting.
 */
void round_wait(struct round *round, frond_request *request)
{
    int error = progress_finish_call(round->thread, request, NULL);
    if (UNLIKELY(error) && error != FROND_ERR_PEER)
        leave_job(round, error);
}

void round_send(struct round *round, int dest, const void *buffer, size_t size)
{
    frond_request request;
    round_post(round, &request, dest, buffer, size);
    round_wait(round, &request);
}

bool round_receive(struct round *round, int source, void *buffer, size_t size)
{
    frond_status status;
    int error = p2p_receive(round->thread, round->comm, SPACE_COLLECTIVE, source, FROND_ANY_TAG,
                            buffer, round->error ? 0 : size, &status);
    if (error && error != FROND_ERR_TRUNCATED)
        fail(round, error, source);
    else if ((status.tag & 0xff) == FROND_ERR_CANCELLED)
        fail(round, FROND_ERR_PEER, source);
    else if (status.tag & 0xff)
        fail(round, (int)(status.tag & 0xff), (int)((uint32_t)status.tag >> 8));
    else if (status.tag >> 32 != round->signature || status.size != size)
        fail(round, FROND_ERR_ARG, source);
    return !round->error;
}

void round_bcast(struct round *round, int root, void *buffer, size_t size)
{
    if (round->comm->rank != root) {
        round_receive(round, root, buffer, size);
        return;
    }
    frond_request request;
    round_post_to_all(round, &request, buffer, size);
    round_wait(round, &request);
}

static char *part_of(const struct round *round, char *all, size_t count, size_t unit, int rank,
                     size_t *size)
{
    size_t start = round_part(round, count, rank);
    *size = (round_part(round, count, rank + 1) - start) * unit;
    return *size ? all + start * unit : NULL;
}

void round_exchange_parts(struct round *round, void *all, size_t count, size_t unit)
{
    frond_request request;
    size_t size = 0;
    char *part = part_of(round, all, count, unit, round->comm->rank, &size);
    round_post_to_all(round, &request, part, size);
    /* In the same order everywhere, so that all read a large part as it streams. */
    for (int rank = 0; rank < round->comm->size; rank++) {
        part = part_of(round, all, count, unit, rank, &size);
        if (rank != round->comm->rank)
            round_receive(round, rank, part, size);
    }
    round_wait(round, &request);
}

static void allgather_at_root(struct round *round, const void *place, size_t size, void *all)
{
    const frond_comm *comm = round->comm;
    size_t ranks = (size_t)comm->size;
    if (comm->rank != 0)
        round_send(round, 0, place, size);
    for (int rank = 1; comm->rank == 0 && rank < comm->size; rank++)
        round_receive(round, rank, part_of(round, all, ranks, size, rank, &(size_t){0}), size);
    round_bcast(round, 0, all, ranks * size);
}

void round_allgather(struct round *round, const void *mine, size_t size, void *all)
{
    const frond_comm *comm = round->comm;
    size_t ranks = (size_t)comm->size;
    char *place = part_of(round, all, ranks, size, comm->rank, &size);
    if (place && place != mine)
        memmove(place, mine, size);
    if (ranks <= ROUND_FEW_RANKS) {
        round_exchange_parts(round, all, ranks, size);
    } else if (size < ROUND_LARGE_PART) {
        allgather_at_root(round, place, size, all);
    } else {
        /* A rank that gave a small size takes only this step, and nobody must wait for more. */
        allgather_at_root(round, NULL, 0, NULL);
        if (round->error != FROND_ERR_ARG)
            round_exchange_parts(round, all, ranks, size);
    }
}
