#include "transport/ucx/module/state.h"

#include <string.h>

static size_t load_of(size_t size)
{
    return sizeof(struct operation) + size;
}

static void finish(struct operation *operation, ucs_status_t status)
{
    struct link *link = operation->link;
    struct ucx *ucx = link->ucx;
    if (UNLIKELY(status != UCS_OK))
        link_fail(link, status);
    else if (UNLIKELY(!link->has_worked))
        link->has_worked = ucx->descriptors.unsealed = true;
    link->load -= load_of(operation->size);
    if (operation->fragment)
        fragment_unclaim(&ucx->fragments, operation->fragment);
    freelist_give(&ucx->operations, operation);
}

static void finish_request(void *request, ucs_status_t status, void *operation)
{
    struct ucx *ucx = ((struct operation *)operation)->link->ucx;
    ucx->unfinished--;
    ucx->finished_some = true;
    finish(operation, status);
    ucp_request_free(request);
}

static void post(struct ucx *ucx, struct operation *operation)
{
    struct link *link = operation->link;
    if (UNLIKELY(link->state == LINK_UNUSED))
        link_connect(link);
    if (UNLIKELY(link->state != LINK_OPEN)) {
        finish(operation, UCS_ERR_CANCELED);
        return;
    }
    ucp_request_param_t param = {.op_attr_mask =
                                     UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                                     UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_MEMORY_TYPE,
                                 .flags = UCP_AM_SEND_FLAG_EAGER,
                                 .cb.send = finish_request,
                                 .user_data = operation,
                                 .memory_type = UCS_MEMORY_TYPE_HOST};
    const void *data = operation->fragment ? operation->fragment->public.data : operation->bytes;
    ucs_status_ptr_t request =
        ucp_am_send_nbx(link->endpoint, MESSAGE_ID, &operation->label, sizeof operation->label,
                        data, operation->size, &param);
    if (UCS_PTR_IS_PTR(request))
        ucx->unfinished++;
    else
        finish(operation, UCS_PTR_STATUS(request));
}

void ucx_send_deferred(struct ucx *ucx)
{
    LIST_EACH (place, &ucx->deferred) {
        list_remove(place);
        post(ucx, CONTAINER_OF(place, struct operation, in_deferred));
    }
}

static int prepare(struct ucx *ucx, int peer, frond_header header, size_t size,
                   struct operation **prepared)
{
    struct link *link = &ucx->links[peer];
    if (UNLIKELY(link->load >= ucx->public.window) && link->state < LINK_FAILED)
        return FROND_ERR_AGAIN;
    struct operation *operation = freelist_take(&ucx->operations);
    if (UNLIKELY(!operation))
        return FROND_ERR_NOMEM;
    link->load += load_of(size);
    operation->link = link;
    operation->fragment = NULL;
    operation->size = size;
    operation->label = (struct label){header, (uint32_t)ucx->host->rank, link->next_sequence++,
                                      ucx_stamp_for(ucx, peer), 0};
    *prepared = operation;
    return FROND_OK;
}

static void submit(struct ucx *ucx, struct operation *operation)
{
    if (ucx->polling) {
        list_append(&ucx->deferred, &operation->in_deferred);
        return;
    }
    chatter_listener = &ucx->complaint;
    post(ucx, operation);
    chatter_listener = NULL;
}

int ucx_send(frond_transport *transport, int peer, frond_header header, frond_fragment *fragment)
{
    struct operation *operation = NULL;
    int error = prepare(ucx_of(transport), peer, header, fragment->size, &operation);
    if (error)
        return error;
    operation->fragment = fragment_of(fragment);
    operation->fragment->claims++;
    submit(ucx_of(transport), operation);
    return FROND_OK;
}

int ucx_send_inline(frond_transport *transport, int peer, frond_header header, const void *data,
                    size_t size)
{
    struct operation *operation = NULL;
    int error = prepare(ucx_of(transport), peer, header, size, &operation);
    if (error)
        return error;
    if (size)
        memcpy(operation->bytes, data, size);
    submit(ucx_of(transport), operation);
    return FROND_OK;
}
