#include "transport/ucx/ucx.h"

#include "base/error.h"
#include "boot/boot.h"
#include "transport/ucx/table.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ADDRESS_MAX ((size_t)1 << 20)

enum { WINDOW, CONNECT_TIMEOUT };
static const frond_setting settings[] = {
    [WINDOW] = {"ucx_window", FROND_SETTING_SIZE, "1MiB", 64 << 10, 64 << 20,
                "The most bulk data in flight to one peer, and so the most that an urgent message "
                "waits behind. Raise it if a link's rate times its round trip is more.",
                .must_agree = true},
    [CONNECT_TIMEOUT] =
        {"ucx_connect_timeout", FROND_SETTING_COUNT, "15", 1, 120,
         "Seconds for which a host may leave a TCP connection unanswered, new or old, before the "
         "peer counts as dead. A peer that is only busy or stopped never does."},
    {0},
};

const struct module ucx_module = {
    .name = UCX_MODULE_NAME,
    .summary = "the transport ucx, for jobs on several hosts",
    .library = "UCX",
    .package = "libucx-dev",
};

/* As it is loaded, UCX takes these signals and the thread's signal stack. The program gets them
 * back, unless a variable asks for UCX's handlers. If MPI loaded UCX earlier, nothing changes. */
static int load(const struct module_header **header)
{
    static const int taken[] = {SIGILL, SIGSEGV, SIGBUS, SIGFPE, SIGHUP};
    struct sigaction actions[COUNT_OF(taken)];
    stack_t stack;
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        sigaction(taken[i], NULL, &actions[i]);
    sigaltstack(NULL, &stack);
#ifdef __SANITIZE_THREAD__
    /* UCX would hook madvise too, which crashes the sanitizer whenever a thread ends. */
    setenv("UCX_MEM_EVENTS", "n", 0);
#endif
    int error = module_load(&ucx_module, header);
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        if (!getenv(taken[i] == SIGHUP ? "UCX_DEBUG_SIGNO" : "UCX_HANDLE_ERRORS"))
            sigaction(taken[i], &actions[i], NULL);
    if (!getenv("UCX_HANDLE_ERRORS"))
        sigaltstack(&stack, NULL);
    return error;
}

/* Every rank says why it cannot use UCX, or nothing. */
static int learn_cause(const frond_transport_host *host, int culprit, bool failed)
{
    char mine[ERROR_DETAIL_MAX] = "";
    if (failed)
        snprintf(mine, sizeof mine, "%s", frond_error_detail());
    char(*all)[ERROR_DETAIL_MAX] = malloc((size_t)host->size * sizeof *all);
    if (!all)
        return FAIL_NOMEM("the ranks' errors");
    int error = host->exchange(host->boot, mine, sizeof mine, all);
    if (!error)
        error = FAIL(FROND_ERR_UNSUPPORTED, "on rank %d, %.*s", culprit, ERROR_DETAIL_MAX - 1,
                     all[culprit]);
    free(all);
    return error;
}

/* A rank that has failed has an address of no bytes. */
static int agree_on_stride(const frond_transport_host *host, size_t size, size_t *stride)
{
    uint32_t *sizes = malloc((size_t)host->size * sizeof *sizes);
    if (!sizes)
        return FAIL_NOMEM("the sizes of the ranks' addresses");
    int error = host->exchange(host->boot, &(uint32_t){(uint32_t)size}, sizeof *sizes, sizes);
    *stride = size;
    for (int rank = 0; !error && rank < host->size; rank++) {
        *stride = max_size(*stride, sizes[rank]);
        if (!sizes[rank])
            error = learn_cause(host, rank, !size);
        else if (sizes[rank] > ADDRESS_MAX)
            error = FAIL(FROND_ERR_LIMIT, "rank %d has an address of %u bytes", rank, sizes[rank]);
    }
    free(sizes);
    return error;
}

/* An address grows with the host's devices, and may need several exchanges. Ours is in place. */
static int gather_addresses(const frond_transport_host *host, char *addresses, size_t stride)
{
    size_t ranks = (size_t)host->size;
    char *pieces = malloc(ranks * min_size(stride, BOOT_EXCHANGE_MAX));
    int error = pieces ? FROND_OK : FAIL_NOMEM("the ranks' addresses");
    for (size_t offset = 0; !error && offset < stride; offset += BOOT_EXCHANGE_MAX) {
        size_t size = min_size(stride - offset, BOOT_EXCHANGE_MAX);
        const char *mine = addresses + (size_t)host->rank * stride + offset;
        error = host->exchange(host->boot, mine, size, pieces);
        for (size_t rank = 0; !error && rank < ranks; rank++)
            memcpy(addresses + rank * stride + offset, pieces + rank * size, size);
    }
    free(pieces);
    return error;
}

static int start(const struct ucx_table *table, frond_transport *transport,
                 const frond_transport_host *host, struct ucx_address mine)
{
    size_t stride = 0;
    int error = agree_on_stride(host, mine.size, &stride);
    if (error)
        return error;
    char *addresses = calloc((size_t)host->size, stride);
    if (!addresses)
        return FAIL_NOMEM("the ranks' addresses");
    memcpy(addresses + (size_t)host->rank * stride, mine.bytes, mine.size);
    error = gather_addresses(host, addresses, stride);
    if (error)
        free(addresses);
    else
        table->start(transport, addresses, stride);
    return error;
}

static int ucx_open(const frond_transport_host *host, const uint64_t *values,
                    frond_transport **opened)
{
    struct ucx_options options = {values[WINDOW], values[CONNECT_TIMEOUT], frond_error_describe};
    const struct module_header *header = NULL;
    frond_transport *transport = NULL;
    struct ucx_address address = {0};
    int error = load(&header);
    const struct ucx_table *table = (const struct ucx_table *)header;
    if (!error)
        error = table->create(host, &options, &transport, &address);
    if (error)
        return agree_on_stride(host, 0, &(size_t){0});
    error = start(table, transport, host, address);
    if (error)
        transport->ops->close(transport);
    else
        *opened = transport;
    return error;
}

const frond_transport_ops ucx_transport = {
    .name = UCX_TRANSPORT_NAME,
    .summary = UCX_SUMMARY,
    .priority = UCX_PRIORITY,
    .settings = settings,
    .open = ucx_open,
};
