/* Finalizing needs no message of its own, only the states that transports announce, so no death can
 * leave it waiting. A rank falls SILENT when it can start no more sends, which fails the receives
 * that wait for one. It is DONE when it needs and owes nothing, and leaves when all are. */
#include "core/shutdown.h"

#include "core/departure.h"
#include "core/peer.h"
#include "core/progress.h"

struct stage {
    struct endpoint *endpoint;
    struct thread *thread;
    bool (*is_reached)(const struct endpoint *);
};

static bool can_fall_silent(const struct endpoint *endpoint)
{
    LIST_EACH (link, &endpoint->busy)
        if (!list_empty(&CONTAINER_OF(link, struct peer, in_busy)->backlog))
            return false;
    return endpoint->notifiers_owed == 0 && endpoint->staging == 0;
}

static bool can_be_done(const struct endpoint *endpoint)
{
    LIST_EACH (link, &endpoint->busy)
        if (!list_empty(&CONTAINER_OF(link, struct peer, in_busy)->notes))
            return false;
    return endpoint->sends == 0 && endpoint->transfers == 0;
}

static bool all_are_done(const struct endpoint *endpoint)
{
    return endpoint->peers_gone == endpoint->host.size - 1;
}

static bool is_over(void *arg)
{
    const struct stage *stage = arg;
    endpoint_lock(stage->endpoint, stage->thread);
    bool reached = stage->is_reached(stage->endpoint);
    endpoint_unlock(stage->endpoint, stage->thread);
    return reached;
}

static void await(struct endpoint *endpoint, struct thread *thread,
                  bool (*is_reached)(const struct endpoint *))
{
    progress_until(endpoint, thread, NULL, is_over, &(struct stage){endpoint, thread, is_reached});
}

static void announce(struct endpoint *endpoint, struct thread *thread, frond_rank_state state)
{
    endpoint_lock(endpoint, thread);
    departure_announce(endpoint, state);
    endpoint_unlock(endpoint, thread);
}

int shutdown_run(struct endpoint *endpoint, struct thread *thread)
{
    endpoint_lock(endpoint, thread);
    bool begun = endpoint->closing;
    if (!begun) {
        endpoint->troubled = endpoint->closing = true;
        departure_settle(endpoint);
        if (!can_fall_silent(endpoint))
            departure_announce(endpoint, FROND_RANK_CLOSING);
    }
    endpoint_unlock(endpoint, thread);
    if (begun)
        return FAIL(FROND_ERR_STATE, "another thread is finalizing");
    await(endpoint, thread, can_fall_silent);
    announce(endpoint, thread, FROND_RANK_SILENT);
    await(endpoint, thread, can_be_done);
    /* A thread that has taken a message may still be reading it, or about to accept it. */
    threads_see_out();
    await(endpoint, thread, can_be_done);
    announce(endpoint, thread, FROND_RANK_DONE);
    await(endpoint, thread, all_are_done);
    comms_retire(endpoint);
    threads_see_out();
    if (endpoint->lost_sends)
        log_write(&endpoint->logger, LOG_WARNING, "%zu detached sends were not delivered",
                  endpoint->lost_sends);
    return FROND_OK;
}
