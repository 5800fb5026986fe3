/* What a job of several hosts needs beyond its transports. */
#ifndef FROND_JOB_NETWORK_H
#define FROND_JOB_NETWORK_H

#include "base/settings.h"
#include "core/endpoint.h"

/* Collective, for a started endpoint. Starts the relay, the roll and the helpers, checks that the
 * rank can reach its neighbours, and measures the network. Does nothing in a job of one host. */
int network_join(struct endpoint *endpoint, const struct settings *settings);

#endif
