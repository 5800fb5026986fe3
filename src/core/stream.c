#include "core/stream.h"

#include "base/copy.h"
#include "core/departure.h"
#include "core/send.h"

enum { CHUNKS_PER_PUMP = 2 };

static struct delivery *queued_delivery(struct list *link)
{
    return CONTAINER_OF(link, struct delivery, queued);
}

static void start_stream(struct endpoint *endpoint, struct delivery *delivery, size_t limit)
{
    struct peer *peer = delivery->peer;
    struct send *send = &delivery->request->send;
    send->unanswered--;
    delivery->accepted = true;
    delivery->offset = delivery->held_since = 0;
    delivery->limit = min_size(limit, delivery->request->status.size);
    /* From the back, where a priority that is not above the rest belongs. */
    struct list *place = &peer->streams;
    if (!list_empty(place) && queued_delivery(place->next)->priority < delivery->priority)
        place = place->next;
    while (place->previous != &peer->streams &&
           queued_delivery(place->previous)->priority < delivery->priority)
        place = place->previous;
    list_append(place, &delivery->queued);
    list_append(&send->streams, &delivery->sibling);
    peer_mark_busy(endpoint, peer);
}

void stream_take_answer(struct endpoint *endpoint, struct peer *peer, frond_header answer)
{
    struct table_entry **place = table_find(&peer->offers, 0, header_ticket(answer));
    if (!*place)
        return;
    struct delivery *delivery = CONTAINER_OF(*place, struct delivery, entry);
    if (header_kind(answer) != KIND_ACCEPT) {
        table_pop(&peer->offers, place);
        send_end_offer(endpoint, delivery,
                       header_kind(answer) == KIND_REFUSE ? FROND_ERR_PEER : FROND_OK,
                       "finalized, or freed the communicator, without receiving the message");
    } else if (!delivery->accepted) {
        start_stream(endpoint, delivery, header_value(answer));
    }
}

/* The sibling at `link`, if it needs the same chunk as `leader`, which is its own sibling. */
static struct delivery *companion(const struct delivery *leader, size_t offset, struct list *link)
{
    struct delivery *other = CONTAINER_OF(link, struct delivery, sibling);
    return other->offset == offset && other->peer->transport == leader->peer->transport ? other
                                                                                        : NULL;
}

/* A companion may overdraw its window, or other streams to its peer could keep it from ever having
 * room at the same time as the leader. */
static bool can_come_along(const struct delivery *delivery)
{
    return delivery->peer->window_used < 2 * delivery->peer->transport->window;
}

static bool has_laggard(const struct delivery *leader)
{
    struct send *send = &leader->request->send;
    if (leader->offset == 0 && send->unanswered)
        return true;
    LIST_EACH (link, &send->streams) {
        const struct delivery *other = companion(leader, leader->offset, link);
        if (other && !can_come_along(other))
            return true;
    }
    return false;
}

static bool should_hold_back(struct endpoint *endpoint, struct delivery *leader)
{
    struct send *send = &leader->request->send;
    /* Every companion would come to the same answer, each by looking at all the others. */
    if (send->held_in_round == endpoint->stream_round && send->held_offset == leader->offset)
        return true;
    if (!has_laggard(leader))
        return false;
    uint64_t now = clock_now();
    if (!leader->held_since)
        leader->held_since = now;
    if (now - leader->held_since >= stream_patience(leader->request->status.size))
        return false;
    send->held_in_round = endpoint->stream_round;
    send->held_offset = leader->offset;
    endpoint->holding_back = true;
    return true;
}

static struct delivery *choose_leader(struct endpoint *endpoint)
{
    struct delivery *best = NULL;
    endpoint->stream_round++;
    LIST_EACH (link, &endpoint->busy) {
        struct peer *peer = CONTAINER_OF(link, struct peer, in_busy);
        if (list_empty(&peer->streams) || !list_empty(&peer->notes) ||
            !list_empty(&peer->backlog) || peer->window_used >= peer->transport->window)
            continue;
        struct delivery *first = queued_delivery(peer->streams.next);
        if ((!best || first->priority > best->priority) && !should_hold_back(endpoint, first))
            best = first;
    }
    return best;
}

static bool send_chunk(struct endpoint *endpoint, struct delivery *delivery, frond_fragment *chunk)
{
    struct peer *peer = delivery->peer;
    frond_header header =
        control_header(KIND_CHUNK, (uint32_t)delivery->entry.tag, delivery->offset);
    int error = peer->transport->ops->send(peer->transport, peer->rank, header, chunk);
    if (error && error != FROND_ERR_AGAIN)
        departure_break(endpoint, error);
    if (error)
        return false;
    peer->window_used += chunk_charge(chunk->size);
    delivery->offset += chunk->size;
    delivery->held_since = 0;
    if (delivery->offset >= delivery->limit) {
        list_remove(&delivery->queued);
        list_remove(&delivery->sibling);
    }
    return true;
}

static bool advance(struct endpoint *endpoint, struct delivery *leader)
{
    struct send *send = &leader->request->send;
    frond_transport *transport = leader->peer->transport;
    size_t offset = leader->offset;
    size_t size = min_size(leader->request->status.size - offset, transport->max_fragment);
    size_t takers = 0;
    LIST_EACH (link, &send->streams)
        takers += companion(leader, offset, link) != NULL;
    frond_fragment *chunk = NULL;
    int error = transport->ops->allocate(transport, size, takers, false, &chunk);
    if (error) {
        if (error != FROND_ERR_AGAIN)
            departure_break(endpoint, error);
        return false;
    }
    copy_to_shared(chunk->data, send->buffer + offset, size);
    bool sent = false;
    LIST_EACH (link, &send->streams) {
        struct delivery *other = companion(leader, offset, link);
        if (other && can_come_along(other))
            sent |= send_chunk(endpoint, other, chunk);
    }
    transport->ops->free(transport, chunk);
    return sent;
}

bool stream_pump(struct endpoint *endpoint)
{
    bool sent = false;
    for (int i = 0; i < CHUNKS_PER_PUMP; i++) {
        struct delivery *leader = choose_leader(endpoint);
        if (!leader)
            break;
        /* Peers of equal priority take turns. */
        list_move(&endpoint->busy, &leader->peer->in_busy);
        if (advance(endpoint, leader))
            sent = true;
        else
            endpoint->holding_back = true;
    }
    return sent;
}
