/* Puts the envelopes from a rank on another host back in the order sent, since some come on its
 * link and some through relays. Everything here needs the endpoint's lock.
 *
 * The sender numbers them all. A relayed one carries its number; those on the link count on from
 * the last SKIP. A number that comes twice means that the sender has given up on a relay. */
#ifndef FROND_CORE_ORDER_H
#define FROND_CORE_ORDER_H

#include "core/peer.h"

/* For an envelope on the link. False if it is malformed. */
bool order_take_direct(struct endpoint *endpoint, struct peer *peer, const frond_arrival *envelope);

bool order_is_new(const struct peer *peer, uint64_t sequence);

/* Matches a new envelope, now or when all before it have come. */
void order_take(struct endpoint *endpoint, struct peer *peer, uint64_t sequence,
                const frond_arrival *envelope);

/* For a peer that has gone, and with it the envelopes that these waited for. */
void order_drop_early(struct endpoint *endpoint, struct peer *peer);

/* Whether an envelope from the wire has a source and a tag that a sender could have given. */
bool order_is_sound(const struct endpoint *endpoint, frond_header envelope);

#endif
