/* Multicast across hosts. */
#ifndef FROND_MCAST_RELAY_H
#define FROND_MCAST_RELAY_H

#include "core/endpoint.h"

extern const frond_setting mcast_settings[];

/* For a started endpoint in a job of several hosts, which then owns the relay. `values` are those
 * of mcast_settings. */
int relay_attach(struct endpoint *endpoint, const uint64_t *values);

#endif
