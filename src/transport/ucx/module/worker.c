/* Setting UCX up for this rank, and taking it down. Nothing here changes what another user of UCX
 * in the process sees. */
#include "base/clock.h"
#include "base/error.h"
#include "transport/ucx/module/state.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

/* How long closing waits while nothing moves, and in all. */
#define CLOSE_SILENCE (500 * MILLISECOND)
#define CLOSE_LIMIT   (5 * SECOND)

/* More than UCX's headers and ours. */
enum { SEGMENT_OVERHEAD = 256 };

static int fail(const struct ucx *ucx, const char *step, ucs_status_t status)
{
    return FAIL(FROND_ERR_SYSTEM, "UCX cannot %s: %s", step,
                *ucx->complaint.text ? ucx->complaint.text : ucs_status_string(status));
}

static bool is_set(const char *prefix, const char *name)
{
    char variable[64];
    snprintf(variable, sizeof variable, "%s%s", prefix, name);
    return getenv(variable);
}

/* Unless the user has chosen. Older versions know the name without the prefix; newer refuse that.
 */
static ucs_status_t tune_tcp(ucp_config_t *config, const char *name, const char *value)
{
    if (is_set("UCX_TCP_", name) || is_set("UCX_", name))
        return UCS_OK;
    char prefixed[64];
    snprintf(prefixed, sizeof prefixed, "TCP_%s", name);
    ucp_config_modify(config, name, value);
    return ucp_config_modify(config, prefixed, value);
}

/* The kernel gives up after this many tries, at doubling intervals from a second. It is the peer's
 * kernel that answers, so a rank that is busy or stopped is not taken for dead. */
static unsigned syn_count_for(uint64_t seconds)
{
    unsigned count = 1;
    while ((UINT64_C(2) << count) - 1 < seconds)
        count++;
    return count;
}

static ucs_status_t configure(const struct ucx *ucx, const struct ucx_options *options,
                              ucp_config_t *config)
{
    char segment[24];
    char syn_count[24];
    snprintf(segment, sizeof segment, "%zu", ucx->public.max_fragment + SEGMENT_OVERHEAD);
    snprintf(syn_count, sizeof syn_count, "%u", syn_count_for(options->connect_seconds));
    /* A fragment that fits a segment is delivered in place, and not assembled in memory from
     * malloc. Connecting must not block. */
    const char *const tuning[][2] = {
        {"TX_SEG_SIZE", segment},
        {"RX_SEG_SIZE", segment},
        {"CONN_NB", "y"},
        {"SYN_CNT", syn_count},
        /* The default, which UCX 1.13 overwrites as it stores SYN_CNT. */
        {"TX_MAX_BUFS", "-1"}};
    /* Leaves only networks, whatever UCX_TLS says. */
    static const char *const shunned[] = {"SHM_DEVICES", "SELF_DEVICES", "ACC_DEVICES"};
    ucs_status_t status = UCS_OK;
    for (size_t i = 0; status == UCS_OK && i < COUNT_OF(tuning); i++)
        status = tune_tcp(config, tuning[i][0], tuning[i][1]);
    for (size_t i = 0; status == UCS_OK && i < COUNT_OF(shunned); i++)
        status = ucp_config_modify(config, shunned[i], "");
    return status;
}

static int open_context(struct ucx *ucx, const struct ucx_options *options)
{
    ucp_config_t *config = NULL;
    ucs_status_t status = ucp_config_read(NULL, NULL, &config);
    if (status != UCS_OK)
        return fail(ucx, "read its settings", status);
    ucp_params_t params = {.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_NAME |
                                         UCP_PARAM_FIELD_ESTIMATED_NUM_EPS,
                           .features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP,
                           .estimated_num_eps = (size_t)ucx->host->size,
                           .name = "frond"};
    status = configure(ucx, options, config);
    if (status == UCS_OK)
        status = ucp_init(&params, config, &ucx->context);
    ucp_config_release(config);
    return status == UCS_OK ? FROND_OK : fail(ucx, "start", status);
}

