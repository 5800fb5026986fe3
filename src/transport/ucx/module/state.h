/* One rank's state in the ucx transport. Every message is one eager active message. */
#ifndef FROND_TRANSPORT_UCX_STATE_H
#define FROND_TRANSPORT_UCX_STATE_H

#include "base/list.h"
#include "transport/ucx/module/chatter.h"
#include "transport/ucx/module/descriptors.h"
#include "transport/ucx/module/fragments.h"
#include "transport/ucx/module/order.h"
#include "transport/ucx/table.h"

#include <ucp/api/ucp.h>

enum { MESSAGE_ID = 0 };

/* The header of an active message. */
struct label {
    frond_header header;
    uint32_t source, sequence;
    /* Names the job and the receiver, since a dead rank's port may pass to any other process. */
    uint32_t stamp;
    uint32_t unused;
};

enum link_state {
    LINK_UNUSED,
    LINK_OPEN,
    LINK_FAILED, /* and in the list of those to report */
    LINK_DEAD
};

struct link {
    struct ucx *ucx;
    ucp_ep_h endpoint; /* NULL before the first message, and once dead */
    int peer;
    enum link_state state;
    uint32_t next_sequence;
    struct order order;

    struct list queue, in_waiting;
    size_t load;      /* of its operations */
    size_t too_large; /* the least size that UCX is known not to send at once */

    struct list in_failed;
    ucs_status_t failure;
    const char *lack; /* what this rank ran out of, or NULL if the peer is to blame */
    bool has_worked;  /* a message has left or arrived */
};

/* A send that waits in its link's queue, or that UCX has not finished with. */
struct operation {
    struct list in_queue;
    struct link *link;
    struct fragment *fragment; /* may be NULL if there is no payload */
    size_t size;
    struct label label;
};

struct ucx {
    frond_transport public;
    const frond_transport_host *host;
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_address_t *address;
    struct descriptors descriptors;
    bool only_tcp;
    uint64_t silence_limit, next_inquest;

    char *addresses;
    size_t stride;
    uint32_t job_stamp;

    struct fragments fragments;
    struct freelist operations;
    size_t unfinished; /* operations, and other requests that UCX holds */

    struct list waiting; /* links that have a queue to send, or a connection to make */
    struct list failed;
    bool polling, finished_some, is_idle;
    struct complaint complaint;

    struct link links[]; /* one for each rank */
};

static inline struct ucx *ucx_of(frond_transport *transport)
{
    return CONTAINER_OF(transport, struct ucx, public);
}

static inline bool ucx_is_remote(const struct ucx *ucx, int peer)
{
    return ucx->host->hosts[peer] != ucx->host->hosts[ucx->host->rank];
}

static inline uint32_t ucx_stamp_for(const struct ucx *ucx, int receiver)
{
    return ucx->job_stamp ^ (uint32_t)receiver;
}

/* worker.c */
int worker_open(struct ucx *ucx, const struct ucx_options *options, struct ucx_address *address);
/* After a progress in which nothing happened. False if something has since. */
bool worker_arm(struct ucx *ucx);
void worker_close(struct ucx *ucx);

/* link.c */
void link_connect(struct link *link);
void link_fail(struct link *link, ucs_status_t status);
/* For want of something here, which is no reason to call the peer dead. */
void link_fail_here(struct link *link, const char *lack);
void link_flush(struct link *link);
void link_disconnect(struct link *link);
/* Not from within UCX. */
void link_report_failures(struct ucx *ucx);

/* send.c */
int ucx_send(frond_transport *transport, int peer, frond_header header, frond_fragment *fragment);
int ucx_send_inline(frond_transport *transport, int peer, frond_header header, const void *data,
                    size_t size);
void ucx_serve_queues(struct ucx *ucx);

/* receive.c */
ucs_status_t ucx_receive(void *arg, const void *header, size_t header_size, void *data, size_t size,
                         const ucp_am_recv_param_t *param);
bool ucx_poll(frond_transport *transport);
void ucx_check(frond_transport *transport);
bool ucx_arm(frond_transport *transport);

#endif
