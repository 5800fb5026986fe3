/* The messages of one collective call.
 *
 * A rank that meets an error still sends and receives everything that the algorithm has it do, and
 * its messages then carry the error in place of data. So no rank waits for one that gave up, and
 * just those whose result is affected fail. */
#ifndef FROND_COLL_ROUND_H
#define FROND_COLL_ROUND_H

#include "core/comm.h"

/* Up to this many ranks, it is quickest for each to send straight to every other. */
#define ROUND_FEW_RANKS 3

/* From this size of a rank's part on, going through rank 0 costs more than a link for every pair.
 */
#define ROUND_LARGE_PART 4096

enum collective { COLL_BARRIER, COLL_BCAST, COLL_ALLGATHER, COLL_ALLREDUCE, COLL_SPLIT };

struct round {
    struct thread *thread;
    frond_comm *comm;
    uint32_t signature; /* of the call and its arguments, which every rank must give alike */
    int error, culprit;
};

/* The call's arguments have been checked. round_end must follow, and gives the call's error. */
struct round round_begin(struct thread *thread, frond_comm *comm, enum collective call,
                         uint64_t arguments);
int round_end(const struct round *round);

/* `request` is uninitialized, and must then be given to round_wait. */
void round_post(struct round *round, frond_request *request, int dest, const void *buffer,
                size_t size);
void round_post_to_all(struct round *round, frond_request *request, const void *buffer,
                       size_t size);
void round_wait(struct round *round, frond_request *request);

void round_send(struct round *round, int dest, const void *buffer, size_t size);
/* Returns whether the round is still good, in which case `buffer` is filled. */
bool round_receive(struct round *round, int source, void *buffer, size_t size);

void round_bcast(struct round *round, int root, void *buffer, size_t size);

/* Cuts `count` units into a part for each rank, and gives where that of `rank` starts. */
static inline size_t round_part(const struct round *round, size_t count, int rank)
{
    size_t ranks = (size_t)round->comm->size;
    return count / ranks * (size_t)rank + min_size(count % ranks, (size_t)rank);
}

/* Each rank multicasts its part of `all`, so that each part is written once. */
void round_exchange_parts(struct round *round, void *all, size_t count, size_t unit);

void round_allgather(struct round *round, const void *mine, size_t size, void *all);

/* For the caller to free. NULL, having failed the round and left the job, if there is no memory:
 * the other ranks would otherwise wait for ever. */
void *round_allocate(struct round *round, size_t size);

#endif
