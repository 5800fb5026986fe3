#include "transport/ucx/module/state.h"

#include <string.h>

static bool is_for_us(const struct ucx *ucx, const struct label *label)
{
    return label->stamp == ucx_stamp_for(ucx, ucx->host->rank) &&
           label->source < (uint32_t)ucx->host->size && ucx_is_remote(ucx, (int)label->source);
}

ucs_status_t ucx_receive(void *arg, const void *header, size_t header_size, void *data, size_t size,
                         const ucp_am_recv_param_t *param)
{
    struct ucx *ucx = arg;
    struct label label;
    if (UNLIKELY(header_size != sizeof label || !ucx->polling))
        return UCS_OK;
    memcpy(&label, header, sizeof label);
    if (UNLIKELY(!is_for_us(ucx, &label)))
        return UCS_OK;
    struct link *link = &ucx->links[label.source];
    if (UNLIKELY(link->state == LINK_DEAD))
        return UCS_OK;
    if (UNLIKELY(!link->has_worked))
        link->has_worked = ucx->descriptors.unsealed = true;
    /* Every sender forbids rendezvous, in which `data` would not be the payload. */
    if (UNLIKELY(param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV || size > ucx->public.max_fragment))
        link_fail(link, UCS_ERR_INVALID_PARAM);
    else if (!order_take(&link->order, label.sequence,
                         &(frond_arrival){link->peer, label.header, data, size, NULL}, ucx->host))
        link_fail(link, UCS_ERR_MESSAGE_TRUNCATED);
    return UCS_OK;
}

bool ucx_poll(frond_transport *transport)
{
    struct ucx *ucx = ucx_of(transport);
    chatter_listener = &ucx->complaint;
    ucx->finished_some = false;
    ucx->polling = true;
    bool happened = ucp_worker_progress(ucx->worker);
    if (UNLIKELY(!list_empty(&ucx->failed))) {
        link_report_failures(ucx);
        happened = true;
    }
    ucx->polling = false;
    ucx_serve_queues(ucx);
    chatter_listener = NULL;
    if (UNLIKELY(ucx->descriptors.unsealed))
        descriptors_seal_if_cheap(&ucx->descriptors);
    return happened || ucx->finished_some;
}

bool ucx_arm(frond_transport *transport)
{
    struct ucx *ucx = ucx_of(transport);
    return list_empty(&ucx->failed) && ucp_worker_arm(ucx->worker) == UCS_OK;
}
