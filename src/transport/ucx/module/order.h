/* Puts one peer's messages back into the order in which they were sent. Active messages promise
 * none, though they nearly always keep it. */
#ifndef FROND_TRANSPORT_UCX_ORDER_H
#define FROND_TRANSPORT_UCX_ORDER_H

#include <frond/transport.h>

/* Starts zeroed. */
struct order {
    uint32_t expected;
    struct early *first, *last;
};

/* Delivers the arrival, and those that waited for it, or else keeps a copy. FROND_ERR_NOMEM if it
 * cannot, and FROND_ERR_PEER if the number has been seen before. */
int order_take(struct order *order, uint32_t sequence, const frond_arrival *arrival,
               const frond_transport_host *host);

/* Drops what is waiting. */
void order_clear(struct order *order);

#endif
