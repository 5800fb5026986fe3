#ifndef FROND_TRANSPORT_SHM_HANDOVER_H
#define FROND_TRANSPORT_SHM_HANDOVER_H

#include <frond/transport.h>

/* Gives the descriptor of each host's lowest rank to the host's other ranks. Collective over the
 * job. It goes through an abstract Unix socket that exists only during the call, and each side
 * checks that the other is the same user. */
int handover(const frond_transport_host *host, int members, int *descriptor);

#endif
