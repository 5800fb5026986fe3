/* An operation in progress. */
#ifndef FROND_CORE_REQUEST_H
#define FROND_CORE_REQUEST_H

#include "base/list.h"
#include "base/ranking.h"
#include "base/table.h"
#include "core/protocol.h"

struct thread;
struct peer;

/* How an envelope must go when the root sends it again, for a relay that failed it. */
enum form {
    FORM_ANY,
    FORM_PREPAID, /* EAGER, on credit that is already spent */
    FORM_OFFER
};

/* One send's message to one destination. */
struct delivery {
    struct table_entry entry; /* in the peer's offers, by ticket */
    struct list link;         /* in the peer's backlog, and later in the send's streams */
    struct ranked ranked;     /* in the peer's streams */
    frond_request *request;
    struct peer *peer;
    frond_header envelope;
    size_t offset, limit;
    uint64_t held_since, sequence;
    int dest, priority;
    uint32_t index; /* in the caller's list */
    bool accepted, is_relayed;
    uint8_t form;
};

/* Guarded by the endpoint's lock. */
struct send {
    const char *buffer;
    struct delivery *deliveries;
    int *results;
    /* Deliveries that are not finished, and whose envelope has not left. Each counts the posting
     * call as one more. */
    size_t unfinished, unannounced;
    size_t unanswered, missed;
    frond_fragment *shared;
    frond_transport *shared_on;
    enum message_kind shared_kind;
    bool is_copy; /* of a send that has completed */
    struct list streams;
    uint64_t held_in_round, time_lost;
    size_t held_offset;
    struct delivery only;
};

struct receive {
    char *buffer;
    size_t capacity;
    uint64_t stamp; /* orders posted receives */
    /* While the payload is on its way: bytes from `front` to `back` are missing. */
    size_t front, back;
    struct peer *peer;
    struct list following;
    struct ranked pulling;
    const char *shared;
    const atomic_size_t *filled;
    void *hold;
    uint64_t address, accepted_at, patience;
};

struct frond_request {
    /* A receive is in its matcher by source and tag, and then in its peer's accepted offers by
     * ticket. Any request is at last in the queue of notifiers. */
    struct table_entry entry;
    atomic_bool done;
    bool is_send, detached, blocking;
    struct endpoint *endpoint;
    frond_notifier notify;
    void *notify_arg;
    frond_status status;
    const char *cause; /* with FROND_ERR_PEER: what became of status.source */
    union {
        struct receive receive;
        struct send send;
    };
};

static inline frond_request *request_of(struct table_entry *entry)
{
    return CONTAINER_OF(entry, frond_request, entry);
}

static inline bool request_is_done(const frond_request *request)
{
    return atomic_load_explicit(&request->done, memory_order_acquire);
}

/* Sets the calling thread's error detail for a request that failed. */
COLD void request_explain(const frond_request *request);

static inline int request_outcome(const frond_request *request, frond_status *status)
{
    if (status)
        *status = request->status;
    if (UNLIKELY(request->status.error))
        request_explain(request);
    return request->status.error;
}

#endif
