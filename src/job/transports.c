#include "job/transports.h"

#include "base/error.h"
#include "job/catalog.h"

#include <stdio.h>
#include <stdlib.h>

int transports_split_hosts(const struct settings *settings, int size, int *hosts)
{
    int limit = catalog_host_limit(settings);
    if (limit >= size)
        return FROND_OK;
    /* For each real host, the part that is being filled. */
    struct part {
        int first, members;
    } *parts = calloc((size_t)size, sizeof *parts);
    if (!parts)
        return FAIL_NOMEM("the table of hosts");
    for (int rank = 0; rank < size; rank++) {
        struct part *part = &parts[hosts[rank]];
        if (part->members++ % limit == 0)
            part->first = rank;
        hosts[rank] = part->first;
    }
    free(parts);
    return FROND_OK;
}

static bool some_host_is_shared(const frond_transport_host *host)
{
    for (int rank = 0; rank < host->size; rank++)
        if (host->hosts[rank] != rank)
            return true;
    return false;
}

/* -1 if there is one host. */
static int first_remote_peer(const frond_transport_host *host)
{
    for (int peer = 0; peer < host->size; peer++)
        if (host->hosts[peer] != host->hosts[host->rank])
            return peer;
    return -1;
}

static int open_listed(struct routes *routes, const frond_transport_host *host,
                       const struct settings *settings, enum catalog_transport index)
{
    const frond_transport_ops *ops = catalog_transports[index];
    return routes_open(routes, ops, host, settings_of(settings, ops->settings));
}

static int open_local(struct routes *routes, const frond_transport_host *host,
                      const struct settings *settings)
{
    bool has_self = catalog_transport_enabled(settings, CATALOG_SELF);
    int error = has_self ? open_listed(routes, host, settings, CATALOG_SELF) : FROND_OK;
    /* Opening is collective, so a rank that is alone on its host takes part too. */
    if (!error && catalog_transport_enabled(settings, CATALOG_SHM) &&
        (!has_self || some_host_is_shared(host)))
        error = open_listed(routes, host, settings, CATALOG_SHM);
    return error;
}

/* The current detail is why `ucx` cannot be used. */
static int fall_back(struct routes *routes, const frond_transport_host *host,
                     const frond_transport_ops *supplied, const struct logger *logger)
{
    char cause[ERROR_DETAIL_MAX];
    snprintf(cause, sizeof cause, "%s", frond_error_detail());
    log_write(logger, LOG_INFO, "%s", cause);
    int error = routes_open(routes, supplied, host, NULL);
    return error ? FAIL(error, "%s; and %s", frond_error_detail(), cause) : FROND_OK;
}

static int open_network(struct routes *routes, const frond_transport_host *host,
                        const struct settings *settings, const frond_transport_ops *supplied,
                        const struct logger *logger)
{
    int peer = first_remote_peer(host);
    if (peer < 0)
        return FROND_OK;
    if (catalog_transport_enabled(settings, CATALOG_UCX)) {
        int error = open_listed(routes, host, settings, CATALOG_UCX);
        if (error != FROND_ERR_UNSUPPORTED)
            return error;
        return supplied ? fall_back(routes, host, supplied, logger) : FROND_ERR_LAUNCH;
    }
    if (supplied)
        return routes_open(routes, supplied, host, NULL);
    return FAIL(FROND_ERR_SETTING,
                "no transport that the setting transports allows reaches rank %d from rank %d",
                peer, host->rank);
}

int transports_open(struct routes *routes, const frond_transport_host *host,
                    const struct settings *settings, const frond_transport_ops *supplied,
                    const struct logger *logger)
{
    int error = open_local(routes, host, settings);
    if (error)
        return error;
    bool allowed = catalog_transport_enabled(settings, CATALOG_MPI);
    return open_network(routes, host, settings, allowed ? supplied : NULL, logger);
}
