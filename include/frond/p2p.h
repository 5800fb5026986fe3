/* Point-to-point messages.
 *
 * Two messages from one sender on one communicator that both fit a receive match in the order sent,
 * whatever their size or priority. A buffer may be NULL only if its size is 0, and belongs to the
 * library until its operation completes. Options are copied at the call. */
#ifndef FROND_P2P_H
#define FROND_P2P_H

#include <frond/request.h>

FROND_BEGIN_DECLS

/* The largest message, and the largest receive buffer: 256 TiB. */
#define FROND_SIZE_MAX ((size_t)1 << 48)

typedef struct frond_send_opts {
    frond_notifier notify;
    void *notify_arg;
    /* Among messages that wait for the link, the bytes of the higher priority move first. */
    int priority;
} frond_send_opts;

typedef struct frond_recv_opts {
    frond_notifier notify;
    void *notify_arg;
} frond_recv_opts;

/* Returns when `buf` can be reused. That may be only after the receive is posted: for a large
 * message, or when the destination's budget for unmatched messages is spent.
 * FROND_ERR_PEER if, before then, `dest` is found to be dead, or to have finalized without
 * receiving the message. */
FROND_API int frond_send(frond_comm *comm, int dest, frond_tag tag, const void *buf, size_t size);

/* Receives a message of at most `size` bytes. Takes FROND_ANY_SOURCE and FROND_ANY_TAG.
 *
 * FROND_ERR_TRUNCATED  `buf` holds the first `size` bytes, and the status has the true size
 * FROND_ERR_PEER       `source` died or finalized without sending a match. With FROND_ANY_SOURCE:
 *                      a rank of `comm` died while the receive was pending, or (for this blocking
 *                      call only) no other rank is left that could send. If all have finalized and
 *                      none died, it waits on while another thread that uses frond could send
 * FROND_ERR_CANCELLED  this rank called frond_finalize */
FROND_API int frond_recv(frond_comm *comm, int source, frond_tag tag, void *buf, size_t size,
                         frond_status *status);

FROND_API int frond_isend_sized(frond_comm *comm, int dest, frond_tag tag, const void *buf,
                                size_t size, const frond_send_opts *opts, size_t opts_size,
                                frond_request **request);
FROND_API int frond_irecv_sized(frond_comm *comm, int source, frond_tag tag, void *buf, size_t size,
                                const frond_recv_opts *opts, size_t opts_size,
                                frond_request **request);

/* The nonblocking forms. They return only errors that refuse the operation (FROND_ERR_ARG, _STATE,
 * _NOMEM); the rest arrive in the status. See <frond/request.h>. */
static inline int frond_isend(frond_comm *comm, int dest, frond_tag tag, const void *buf,
                              size_t size, const frond_send_opts *opts, frond_request **request)
{
    return frond_isend_sized(comm, dest, tag, buf, size, opts, sizeof *opts, request);
}

static inline int frond_irecv(frond_comm *comm, int source, frond_tag tag, void *buf, size_t size,
                              const frond_recv_opts *opts, frond_request **request)
{
    return frond_irecv_sized(comm, source, tag, buf, size, opts, sizeof *opts, request);
}

FROND_END_DECLS

#endif
