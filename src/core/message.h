/* A message whose envelope has arrived, and the record that keeps it while it is unmatched. */
#ifndef FROND_CORE_MESSAGE_H
#define FROND_CORE_MESSAGE_H

#include "core/matcher.h"
#include "core/peer.h"

struct message {
    enum message_kind kind;
    int source; /* in its communicator */
    frond_tag tag;
    size_t size;
    struct peer *peer;
    const void *data; /* the payload, or its struct growing; NULL for an offer */
    void *hold;
    struct offer offer;
};

static inline bool message_has_hold(const struct message *message)
{
    return message->kind == KIND_SHARED || message->kind == KIND_GROWING;
}

/* No payload can be pulled from another host, so there an offer's address is free to name the
 * landing of a relayed one. NULL for any other message. */
static inline struct landing *message_landing(const struct message *message)
{
    return message->kind == KIND_OFFER && message->peer->is_remote
               ? (struct landing *)(uintptr_t)message->offer.address
               : NULL;
}

/* These three need the endpoint's lock. The first gives NULL if there is no memory. */
struct unmatched *record_create(struct endpoint *endpoint, const struct message *message);
void record_destroy(struct endpoint *endpoint, struct unmatched *record);

/* Tells the sender that this rank is done with a message, matched or not: returns its credit, and
 * refuses it if it is an offer. The caller sees to the hold. */
void message_dismiss(struct endpoint *endpoint, const struct message *message);

/* An EAGER message's data is inside the record. */
struct message record_read(const struct endpoint *endpoint, const struct unmatched *record);

#endif
