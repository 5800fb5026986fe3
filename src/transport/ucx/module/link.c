/* A connection's life: made for the first message, and ended by a failure or by closing. */
#include "transport/ucx/module/state.h"

#include <sys/eventfd.h>
#include <unistd.h>

COLD void link_fail(struct link *link, ucs_status_t status)
{
    if (link->state >= LINK_FAILED)
        return;
    link->state = LINK_FAILED;
    link->failure = status;
    list_append(&link->ucx->failed, &link->in_failed);
    /* Another thread may be asleep on the descriptor, and only a poll reports. */
    ucp_worker_signal(link->ucx->worker);
}

COLD void link_fail_here(struct link *link, const char *lack)
{
    if (link->state < LINK_FAILED)
        link->lack = lack;
    link_fail(link, UCS_ERR_NO_RESOURCE);
}

/* UCX does not say why it could not make a socket. */
static void fail_to_connect(struct link *link, ucs_status_t status)
{
    int trial = eventfd(0, EFD_CLOEXEC);
    if (trial >= 0)
        close(trial);
    if (status == UCS_ERR_NO_MEMORY)
        link_fail_here(link, "memory");
    else if (trial < 0)
        link_fail_here(link, "free descriptor (ulimit -n)");
    else
        link_fail(link, status);
}

static void note_error(void *link, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    link_fail(link, status);
}

COLD void link_connect(struct link *link)
{
    struct ucx *ucx = link->ucx;
    ucp_ep_params_t params = {
        .field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                      UCP_EP_PARAM_FIELD_ERR_HANDLER,
        .address = (const void *)(ucx->addresses + (size_t)link->peer * ucx->stride),
        .err_mode = UCP_ERR_HANDLING_MODE_PEER,
        .err_handler = {note_error, link}};
    link->state = LINK_OPEN;
    ucs_status_t status = ucp_ep_create(ucx->worker, &params, &link->endpoint);
    if (status != UCS_OK)
        fail_to_connect(link, status);
    ucx->descriptors.unsealed = true;
    descriptors_seal_if_cheap(&ucx->descriptors);
}

static void count_finished(void *request, ucs_status_t status, void *ucx)
{
    (void)status;
    ((struct ucx *)ucx)->unfinished--;
    ucp_request_free(request);
}

static ucp_request_param_t counted(struct ucx *ucx)
{
    return (ucp_request_param_t){.op_attr_mask =
                                     UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
                                 .cb.send = count_finished,
                                 .user_data = ucx};
}

void link_flush(struct link *link)
{
    if (link->state != LINK_OPEN || !list_empty(&link->queue))
        return;
    ucp_request_param_t param = counted(link->ucx);
    ucs_status_ptr_t request = ucp_ep_flush_nbx(link->endpoint, &param);
    link->ucx->unfinished += UCS_PTR_IS_PTR(request);
}

void link_disconnect(struct link *link)
{
    link->state = LINK_DEAD;
    list_remove(&link->in_failed);
    order_clear(&link->order);
    if (!link->endpoint)
        return;
    ucp_request_param_t param = counted(link->ucx);
    param.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
    param.flags = UCP_EP_CLOSE_FLAG_FORCE;
    ucs_status_ptr_t request = ucp_ep_close_nbx(link->endpoint, &param);
    link->ucx->unfinished += UCS_PTR_IS_PTR(request);
    link->endpoint = NULL;
}

static const char *explain(const struct link *link)
{
    if (*link->ucx->complaint.text)
        return link->ucx->complaint.text;
    /* Older versions say this of every failure. */
    return link->failure == UCS_ERR_ENDPOINT_TIMEOUT ? "closed by the peer, or timed out"
                                                     : ucs_status_string(link->failure);
}

static void describe_failure(const struct link *link)
{
    if (link->lack)
        frond_error_describe("no %s to talk to rank %d", link->lack, link->peer);
    else if (link->has_worked)
        frond_error_describe("the connection to rank %d broke (UCX: %s)", link->peer,
                             explain(link));
    else
        frond_error_describe("cannot connect to rank %d; if it still runs, check UCX_NET_DEVICES, "
                             "routes and firewalls (UCX: %s)",
                             link->peer, explain(link));
}

COLD void link_report_failures(struct ucx *ucx)
{
    while (!list_empty(&ucx->failed)) {
        struct link *link = CONTAINER_OF(ucx->failed.next, struct link, in_failed);
        link_disconnect(link);
        describe_failure(link);
        *ucx->complaint.text = '\0';
        ucx->host->peer_changed(ucx->host->core, link->lack ? ucx->host->rank : link->peer,
                                FROND_RANK_DEAD);
    }
}
