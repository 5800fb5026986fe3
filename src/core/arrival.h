#ifndef FROND_CORE_ARRIVAL_H
#define FROND_CORE_ARRIVAL_H

#include <frond/transport.h>

/* Where every transport delivers. `core` is the endpoint, whose lock is held. */
unsigned arrival_deliver(void *core, const frond_arrival *arrival);

#endif
