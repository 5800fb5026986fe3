/* The transport `mpi`: the program's MPI as frond's network. */
#ifndef FROND_MPI_TRANSPORT_H
#define FROND_MPI_TRANSPORT_H

#include <frond/transport.h>
#include <mpi.h>

/* What the host's bootstrap_arg points to. */
struct network_owner {
    MPI_Comm comm;           /* of the job's ranks, and not the program's own */
    struct network *network; /* set by `open`, on all ranks or on none */
};

extern const frond_transport_ops network_transport;

/* The rest of `close`. Taking the last messages out of MPI is collective, and a rank that gives up
 * starting closes its transports before the others know. So the owner calls this afterwards, once
 * all ranks are bound to. It does nothing if the transport was not opened. */
void network_dismantle(struct network_owner *owner);

#endif
