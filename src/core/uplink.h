/* Gives the rank's network link to its most urgent data. Needs the endpoint's lock.
 *
 * Windows alone would share the link equally among peers. So while one priority is flowing, a lower
 * one gets only what that leaves idle, as reckoned from the network's measured rate. */
#ifndef FROND_CORE_UPLINK_H
#define FROND_CORE_UPLINK_H

#include "base/clock.h"
#include "core/gauge.h"

/* How long a priority counts as flowing after its last chunk. */
#define UPLINK_MEMORY (4 * MILLISECOND)
/* A queue that delays urgent data little, but keeps the link busy through a nap. */
#define UPLINK_SLACK (500 * MICROSECOND)

/* Starts zeroed. */
struct uplink {
    uint64_t busy_until, flowing_until;
    int flowing;
};

static inline bool uplink_admits(const struct uplink *uplink, int priority)
{
    if (priority >= uplink->flowing)
        return true;
    uint64_t now = clock_now();
    return now >= uplink->flowing_until || uplink->busy_until <= now + UPLINK_SLACK;
}

static inline void uplink_charge(struct uplink *uplink, const struct network_figures *network,
                                 int priority, size_t size)
{
    uint64_t now = clock_now();
    uint64_t start = uplink->busy_until > now ? uplink->busy_until : now;
    uint64_t end = start + (uint64_t)((double)size * network->per_byte);
    /* A link that is faster than it measured must not run up a debt. */
    uplink->busy_until = end < now + 2 * UPLINK_MEMORY ? end : now + 2 * UPLINK_MEMORY;
    if (priority < uplink->flowing && now < uplink->flowing_until)
        return;
    uplink->flowing = priority;
    uplink->flowing_until = now + UPLINK_MEMORY;
}

#endif
