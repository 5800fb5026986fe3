/* Sending to a duty's children. Everything here needs the endpoint's lock. Parcels need no window
 * and go ahead of all data, which goes highest priority first. */
#ifndef FROND_MCAST_FORWARD_H
#define FROND_MCAST_FORWARD_H

#include "mcast/duty.h"

/* Sends a new branch its parcel, now or when the link has room. */
void forward_parcel(struct relay *relay, struct branch *branch);

/* Queues an open branch, if it has data and a grant for it. */
void forward_queue(struct relay *relay, struct branch *branch);

/* Passes a chunk that has just arrived to the branches that can take it, and keeps it for the rest.
 */
void forward_chunk(struct relay *relay, struct duty *duty, const void *data, size_t size);

/* As in struct relay_hooks. */
bool forward_pump(struct relay *relay);
bool forward_outranks(const struct relay *relay, const struct peer *peer, int priority);

#endif
