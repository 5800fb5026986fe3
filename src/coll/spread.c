/* Broadcast and allgather. */
#include "coll/round.h"
#include "core/p2p.h"

#include <frond/coll.h>

int frond_bcast(frond_comm *comm, int root, void *buf, size_t size)
{
    struct round round;
    int error = round_begin(&round, comm, COLL_BCAST, size);
    if (!error)
        error = comm_check_rank(comm, "root", root);
    if (!error)
        error = check_buffer(buf, size);
    if (error)
        return error;
    round_bcast(&round, root, buf, size);
    return round_end(&round);
}

int frond_allgather(frond_comm *comm, const void *mine, size_t size, void *all)
{
    struct round round;
    size_t total = 0;
    int error = round_begin(&round, comm, COLL_ALLGATHER, size);
    if (!error)
        error = check_buffer(mine, size);
    if (!error)
        error = check_buffer(
            all, __builtin_mul_overflow(size, (size_t)comm->size, &total) ? SIZE_MAX : total);
    if (error)
        return error;
    round_allgather(&round, mine, size, all);
    return round_end(&round);
}
