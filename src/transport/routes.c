#include "transport/routes.h"

#include "base/error.h"

int routes_open(struct routes *routes, const frond_transport_ops *ops,
                const frond_transport_host *host, const uint64_t *values)
{
    if (routes->count == ROUTES_TRANSPORTS_MAX)
        return FAIL(FROND_ERR_LIMIT, "more than %d transports", ROUTES_TRANSPORTS_MAX);
    int error = ops->open(host, values, &routes->transports[routes->count]);
    if (error)
        return FAIL(error, "transport %s: %s", ops->name, frond_error_detail());
    routes->count++;
    return FROND_OK;
}

void routes_close(struct routes *routes)
{
    while (routes->count) {
        frond_transport *transport = routes->transports[--routes->count];
        transport->ops->close(transport);
    }
}

void routes_abandon(struct routes *routes)
{
    for (size_t i = 0; i < routes->count; i++)
        if (routes->transports[i]->ops->abandon)
            routes->transports[i]->ops->abandon(routes->transports[i]);
}

void routes_announce(const struct routes *routes, frond_rank_state state)
{
    for (size_t i = 0; i < routes->count; i++)
        if (routes->transports[i]->ops->announce)
            routes->transports[i]->ops->announce(routes->transports[i], state);
}

frond_transport *routes_select(const struct routes *routes, int peer)
{
    frond_transport *best = NULL;
    for (size_t i = 0; i < routes->count; i++) {
        frond_transport *transport = routes->transports[i];
        if ((!best || transport->ops->priority > best->ops->priority) &&
            transport->ops->reaches(transport, peer))
            best = transport;
    }
    return best;
}
