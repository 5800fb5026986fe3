/* A message goes straight from the caller's buffer if UCX can take all of it at once, and otherwise
 * waits in its link's queue.
 *
 * A message that UCX has to queue itself needs a handshake between the two workers first. Over TCP
 * we avoid that: it costs a round trip behind bulk data, and UCX 1.13 aborts if the peer dies in
 * the middle of it. */
#include "transport/ucx/module/state.h"

#include <string.h>

#define PARAM_FIELDS (UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_MEMORY_TYPE)

static size_t load_of(size_t size)
{
    return sizeof(struct operation) + size;
}

static void note_outcome(struct link *link, ucs_status_t status)
{
    if (UNLIKELY(status != UCS_OK))
        link_fail(link, status);
    else if (UNLIKELY(!link->has_worked))
        link->has_worked = link->ucx->descriptors.unsealed = true;
}

/* False, with no effect, if UCX would have to keep the buffers. */
static bool send_at_once(struct link *link, const struct label *label, size_t label_size,
                         const void *data, size_t size)
{
    static const ucp_request_param_t param = {.op_attr_mask =
                                                  PARAM_FIELDS | UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL,
                                              .flags = UCP_AM_SEND_FLAG_EAGER,
                                              .memory_type = UCS_MEMORY_TYPE_HOST};
    ucs_status_ptr_t result =
        ucp_am_send_nbx(link->endpoint, MESSAGE_ID, label, label_size, data, size, &param);
    ucs_status_t status = UCS_PTR_STATUS(result);
    if (status == UCS_ERR_NO_RESOURCE)
        return false;
    note_outcome(link, status);
    return true;
}

static const void *payload_of(const struct operation *operation)
{
    return operation->fragment ? operation->fragment->public.data : NULL;
}

static void retire(struct operation *operation)
{
    struct ucx *ucx = operation->link->ucx;
    operation->link->load -= load_of(operation->size);
    ucx->unfinished--;
    ucx->finished_some = true;
    if (operation->fragment)
        fragment_unclaim(&ucx->fragments, operation->fragment);
    freelist_give(&ucx->operations, operation);
}

static void finish_request(void *request, ucs_status_t status, void *operation)
{
    note_outcome(((struct operation *)operation)->link, status);
    retire(operation);
    ucp_request_free(request);
}

static void hand_over(struct operation *operation)
{
    struct link *link = operation->link;
    ucp_request_param_t param = {.op_attr_mask = PARAM_FIELDS | UCP_OP_ATTR_FIELD_CALLBACK |
                                                 UCP_OP_ATTR_FIELD_USER_DATA,
                                 .flags = UCP_AM_SEND_FLAG_EAGER,
                                 .cb.send = finish_request,
                                 .user_data = operation,
                                 .memory_type = UCS_MEMORY_TYPE_HOST};
    ucs_status_ptr_t request =
        ucp_am_send_nbx(link->endpoint, MESSAGE_ID, &operation->label, sizeof operation->label,
                        payload_of(operation), operation->size, &param);
    if (UCS_PTR_IS_PTR(request))
        return;
    note_outcome(link, UCS_PTR_STATUS(request));
    retire(operation);
}

/* UCX refuses a message in the same way whether the link is busy or the message too large. An empty
 * one, which the peer ignores, tells which. */
static bool must_wait(struct link *link, size_t size)
{
    if (!link->ucx->only_tcp || size >= link->too_large)
        return false;
    if (!send_at_once(link, NULL, 0, NULL, 0))
        return true;
    link->too_large = size;
    return false;
}

static void serve(struct link *link)
{
    if (UNLIKELY(link->state == LINK_UNUSED))
        link_connect(link);
    LIST_EACH (place, &link->queue) {
        struct operation *operation = CONTAINER_OF(place, struct operation, in_queue);
        bool is_done = link->state != LINK_OPEN ||
                       send_at_once(link, &operation->label, sizeof operation->label,
                                    payload_of(operation), operation->size);
        if (!is_done && must_wait(link, operation->size))
            return;
        list_remove(place);
        if (is_done || link->state != LINK_OPEN)
            retire(operation);
        else
            hand_over(operation);
    }
    list_remove(&link->in_waiting);
}

void ucx_serve_queues(struct ucx *ucx)
{
    LIST_EACH (place, &ucx->waiting)
        serve(CONTAINER_OF(place, struct link, in_waiting));
}

/* Gives the operation a claim on the payload, which is copied unless it is a fragment already. */
static int secure(struct ucx *ucx, struct operation *operation, const void *data)
{
    if (operation->fragment) {
        operation->fragment->claims++;
        return FROND_OK;
    }
    if (!operation->size)
        return FROND_OK;
    frond_fragment *copy = NULL;
    int error = fragment_take(&ucx->fragments, operation->size, &copy);
    if (error)
        return error;
    memcpy(copy->data, data, operation->size);
    operation->fragment = fragment_of(copy);
    return FROND_OK;
}

static NOINLINE int enqueue(struct link *link, const struct label *label, const void *data,
                            size_t size, struct fragment *fragment)
{
    struct ucx *ucx = link->ucx;
    if (link->load >= ucx->public.window)
        return FROND_ERR_AGAIN;
    struct operation *operation = freelist_take(&ucx->operations);
    if (!operation)
        return FROND_ERR_NOMEM;
    *operation =
        (struct operation){.link = link, .fragment = fragment, .size = size, .label = *label};
    int error = secure(ucx, operation, data);
    if (error) {
        freelist_give(&ucx->operations, operation);
        return error;
    }
    link->load += load_of(size);
    ucx->unfinished++;
    list_append(&link->queue, &operation->in_queue);
    list_move(&ucx->waiting, &link->in_waiting);
    if (!ucx->polling)
        serve(link);
    return FROND_OK;
}

/* What a delivery sends waits for the end of the poll. Connecting could move the connection that
 * UCX is reading from, and a send that fails would close one whose event UCX has yet to handle. */
static int submit(struct ucx *ucx, int peer, frond_header header, const void *data, size_t size,
                  struct fragment *fragment)
{
    struct link *link = &ucx->links[peer];
    if (UNLIKELY(link->state >= LINK_FAILED))
        return FROND_OK;
    struct label label = {header, (uint32_t)ucx->host->rank, link->next_sequence,
                          ucx_stamp_for(ucx, peer), 0};
    chatter_listener = &ucx->complaint;
    bool is_sent = !ucx->polling && link->state == LINK_OPEN && list_empty(&link->queue) &&
                   send_at_once(link, &label, sizeof label, data, size);
    int error = is_sent ? FROND_OK : enqueue(link, &label, data, size, fragment);
    link->next_sequence += !error;
    chatter_listener = ucx->polling ? &ucx->complaint : NULL;
    return error;
}

int ucx_send(frond_transport *transport, int peer, frond_header header, frond_fragment *fragment)
{
    return submit(ucx_of(transport), peer, header, fragment->data, fragment->size,
                  fragment_of(fragment));
}

int ucx_send_inline(frond_transport *transport, int peer, frond_header header, const void *data,
                    size_t size)
{
    return submit(ucx_of(transport), peer, header, data, size, NULL);
}
