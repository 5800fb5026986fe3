#include "core/peer.h"

#include "base/error.h"
#include "core/departure.h"

#include <stdlib.h>

struct peer *peer_create(struct endpoint *endpoint, int rank)
{
    struct peer *peer = aligned_alloc(CACHE_LINE, round_up(sizeof *peer, CACHE_LINE));
    if (!peer) {
        frond_error_describe("no memory to talk to rank %d", rank);
        return NULL;
    }
    frond_transport *transport = routes_select(&endpoint->routes, rank);
    /* Where memory is shared, a larger payload is better left in place than copied twice. */
    size_t copy_limit = transport->shares_memory ? transport->max_inline : transport->max_fragment;
    copy_limit = min_size(min_size(copy_limit, RECORD_ROOM_MAX), endpoint->eager_limit);
    *peer = (struct peer){
        .transport = transport,
        .rank = rank,
        .inline_limit = min_size(copy_limit, transport->max_inline),
        .copy_limit = copy_limit,
        .credit = endpoint_state_of(endpoint, rank) < FROND_RANK_DONE ? endpoint->share : 0};
    list_init(&peer->notes);
    list_init(&peer->backlog);
    list_init(&peer->in_busy);
    table_init(&peer->offers);
    table_init(&peer->accepted);
    return endpoint->peers[rank] = peer;
}

void peer_destroy(struct peer *peer)
{
    if (!peer)
        return;
    table_free(&peer->offers);
    table_free(&peer->accepted);
    free(peer);
}

/* False if the link is full. A control message that cannot be sent would leave the peer waiting. */
static bool try_to_tell(struct endpoint *endpoint, struct peer *peer, frond_header header)
{
    int error = peer->transport->ops->send_inline(peer->transport, peer->rank, header, NULL, 0);
    departure_break_unless_again(endpoint, error);
    return error != FROND_ERR_AGAIN;
}

void peer_tell(struct endpoint *endpoint, struct peer *peer, frond_header header)
{
    if (endpoint_state_of(endpoint, peer->rank) >= FROND_RANK_DONE ||
        endpoint->own_state >= FROND_RANK_DONE)
        return;
    if (list_empty(&peer->notes) && try_to_tell(endpoint, peer, header))
        return;
    struct note *note = freelist_take(&endpoint->notes);
    if (!note) {
        departure_break(endpoint, FROND_ERR_NOMEM);
        return;
    }
    note->header = header;
    list_append(&peer->notes, &note->link);
    peer_mark_busy(endpoint, peer);
}

static void drop_note(struct endpoint *endpoint, struct list *link)
{
    list_remove(link);
    freelist_give(&endpoint->notes, CONTAINER_OF(link, struct note, link));
}

bool peer_flush_notes(struct endpoint *endpoint, struct peer *peer)
{
    bool sent = false;
    LIST_EACH (link, &peer->notes) {
        if (!try_to_tell(endpoint, peer, CONTAINER_OF(link, struct note, link)->header))
            break;
        drop_note(endpoint, link);
        sent = true;
    }
    return sent;
}

void peer_drop_notes(struct endpoint *endpoint, struct peer *peer)
{
    LIST_EACH (link, &peer->notes)
        drop_note(endpoint, link);
}

NOINLINE void peer_repay(struct endpoint *endpoint, struct peer *peer)
{
    peer_tell(endpoint, peer,
              control_header(KIND_CREDIT, (uint32_t)peer->window_owed, peer->credit_owed));
    peer->window_owed = peer->credit_owed = 0;
}
