#include "core/transfer.h"

#include "core/landing.h"
#include "core/receive.h"

/* The most that is copied at once, since the lock is held meanwhile. */
#define PIECE ((size_t)1 << 20)

/* A message of this size would not stay in a core's share of the cache anyway. */
#define UNCACHED ((size_t)6 << 20)

/* A silence that means that the sender is away, and not just waking up or waiting for a core. */
#define SILENCE         (100 * MICROSECOND)
#define CROWDED_SILENCE (5 * MILLISECOND)

void transfer_end(struct endpoint *endpoint, frond_request *request)
{
    list_remove(&request->receive.following);
    ranking_remove(&request->receive.pulling);
    endpoint->transfers--;
    request_complete_locked(endpoint, request);
}

static void blame_peer(const struct endpoint *endpoint, frond_request *request)
{
    request->status.error = departure_error(endpoint);
    request->cause = departure_cause(endpoint, request->receive.peer->rank);
}

void transfer_fail(struct endpoint *endpoint, frond_request *request)
{
    blame_peer(endpoint, request);
    transfer_end(endpoint, request);
}

static bool follow(struct endpoint *endpoint, frond_request *request)
{
    struct receive *receive = &request->receive;
    size_t ready = receive->back;
    if (receive->filled)
        ready = min_size(ready, atomic_load_explicit(receive->filled, memory_order_acquire));
    size_t size = endpoint->broken ? 0 : min_size(ready - receive->front, PIECE);
    if (size)
        copy_bytes(receive->buffer + receive->front, receive->shared + receive->front, size);
    receive->front += size;
    if (receive->front < receive->back) {
        if (size || endpoint_state_of(endpoint, receive->peer->rank) != FROND_RANK_DEAD)
            return size != 0;
        blame_peer(endpoint, request);
    }
    struct peer *peer = receive->peer;
    peer->transport->ops->release(peer->transport, receive->hold);
    transfer_end(endpoint, request);
    peer_owe_credit(endpoint, peer, SHARED_CHARGE);
    return true;
}

static void start_following(struct endpoint *endpoint, frond_request *request,
                            const struct message *message)
{
    const struct growing *growing = message->kind == KIND_GROWING ? message->data : NULL;
    request->receive.shared = growing ? growing->bytes : message->data;
    request->receive.filled = growing ? &growing->filled : NULL;
    request->receive.hold = message->hold;
    list_append(&endpoint->followers, &request->receive.following);
    follow(endpoint, request);
}

static void finish_offer(struct endpoint *endpoint, frond_request *request)
{
    struct peer *peer = request->receive.peer;
    uint32_t ticket = (uint32_t)request->entry.tag;
    table_take(&peer->accepted, 0, ticket);
    peer_tell(endpoint, peer, control_header(KIND_FINISH, ticket, 0));
    transfer_end(endpoint, request);
}

static void ask_for_stream(struct endpoint *endpoint, const frond_request *request)
{
    peer_tell(endpoint, request->receive.peer,
              control_header(KIND_ACCEPT, (uint32_t)request->entry.tag, request->receive.back));
}

static void pull(struct endpoint *endpoint, frond_request *request)
{
    struct receive *receive = &request->receive;
    frond_transport *transport = receive->peer->transport;
    size_t size = min_size(receive->back - receive->front, PIECE);
    size_t start = receive->back - size;
    if (transport->ops->get(transport, receive->peer->rank, receive->address + start,
                            receive->buffer + start, size)) {
        ranking_remove(&receive->pulling);
        if (!receive->patience)
            ask_for_stream(endpoint, request);
        return;
    }
    receive->back = start;
    if (receive->front == receive->back)
        finish_offer(endpoint, request);
}

