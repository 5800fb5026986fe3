/* Multicasts with a new root and set each time. Every rank derives them from the seed, only so
 * that it knows when to post a receive: the library learns the set from the root alone. */
#include "case.h"

#include <stdlib.h>

enum { TAG = 1, NOT_CHOSEN = -1, WARMUP_PER_RANK = 4 };

static size_t fanout;
static char *outgoing, *incoming;
static lib_request *requests;
static int *order;

/* This rank's part in the batch, drawn before the clock starts. */
static int *roots; /* for each iteration: its root, or NOT_CHOSEN */
static int *sets;  /* `fanout` ranks for each iteration in which this rank is the root */

static void setup(struct job *job)
{
    size_t ranks = (size_t)job->ranks;
    fanout = job->options.fanout ? job->options.fanout : ranks * 3 / 4;
    if (fanout >= ranks)
        fail("--fanout must be below the number of ranks, %zu", ranks);
    outgoing = new_buffer_at(job->options.offset, job->options.size);
    incoming = new_buffer_at(job->options.offset, job->options.size);
    requests = new_buffer(fanout, sizeof(lib_request));
    order = new_buffer(ranks, sizeof *order);
    job->warmup = WARMUP_PER_RANK * ranks;
}

static int *resize(int *list, size_t count)
{
    int *resized = reallocarray(list, count, sizeof *list);
    if (!resized)
        fail("cannot allocate a plan of %zu entries", count);
    return resized;
}

/* The first rank of `order` is the root, and the next `fanout` are its set. */
static bool takes_part(int rank)
{
    for (size_t i = 0; i <= fanout; i++)
        if (order[i] == rank)
            return true;
    return false;
}

static void prepare(const struct job *job, struct batch batch)
{
    size_t used = 0;
    size_t capacity = 0;
    roots = resize(roots, batch.end - batch.first);
    for (uint64_t serial = batch.first; serial < batch.end; serial++) {
        shuffle(order, (size_t)job->ranks, scramble(job->options.seed) + serial);
        roots[serial - batch.first] = takes_part(job->rank) ? order[0] : NOT_CHOSEN;
        if (order[0] != job->rank)
            continue;
        if (used == capacity) {
            capacity = 2 * capacity + fanout;
            sets = resize(sets, capacity);
        }
        memcpy(sets + used, order + 1, fanout * sizeof *sets);
        used += fanout;
    }
}

static void run(const struct job *job, struct batch batch)
{
    const int *set = sets;
    for (uint64_t serial = batch.first; serial < batch.end; serial++) {
        int root = roots[serial - batch.first];
        if (root == job->rank) {
            payload_write(batch.payload, outgoing, serial);
            lib_mcast(set, fanout, TAG, outgoing, batch.payload.size, requests);
            set += fanout;
        } else if (root != NOT_CHOSEN) {
            lib_recv(root, TAG, incoming, batch.payload.size);
            payload_check(batch.payload, incoming, serial);
        }
    }
}

static void teardown(void)
{
    free(sets);
    free(roots);
}

const struct bench_case mcast_case = {
    .name = "mcast",
    .summary = "multicast with a new root and set each time; time for each",
    .min_ranks = 2,
    .setup = setup,
    .prepare = prepare,
    .run = run,
    .teardown = teardown,
};
