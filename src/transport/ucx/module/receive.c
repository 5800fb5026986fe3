#include "base/clock.h"
#include "transport/ucx/module/state.h"

#include <stdio.h>
#include <string.h>

enum { TCP_EVENTS_PER_PROGRESS = 16, INQUESTS_PER_LIMIT = 10 };

static bool is_for_us(const struct ucx *ucx, const struct label *label)
{
    return label->stamp == ucx_stamp_for(ucx, ucx->host->rank) &&
           label->source < (uint32_t)ucx->host->size && ucx_is_remote(ucx, (int)label->source);
}

/* Has the link connected after this progress, which over TCP makes no second connection. A device
 * that has no endpoint may be left to UCX's own thread, slowly and out of our sight. */
static COLD void welcome(struct link *link)
{
    link->has_worked = link->ucx->descriptors.unsealed = true;
    list_move(&link->ucx->waiting, &link->in_waiting);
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
        welcome(link);
    /* Every sender forbids rendezvous, in which `data` would not be the payload. */
    int error =
        param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV || size > ucx->public.max_fragment
            ? FROND_ERR_PEER
            : order_take(&link->order, label.sequence,
                         &(frond_arrival){link->peer, label.header, data, size, NULL}, ucx->host);
    if (UNLIKELY(error == FROND_ERR_NOMEM))
        link_fail_here(link, "memory");
    else if (UNLIKELY(error))
        link_fail(link, UCS_ERR_INVALID_PARAM);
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
    ucx->is_idle = !happened && !ucx->finished_some;
    return !ucx->is_idle;
}

void ucx_check(frond_transport *transport)
{
    struct ucx *ucx = ucx_of(transport);
    uint64_t now = clock_coarse();
    if (now < ucx->next_inquest)
        return;
    ucx->next_inquest = now + ucx->silence_limit / INQUESTS_PER_LIMIT;
    if (descriptors_cut_silent(&ucx->descriptors, (uint32_t)(ucx->silence_limit / MILLISECOND)))
        snprintf(ucx->complaint.text, sizeof ucx->complaint.text,
                 "its host has not answered for %d s, which is ucx_connect_timeout",
                 (int)(ucx->silence_limit / SECOND));
}

/* Connections that are being made look ready to UCX, which takes only so many in one progress. */
static bool may_have_overlooked_some(const struct ucx *ucx)
{
    size_t connecting = 0;
    LIST_EACH (place, &ucx->waiting)
        connecting += !CONTAINER_OF(place, struct link, in_waiting)->has_worked;
    return connecting >= TCP_EVENTS_PER_PROGRESS;
}

bool ucx_arm(frond_transport *transport)
{
    struct ucx *ucx = ucx_of(transport);
    /* An edge that an earlier call took stands until a poll finds nothing. */
    ucx->is_idle = ucx->is_idle && list_empty(&ucx->failed) && !may_have_overlooked_some(ucx) &&
                   worker_arm(ucx);
    return ucx->is_idle;
}
