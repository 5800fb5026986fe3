/* The root's side of a multicast across hosts. Everything here needs the endpoint's lock. */
#ifndef FROND_MCAST_SPREAD_H
#define FROND_MCAST_SPREAD_H

#include "core/send.h"
#include "mcast/duty.h"

/* As in struct relay_hooks. Without the memory for a tree, they leave the deliveries alone. */
void spread_launch(struct relay *relay, frond_request *request, const struct send_order *order);
bool spread_push(struct relay *relay, struct delivery *delivery);

/* Sends directly to stops of a part's tree, unless it has already. */
void spread_resend(struct relay *relay, struct spread *spread, unsigned part, uint32_t first,
                   uint32_t count);

/* A part's duty has ended. */
void spread_end_part(struct relay *relay, struct spread *spread, unsigned part);

#endif
