#include "exchange.h"

#include "fail.h"

#include <frond/frond.h>

/* A tile's number is its tag. Receives take any tile from anyone, so a few are enough. */
enum { WINDOW = 8 };

static frond_comm *world;

static struct {
    frond_request *requests[WINDOW];
    double *buffers[WINDOW];
    size_t unposted;
    size_t max_bytes;
} inbox;

static void check(int error)
{
    if (error)
        fail(frond_strerror(error), frond_error_detail());
}

void exchange_open(void)
{
    check(frond_init(&world));
}

void exchange_close(void)
{
    check(frond_finalize(world));
}

int exchange_rank(void)
{
    return frond_rank(world);
}

int exchange_size(void)
{
    return frond_size(world);
}

void exchange_barrier(void)
{
    check(frond_barrier(world));
}

void exchange_sum(double *values, size_t count)
{
    check(frond_allreduce(world, values, values, count, FROND_DOUBLE, FROND_SUM));
}

/* The sends are detached. One fails only if a rank dies, which the next collective reports. */
void exchange_send(enum exchange_method method, const struct audience *to, size_t tile,
                   const double *data, size_t bytes)
{
    if (method == EXCHANGE_MULTICAST) {
        frond_mcast_opts opts = {.priorities = to->priorities};
        check(frond_imcast(world, to->ranks, to->count, tile, data, bytes, &opts, NULL));
        return;
    }
    for (size_t i = 0; i < to->count; i++) {
        frond_send_opts opts = {.priority = to->priorities[i]};
        check(frond_isend(world, to->ranks[i], tile, data, bytes, &opts, NULL));
    }
}

static void post_receive(size_t slot)
{
    if (inbox.unposted == 0)
        return;
    inbox.unposted--;
    inbox.buffers[slot] = allocated(malloc(inbox.max_bytes));
    check(frond_irecv(world, FROND_ANY_SOURCE, FROND_ANY_TAG, inbox.buffers[slot], inbox.max_bytes,
                      NULL, &inbox.requests[slot]));
}

void exchange_expect(size_t count, size_t max_bytes)
{
    inbox.unposted = count;
    inbox.max_bytes = max_bytes;
    for (size_t slot = 0; slot < WINDOW; slot++)
        post_receive(slot);
}

/* As frond_waitany, without blocking. */
static size_t test_any(frond_status *status)
{
    check(frond_progress(world));
    for (size_t slot = 0; slot < WINDOW; slot++) {
        int done = 0;
        if (inbox.requests[slot])
            check(frond_test(&inbox.requests[slot], &done, status));
        if (done)
            return slot;
    }
    return WINDOW;
}

double *exchange_receive(bool wait, size_t *tile)
{
    frond_status status;
    size_t slot;
    if (wait)
        check(frond_waitany(WINDOW, inbox.requests, &slot, &status));
    else
        slot = test_any(&status);
    if (slot == WINDOW)
        return NULL;
    double *data = inbox.buffers[slot];
    *tile = status.tag;
    post_receive(slot);
    return data;
}
