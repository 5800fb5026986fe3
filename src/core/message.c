#include "core/message.h"

#include "base/copy.h"
#include "core/landing.h"

#include <stdlib.h>

#define BITS(count) ((UINT64_C(1) << (count)) - 1)

/* What follows the record of a SHARED or GROWING message. */
struct held {
    const void *data;
    void *hold;
};

/* What follows that of an offer with an address. */
struct pullable {
    uint64_t address;
    int priority;
};

static size_t room_for(enum message_kind kind, size_t size, bool has_address)
{
    if (kind == KIND_EAGER)
        return eager_charge(size) - RECORD_SIZE;
    return kind != KIND_OFFER || has_address ? RECORD_ROOM_MIN : 0;
}

static struct freelist *list_for(struct endpoint *endpoint, size_t room)
{
    return &endpoint->records[room ? __builtin_ctzll(room / RECORD_ROOM_MIN) + 1 : 0];
}

struct unmatched *record_create(struct endpoint *endpoint, const struct message *message)
{
    bool is_offer = message->kind == KIND_OFFER;
    bool has_address = is_offer && message->offer.address;
    size_t room = room_for(message->kind, message->size, has_address);
    bool from_malloc = room > RECORD_ROOM_MAX || freelist_reserve(list_for(endpoint, room));
    struct unmatched *record =
        from_malloc ? malloc(RECORD_SIZE + room) : freelist_take(list_for(endpoint, room));
    if (!record)
        return NULL;
    *record = (struct unmatched){.entry = {.rank = message->source,
                                           .tag = message->tag,
                                           .spare = is_offer ? message->offer.ticket : 0},
                                 .stamp = endpoint->arrivals++ & BITS(50),
                                 .size = message->size & BITS(49),
                                 .peer_high = (uint64_t)message->peer->rank >> 10 & BITS(14),
                                 .peer_low = (uint64_t)message->peer->rank & BITS(10),
                                 .kind = message->kind & BITS(2),
                                 .from_malloc = from_malloc,
                                 .has_address = has_address,
                                 .gathers = is_offer && message->offer.gathers};
    if (message->kind == KIND_EAGER)
        copy_bytes(record + 1, message->data, message->size);
    else if (!is_offer)
        *(struct held *)(record + 1) = (struct held){message->data, message->hold};
    else if (has_address)
        *(struct pullable *)(record + 1) =
            (struct pullable){message->offer.address, message->offer.priority};
    return record;
}

void record_destroy(struct endpoint *endpoint, struct unmatched *record)
{
    size_t room = room_for(record->kind, record->size, record->has_address);
    if (record->from_malloc)
        free(record);
    else
        freelist_give(list_for(endpoint, room), record);
}

struct message record_read(const struct endpoint *endpoint, const struct unmatched *record)
{
    /* The peer's entry was set before the record was made, and never changes. */
    struct message message = {record->kind, record->entry.rank, record->entry.tag, record->size,
                              endpoint->peers[record->peer_high << 10 | record->peer_low]};
    if (message.kind == KIND_EAGER) {
        message.data = record + 1;
    } else if (message.kind != KIND_OFFER) {
        message.data = ((const struct held *)(record + 1))->data;
        message.hold = ((const struct held *)(record + 1))->hold;
    } else {
        message.offer.ticket = record->entry.spare;
        message.offer.gathers = record->gathers;
    }
    if (record->has_address) {
        message.offer.address = ((const struct pullable *)(record + 1))->address;
        message.offer.priority = ((const struct pullable *)(record + 1))->priority;
    }
    return message;
}

void message_dismiss(struct endpoint *endpoint, const struct message *message)
{
    if (message_landing(message))
        landing_dismiss(endpoint, message_landing(message));
    else if (message->kind == KIND_OFFER)
        peer_tell(endpoint, message->peer, control_header(KIND_REFUSE, message->offer.ticket, 0));
    else
        peer_owe_credit(endpoint, message->peer,
                        message->kind == KIND_EAGER ? eager_charge(message->size) : SHARED_CHARGE);
}
