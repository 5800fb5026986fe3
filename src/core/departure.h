/* What follows when a rank finalizes or dies: every operation that can no longer complete fails.
 * These need the endpoint's lock, unless they say otherwise. */
#ifndef FROND_CORE_DEPARTURE_H
#define FROND_CORE_DEPARTURE_H

#include "core/comm.h"

/* The transports' peer_changed. `core` is the endpoint. */
void departure_report(void *core, int rank, frond_rank_state state);

/* Acts on a rank's new state. Every message from it that will arrive has. */
void departure_note(struct endpoint *endpoint, int rank, frond_rank_state state);

/* Gives up, when a message can be neither handled nor dropped: for want of memory, say. Peers then
 * see this rank as dead, and its own operations fail with `error`, so that nobody hangs. */
COLD void departure_break(struct endpoint *endpoint, int error);

/* For what a transport says to something that must not be lost. */
static inline void departure_break_unless_again(struct endpoint *endpoint, int error)
{
    if (UNLIKELY(error) && error != FROND_ERR_AGAIN)
        departure_break(endpoint, error);
}

/* Fails the posted receives that changes since the last call have doomed. */
COLD void departure_settle(struct endpoint *endpoint);

/* Fails a blocking wildcard receive that nobody is left to satisfy. */
COLD void departure_end_lone_wait(struct endpoint *endpoint);

/* Whether a receive that has found no message never will; if so, fills in its status. Needs only
 * the lock of the receive's shard. */
COLD bool departure_dooms(const frond_comm *comm, enum space space, frond_request *request);

/* A relay may die with this rank's acknowledgement, and the root then asks again. So a rank that
 * has had a relayed multicast is not done until the root has fallen silent. */
void departure_await_root(struct endpoint *endpoint, struct peer *root);

/* Whether a rank gets only offers, which it can refuse. Among hosts, one that is finalizing may not
 * be done for a long time, and would drop anything else in silence. */
static inline bool departure_ends_credit(const struct endpoint *endpoint, int rank)
{
    return endpoint_state_of(endpoint, rank) >=
           (endpoint->roll ? FROND_RANK_CLOSING : FROND_RANK_DONE);
}

void departure_announce(struct endpoint *endpoint, frond_rank_state state);

static inline int departure_error(const struct endpoint *endpoint)
{
    return endpoint->broken ? endpoint->broken : FROND_ERR_PEER;
}

static inline const char *departure_cause(const struct endpoint *endpoint, int rank)
{
    if (endpoint_state_of(endpoint, rank) != FROND_RANK_DEAD)
        return "has finalized";
    return endpoint_is_remote(endpoint, rank) ? "has died, or cannot be reached" : "has died";
}

#endif
