/* Which transports a job opens. Every rank makes the same choices. */
#ifndef FROND_JOB_TRANSPORTS_H
#define FROND_JOB_TRANSPORTS_H

#include "base/log.h"
#include "base/settings.h"
#include "transport/routes.h"

/* Turns the real `hosts` into those of the settings `split_hosts` and `transports`. After that, a
 * peer is reached through a network exactly if it is on another host. */
int transports_split_hosts(const struct settings *settings, int size, int *hosts);

/* Collective. Opens what the host needs and, if there are several hosts, one network: `ucx` if
 * every rank can use it, or else `supplied`, the bootstrap's, which may be NULL. */
int transports_open(struct routes *routes, const frond_transport_host *host,
                    const struct settings *settings, const frond_transport_ops *supplied,
                    const struct logger *logger);

#endif
