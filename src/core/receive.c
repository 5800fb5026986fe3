#include "core/receive.h"

#include "core/transfer.h"

static void dispose(struct endpoint *endpoint, const struct message *message,
                    struct unmatched *record)
{
    if (message_has_hold(message))
        message->peer->transport->ops->release(message->peer->transport, message->hold);
    message_dismiss(endpoint, message);
    record_destroy(endpoint, record);
}

void receive_discard(struct endpoint *endpoint, struct unmatched *record)
{
    struct message message = record_read(endpoint, record);
    dispose(endpoint, &message, record);
}

/* NULL unless all of it is here. */
static const void *whole_payload(const struct message *message)
{
    if (message->kind != KIND_GROWING)
        return message->data;
    const struct growing *growing = message->data;
    return atomic_load_explicit(&growing->filled, memory_order_acquire) == message->size
               ? growing->bytes
               : NULL;
}

NOINLINE void receive_take_record(struct thread *thread, frond_request *request,
                                  struct unmatched *record)
{
    struct endpoint *endpoint = request->endpoint;
    struct message message = record_read(endpoint, record);
    const void *payload = whole_payload(&message);
    if (payload)
        receive_fill(request, message.source, message.tag, payload, message.size);
    endpoint_lock(endpoint, thread);
    /* If this rank has left the job, the sender may have reused what we have just read. */
    bool has_left = UNLIKELY(endpoint->broken || endpoint->own_state >= FROND_RANK_DONE);
    if (has_left)
        request->status = (frond_status){message.source,
                                         endpoint->broken ? endpoint->broken : FROND_ERR_CANCELLED,
                                         message.tag, 0};
    if (payload || has_left) {
        dispose(endpoint, &message, record);
        request_complete_locked(endpoint, request);
    } else {
        transfer_start(endpoint, request, &message);
        record_destroy(endpoint, record);
    }
    endpoint_unlock(endpoint, thread);
}
