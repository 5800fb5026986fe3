/* What a rank knows of one that it talks to. Everything here needs the endpoint's lock. */
#ifndef FROND_CORE_PEER_H
#define FROND_CORE_PEER_H

#include "core/endpoint.h"

/* A control message that found the link full. */
struct note {
    struct list link;
    frond_header header;
};

struct peer {
    frond_transport *transport;
    int rank;
    uint32_t last_ticket;
    size_t inline_limit, copy_limit; /* for an EAGER payload: inline, and in any way */
    size_t credit;                   /* what is left of our share of the peer's budget */
    size_t credit_owed;

    /* Waiting for the link. */
    struct list notes;
    struct list backlog;    /* deliveries whose envelope has not left, in the order posted */
    struct ranking streams; /* accepted deliveries */
    struct list in_busy;

    size_t window_used, window_owed;
    uint64_t last_chunk_at; /* from the peer */
    struct table offers;    /* our deliveries */
    struct table accepted;  /* our receives */
};

COLD struct peer *peer_create(struct endpoint *endpoint, int rank);
void peer_destroy(struct peer *peer);

/* NULL if there is no memory. */
static inline struct peer *peer_get(struct endpoint *endpoint, int rank)
{
    struct peer *peer = endpoint->peers[rank];
    return LIKELY(peer) ? peer : peer_create(endpoint, rank);
}

static inline void peer_mark_busy(struct endpoint *endpoint, struct peer *peer)
{
    if (list_empty(&peer->in_busy))
        list_append(&endpoint->busy, &peer->in_busy);
}

/* Sends a control message, now or when the link has room. */
void peer_tell(struct endpoint *endpoint, struct peer *peer, frond_header header);

/* Returns whether any note left. */
bool peer_flush_notes(struct endpoint *endpoint, struct peer *peer);
void peer_drop_notes(struct endpoint *endpoint, struct peer *peer);

void peer_repay(struct endpoint *endpoint, struct peer *peer);

/* Credit and window go back to the sender a quarter at a time. */
static inline void peer_owe_credit(struct endpoint *endpoint, struct peer *peer, size_t charge)
{
    peer->credit_owed += charge;
    if (UNLIKELY(peer->credit_owed >= endpoint->share / 4))
        peer_repay(endpoint, peer);
}

static inline void peer_owe_window(struct endpoint *endpoint, struct peer *peer, size_t charge)
{
    peer->window_owed += charge;
    if (peer->window_owed >= peer->transport->window / 4)
        peer_repay(endpoint, peer);
}

#endif
