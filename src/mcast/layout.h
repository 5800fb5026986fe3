/* Lays a multicast's destinations out as the stops of a tree.
 *
 * Each host is one node. Its *gateway* gets the one copy that crosses the network, and has the
 * host's other destinations as its last children. Hosts are ranked by their highest priority. Ties,
 * and the choice of gateway, go round from the root's own place: so different roots load different
 * relays, and one root keeps using the links that it has. */
#ifndef FROND_MCAST_LAYOUT_H
#define FROND_MCAST_LAYOUT_H

#include "core/peer.h"
#include "mcast/route.h"
#include "mcast/tree.h"

struct layout;

/* The deliveries must stay until the layout is passed to `free`. NULL if there is no memory. */
struct layout *layout_create(const struct endpoint *endpoint, struct delivery *const *deliveries,
                             size_t count);

/* The root, and the hosts. */
uint32_t layout_nodes(const struct layout *layout);

/* Writes a stop for each delivery, and in `places` which delivery each is. */
void layout_write(struct layout *layout, struct tree tree, unsigned part, struct stop *stops,
                  uint32_t *places);

#endif
