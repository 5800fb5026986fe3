/* Bounds what one root asks of each relay's memory. Needs the endpoint's lock.
 *
 * A multicast's data starts to flow once every relay in its trees has room for one more window of
 * this root's. So a tree that is stuck holds up only those that share a relay with it. */
#ifndef FROND_MCAST_CLAIM_H
#define FROND_MCAST_CLAIM_H

#include "mcast/duty.h"

/* Starts zeroed, but for room in `relays`. */
struct claim {
    struct link **relays;
    size_t count, size; /* `size` bytes at each */
    int priority;
    uint64_t turn;
    bool is_granted;
    struct ranked waiting;
    void (*granted)(struct relay *relay, struct claim *claim);
};

/* Adds the relays among a tree's stops. False if there is no memory. */
bool claim_add_relays(struct relay *relay, struct claim *claim, const struct stop *stops,
                      size_t count);

/* Calls `granted`, now or from a later claim_release. */
void claim_make(struct relay *relay, struct claim *claim);
void claim_release(struct relay *relay, struct claim *claim);

#endif