void transfer_accept(struct endpoint *endpoint, frond_request *request, const struct offer *offer)
{
    struct receive *receive = &request->receive;
    request->entry = (struct table_entry){.tag = offer->ticket};
    table_push(&receive->peer->accepted, &request->entry);
    receive->address = offer->address;
    receive->patience = 0;
    if (offer->address)
        ranking_add(&endpoint->pullers, &receive->pulling, offer->priority);
    if (receive->back == 0) {
        finish_offer(endpoint, request);
    } else if (offer->address && receive->peer->transport->prefers_get) {
        pull(endpoint, request);
    } else {
        ask_for_stream(endpoint, request);
        receive->accepted_at = offer->address ? clock_now() : 0;
        receive->patience = (endpoint->host.crowded ? CROWDED_SILENCE : SILENCE) +
                            (offer->gathers ? stream_patience(request->status.size) : 0);
    }
}

void transfer_start(struct endpoint *endpoint, frond_request *request,
                    const struct message *message)
{
    struct receive *receive = &request->receive;
    receive->front = 0;
    receive->back = receive_describe(request, message->source, message->tag, message->size);
    receive->peer = message->peer;
    list_init(&receive->following);
    receive->pulling.place = NULL;
    endpoint->transfers++;
    if (message->kind != KIND_OFFER) {
        start_following(endpoint, request, message);
    } else if (message_landing(message)) {
        landing_match(endpoint, message_landing(message), request);
    } else if (endpoint_state_of(endpoint, message->peer->rank) < FROND_RANK_DONE) {
        transfer_accept(endpoint, request, &message->offer);
    } else {
        transfer_fail(endpoint, request);
    }
    /* A thread that is already asleep does not know that there is now something to wake up for. */
    doorbell_ring(endpoint->doorbell);
}

void transfer_fill(const struct receive *receive, size_t offset, const void *data, size_t size)
{
    if (offset >= receive->back)
        return;
    size = min_size(size, receive->back - offset);
    if (receive->back >= UNCACHED)
        copy_past_cache(receive->buffer + offset, data, size);
    else
        copy_bytes(receive->buffer + offset, data, size);
}

void transfer_take_chunk(struct endpoint *endpoint, struct peer *peer, const frond_arrival *chunk)
{
    /* There is no receive if it has pulled the rest. */
    struct table_entry *entry = *table_find(&peer->accepted, 0, header_ticket(chunk->header));
    struct receive *receive = entry ? &request_of(entry)->receive : NULL;
    if (receive && header_value(chunk->header) == receive->front) {
        transfer_fill(receive, receive->front, chunk->data, chunk->size);
        receive->front = min_size(receive->front + chunk->size, receive->back);
        if (receive->front == receive->back)
            finish_offer(endpoint, request_of(entry));
    }
    peer_owe_window(endpoint, peer, chunk_charge(chunk->size));
    if (endpoint->pullers.first)
        peer->last_chunk_at = clock_now();
}

static bool is_time_to_pull(const struct receive *receive)
{
    if (!receive->patience)
        return true;
    uint64_t heard_at = receive->peer->last_chunk_at > receive->accepted_at
                            ? receive->peer->last_chunk_at
                            : receive->accepted_at;
    return clock_now() - heard_at >= receive->patience;
}

bool transfer_advance(struct endpoint *endpoint)
{
    bool advanced = false;
    LIST_EACH (link, &endpoint->followers) {
        advanced = follow(endpoint, CONTAINER_OF(link, frond_request, receive.following));
        if (advanced)
            break;
    }
    if (!endpoint->pullers.first)
        return advanced;
    frond_request *request = CONTAINER_OF(endpoint->pullers.first, frond_request, receive.pulling);
    if (!is_time_to_pull(&request->receive))
        return advanced;
    pull(endpoint, request);
    return true;
}

void transfer_fail_all(struct endpoint *endpoint, struct peer *peer)
{
    for (struct table_entry *next, *entry = table_drain(&peer->accepted); entry; entry = next) {
        next = entry->next;
        transfer_fail(endpoint, request_of(entry));
    }
}
