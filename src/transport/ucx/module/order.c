#include "transport/ucx/module/order.h"

#include "base/compiler.h"

#include <stdlib.h>
#include <string.h>

struct early {
    struct early *next;
    uint32_t sequence;
    frond_arrival arrival;
    char bytes[];
};

/* Numbers wrap around. */
static bool is_before(uint32_t one, uint32_t other)
{
    return one - other > UINT32_MAX / 2;
}

static struct early **find_place(struct order *order, uint32_t sequence)
{
    if (order->first && is_before(order->last->sequence, sequence))
        return &order->last->next;
    struct early **place = &order->first;
    while (*place && is_before((*place)->sequence, sequence))
        place = &(*place)->next;
    return place;
}

static COLD int keep(struct order *order, uint32_t sequence, const frond_arrival *arrival)
{
    struct early **place = find_place(order, sequence);
    if (is_before(sequence, order->expected) || (*place && (*place)->sequence == sequence))
        return FROND_ERR_PEER;
    struct early *early = malloc(sizeof *early + arrival->size);
    if (!early)
        return FROND_ERR_NOMEM;
    *early = (struct early){*place, sequence, *arrival};
    early->arrival.data = early->bytes;
    if (arrival->size)
        memcpy(early->bytes, arrival->data, arrival->size);
    if (!*place)
        order->last = early;
    *place = early;
    return FROND_OK;
}

static void drop_first(struct order *order)
{
    struct early *early = order->first;
    order->first = early->next;
    free(early);
}

int order_take(struct order *order, uint32_t sequence, const frond_arrival *arrival,
               const frond_transport_host *host)
{
    if (UNLIKELY(sequence != order->expected))
        return keep(order, sequence, arrival);
    host->deliver(host->core, arrival);
    for (order->expected++; order->first && order->first->sequence == order->expected;
         order->expected++) {
        host->deliver(host->core, &order->first->arrival);
        drop_first(order);
    }
    return FROND_OK;
}

void order_clear(struct order *order)
{
    while (order->first)
        drop_first(order);
}
