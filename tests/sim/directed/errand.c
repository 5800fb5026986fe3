#include "sim/directed/errand.h"

#include <stdlib.h>

#define TIME_LIMIT (10 * SECOND)

bool is_damage_expected;

static struct errand *errands;
static const struct errand *awaited;
static int64_t blocks_before;

static struct errand *create(size_t size)
{
    struct errand *errand = checked_calloc(1, sizeof *errand);
    *errand = (struct errand){errands, buffer_new(size, 0), .posted_at = virtual_now};
    return errands = errand;
}

static struct errand *create_send(frond_tag tag, size_t size)
{
    struct errand *errand = create(size);
    payload_fill(errand->buffer.data, size, tag + size);
    return errand;
}

static void conclude(void *arg, const frond_status *status)
{
    struct errand *errand = arg;
    CHECK(!errand->is_done);
    errand->is_done = true;
    errand->done_at = virtual_now;
    errand->status = *status;
    if (errand->is_receive && !status->error && !is_damage_expected)
        payload_check(errand->buffer.data, status->size, status->tag + status->size);
    struct account *payer = heap_payer;
    heap_payer = NULL;
    buffer_free(errand->buffer, errand->buffer.size);
    heap_payer = payer;
}

struct errand *post_mcast(int root, const int *dests, size_t count, frond_tag tag, size_t size,
                          frond_mcast_opts opts)
{
    struct errand *errand = create_send(tag, size);
    struct rank *rank = &machine.ranks[root];
    CHECK(count <= LENGTH(errand->results));
    opts.notify = conclude;
    opts.notify_arg = errand;
    opts.results = errand->results;
    machine_enter(rank);
    CHECK_OK(frond_imcast(rank->world, dests, count, tag, errand->buffer.data, size, &opts, NULL));
    machine_leave(rank);
    return errand;
}

struct errand *post_to_all(int root, frond_tag tag, size_t size, frond_mcast_opts opts)
{
    int dests[LENGTH(errands->results)];
    size_t count = 0;
    CHECK(machine.size <= (int)LENGTH(dests));
    for (int rank = 0; rank < machine.size; rank++)
        if (rank != root)
            dests[count++] = rank;
    return post_mcast(root, dests, count, tag, size, opts);
}

struct errand *post_send(int source, int dest, frond_tag tag, size_t size, int priority)
{
    struct errand *errand = create_send(tag, size);
    struct rank *rank = &machine.ranks[source];
    machine_enter(rank);
    CHECK_OK(frond_isend(rank->world, dest, tag, errand->buffer.data, size,
                         &(frond_send_opts){conclude, errand, priority}, NULL));
    machine_leave(rank);
    return errand;
}

struct errand *post_recv(int rank, int source, frond_tag tag, size_t size)
{
    struct errand *errand = create(size);
    errand->is_receive = true;
    machine_enter(&machine.ranks[rank]);
    CHECK_OK(frond_irecv(machine.ranks[rank].world, source, tag, errand->buffer.data, size,
                         &(frond_recv_opts){conclude, errand}, NULL));
    machine_leave(&machine.ranks[rank]);
    return errand;
}

void post_recv_everywhere(int root, frond_tag tag, size_t size, struct errand **receives)
{
    for (int rank = 0; rank < machine.size; rank++) {
        struct errand *errand = rank != root ? post_recv(rank, root, tag, size) : NULL;
        if (receives)
            receives[rank] = errand;
    }
}

static bool has_awaited_ended(void)
{
    return awaited->is_done;
}

int await(const struct errand *errand)
{
    awaited = errand;
    machine_run_until(has_awaited_ended, TIME_LIMIT);
    return errand->status.error;
}

void await_all(void)
{
    uint64_t start = virtual_now;
    for (const struct errand *errand = errands; errand; errand = errand->next)
        if (!errand->is_done || errand->done_at > start)
            CHECK_OK(await(errand));
}

void job_begin(struct blueprint blueprint)
{
    blocks_before = heap_blocks;
    if (!blueprint.network.latency)
        blueprint.network = slow_network;
    blueprint.memory = shared_memory;
    machine_start(&blueprint);
}

void job_end(void)
{
    machine_stop();
    for (struct errand *next; errands; errands = next) {
        next = errands->next;
        CHECK(errands->is_done);
        free(errands);
    }
    machine_check_leaks(blocks_before);
    check_context("%s", "");
}
