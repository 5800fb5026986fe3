/* Posting a receive. */
#ifndef FROND_CORE_RECEIVE_H
#define FROND_CORE_RECEIVE_H

#include "base/copy.h"
#include "core/comm.h"
#include "core/completion.h"
#include "core/departure.h"
#include "core/message.h"

/* Fills in the status for a match, and returns how many bytes to copy. */
static ALWAYS_INLINE size_t receive_describe(frond_request *request, int source, frond_tag tag,
                                             size_t size)
{
    bool fits = size <= request->receive.capacity;
    request->status = (frond_status){source, fits ? FROND_OK : FROND_ERR_TRUNCATED, tag, size};
    return fits ? size : request->receive.capacity;
}

static ALWAYS_INLINE void receive_fill(frond_request *request, int source, frond_tag tag,
                                       const void *data, size_t size)
{
    copy_bytes(request->receive.buffer, data, receive_describe(request, source, tag, size));
}

/* With no lock held. */
void receive_take_record(struct thread *thread, frond_request *request, struct unmatched *record);

/* With the endpoint's lock held. */
void receive_discard(struct endpoint *endpoint, struct unmatched *record);

/* Starts an initialized request. The arguments have been checked. */
static ALWAYS_INLINE void receive_post(struct thread *thread, frond_request *request,
                                       frond_comm *comm, enum space space, int source,
                                       frond_tag tag, void *buffer, size_t capacity)
{
    struct matcher *matcher = &comm->matchers[space];
    const struct endpoint *endpoint = request->endpoint;
    request->entry.rank = source;
    request->entry.tag = tag;
    request->receive.buffer = buffer;
    request->receive.capacity = capacity;
    request_accept(request);
    if (tag == FROND_ANY_TAG && !atomic_load_explicit(&matcher->merged, memory_order_relaxed))
        matcher_merge(matcher, thread->user);
    struct shard *shard = matcher_lock(matcher, tag, thread->user);
    struct unmatched *record = shard_take_message(shard, source, tag);
    /* Under the shard's lock, so that either we see a departure or its sweep sees us. */
    bool doomed = !record &&
                  UNLIKELY(atomic_load_explicit(&endpoint->troubled, memory_order_relaxed)) &&
                  departure_dooms(comm, space, request);
    if (!record && !doomed)
        shard_keep_receive(shard, request);
    lock_release(&shard->lock, thread->user);
    if (record)
        receive_take_record(thread, request, record);
    else if (doomed)
        request_complete(request, thread);
}

#endif