static int open_worker(struct ucx *ucx, struct ucx_address *address)
{
    ucx->descriptors.events = epoll_create1(EPOLL_CLOEXEC);
    if (ucx->descriptors.events < 0)
        return FAIL(FROND_ERR_SYSTEM, "epoll_create1: %s", strerror(errno));
    /* Edges, because a TCP connection that waits for its peer's first answer is always ready. */
    ucp_worker_params_t params = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE |
                                                UCP_WORKER_PARAM_FIELD_EVENTS |
                                                UCP_WORKER_PARAM_FIELD_EVENT_FD,
                                  .thread_mode = UCS_THREAD_MODE_SERIALIZED,
                                  .events = UCP_WAKEUP_TX | UCP_WAKEUP_RX | UCP_WAKEUP_EDGE,
                                  .event_fd = ucx->descriptors.events};
    ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = MESSAGE_ID,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = ucx_receive,
        .arg = ucx};
    ucs_status_t status = ucp_worker_create(ucx->context, &params, &ucx->worker);
    if (status == UCS_OK)
        status = ucp_worker_set_am_recv_handler(ucx->worker, &handler);
    if (status == UCS_OK)
        status = ucp_worker_get_address(ucx->worker, &ucx->address, &address->size);
    address->bytes = ucx->address;
    return status == UCS_OK ? FROND_OK : fail(ucx, "open its devices", status);
}

/* A header must fit a segment of every device, and only TCP's were made large. */
static bool has_only_tcp(const struct ucx *ucx)
{
    ucp_worker_attr_t attributes = {.field_mask = UCP_WORKER_ATTR_FIELD_MAX_AM_HEADER};
    return ucp_worker_query(ucx->worker, &attributes) == UCS_OK &&
           attributes.max_am_header >= ucx->public.max_fragment / 2;
}

int worker_open(struct ucx *ucx, const struct ucx_options *options, struct ucx_address *address)
{
    descriptors_plug_streams(&ucx->descriptors);
    struct listeners before;
    listeners_find(&before);
    /* UCX starts a thread, which must not be handed the program's signals. */
    sigset_t all;
    sigset_t old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    chatter_divert();
    chatter_listener = &ucx->complaint;
    int error = open_context(ucx, options);
    if (!error)
        error = open_worker(ucx, address);
    chatter_listener = NULL;
    *ucx->complaint.text = '\0';
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    if (error)
        return error;
    ucx->only_tcp = has_only_tcp(ucx);
    descriptors_adopt_listeners(&ucx->descriptors, &before, address->bytes, address->size);
    descriptors_seal_if_cheap(&ucx->descriptors);
    return FROND_OK;
}

bool worker_arm(struct ucx *ucx)
{
    struct epoll_event edges[8];
    return ucp_worker_arm(ucx->worker) == UCS_OK &&
           epoll_wait(ucx->descriptors.events, edges, COUNT_OF(edges), 0) == 0;
}

static void await_requests(struct ucx *ucx)
{
    uint64_t start = clock_now();
    for (uint64_t now = start, moved = start;
         ucx->unfinished && now - moved < CLOSE_SILENCE && now - start < CLOSE_LIMIT;
         now = clock_now()) {
        bool happened = ucp_worker_progress(ucx->worker);
        ucx_serve_queues(ucx);
        if (happened)
            moved = now;
        else if (ucx->unfinished && worker_arm(ucx))
            poll(&(struct pollfd){ucx->descriptors.events, POLLIN, 0}, 1, 10);
    }
}

static void close_links(struct ucx *ucx)
{
    await_requests(ucx);
    for (int peer = 0; peer < ucx->host->size; peer++)
        link_flush(&ucx->links[peer]);
    await_requests(ucx);
    /* UCX says goodbye on a TCP connection with a blocking write, which a full one would never
     * take.
     */
    descriptors_hang_up(&ucx->descriptors);
    for (int peer = 0; peer < ucx->host->size; peer++)
        link_disconnect(&ucx->links[peer]);
    await_requests(ucx);
}

void worker_close(struct ucx *ucx)
{
    chatter_listener = &ucx->complaint;
    if (ucx->address) {
        close_links(ucx);
        ucp_worker_release_address(ucx->worker, ucx->address);
    }
    if (ucx->worker)
        ucp_worker_destroy(ucx->worker);
    if (ucx->context)
        ucp_cleanup(ucx->context);
    descriptors_release(&ucx->descriptors);
    chatter_listener = NULL;
}
