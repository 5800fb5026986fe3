/* Collectives.
 *
 * Every rank of the communicator makes the same calls in the same order, one at a time; threads
 * that need collectives at once use a communicator each. Collectives never match the program's own
 * receives. A rank whose result depends on a rank that is dead or has finalized gets
 * FROND_ERR_PEER, and one that meets a different call or size gets FROND_ERR_ARG; its output is
 * then undefined. A call that is refused for its own arguments has not taken part. */
#ifndef FROND_COLL_H
#define FROND_COLL_H

#include <frond/comm.h>

FROND_BEGIN_DECLS

typedef enum frond_type {
    FROND_INT32 = 1,
    FROND_UINT32,
    FROND_INT64,
    FROND_UINT64,
    FROND_FLOAT,
    FROND_DOUBLE
} frond_type;

/* Integer sums and products wrap around. The bitwise operations are for integers only. */
typedef enum frond_op {
    FROND_SUM = 1,
    FROND_PROD,
    FROND_MIN,
    FROND_MAX,
    FROND_BAND,
    FROND_BOR,
    FROND_BXOR
} frond_op;

/* Returns once every rank has entered. */
FROND_API int frond_barrier(frond_comm *comm);

/* Copies the root's `buf` to every other rank's. */
FROND_API int frond_bcast(frond_comm *comm, int root, void *buf, size_t size);

/* Puts each rank's `size` bytes at `all + rank * size` on every rank. `mine` may be that place. */
FROND_API int frond_allgather(frond_comm *comm, const void *mine, size_t size, void *all);

/* Combines `count` elements over all ranks. `in` may be `out`. Every rank gets the same bits, and
 * so does every run with as many ranks and elements. */
FROND_API int frond_allreduce(frond_comm *comm, const void *in, void *out, size_t count,
                              frond_type type, frond_op op);

FROND_END_DECLS

#endif
