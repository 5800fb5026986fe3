/* Ordered messages over a private MPI communicator, with bounded memory and requests at both ends.
 * One thread calls at a time. An MPI call that fails ends the job. */
#ifndef FROND_MPI_CHANNEL_H
#define FROND_MPI_CHANNEL_H

#include "buffers.h"

#include <mpi.h>

/* The bulk data that the library may keep in flight to one peer without filling the link. */
enum { CHANNEL_WINDOW = 8 * PAYLOAD_MAX };

struct channel;

/* NULL if there is no memory. Sent buffers go back to `buffers`. */
struct channel *channel_create(int size, struct buffers *buffers);
/* For one that never began, or has ended. */
void channel_destroy(struct channel *channel);

/* Both are collective. The end discards what was not delivered, and leaves MPI with no request or
 * message of the channel's. */
void channel_begin(struct channel *channel, MPI_Comm parent);
void channel_end(struct channel *channel);

bool channel_has_room(const struct channel *channel, int peer);
/* Needs room, and a buffer that is not being sent. Takes over one claim on it. */
void channel_send(struct channel *channel, int peer, frond_header header, struct buffer *buffer);

/* Lets MPI move. Returns whether a send has ended or a message is ready to be delivered. */
bool channel_gather(struct channel *channel);
/* Gives the host the gathered messages whose turn it is. It may send meanwhile. */
void channel_deliver(struct channel *channel, const frond_transport_host *host);

#endif
