/* Random programs, checked against a model in which a multicast is a loop of sends.
 * TEST_SEED=N in the environment runs other programs, or replays a failure. */
#include "job/harness/traffic.h"

#include <inttypes.h>
#include <stdlib.h>

enum { ROUNDS = 12, CALLS = 120, LIST_MAX = 7, TAGS = 4, COMMS = 2 };

/* A send or multicast. Every rank draws the same ones. */
struct call {
    int root;
    bool plain;
    size_t comm, count, size;
    uint64_t seed;
    int dests[LIST_MAX], priorities[LIST_MAX];
    frond_tag tags[LIST_MAX];
    struct operation send;
};

/* What the loop of sends would bring to this rank. */
struct delivery {
    const struct call *call;
    frond_tag tag;
    bool taken;
    struct operation receive;
};

static frond_comm *comms[COMMS];
static struct call calls[CALLS];
static struct delivery deliveries[CALLS * LIST_MAX];
static size_t delivery_count, taken_count;
static uint64_t shared_state, own_state;

static size_t draw_size(uint64_t *state)
{
    size_t bits = random_below(state, 40) ? random_below(state, 18) : 21;
    return random_below(state, (size_t)1 << bits);
}

static void draw_call(struct call *call, uint64_t *state)
{
    call->root = (int)random_below(state, (size_t)ranks);
    call->plain = random_below(state, 3) == 0;
    call->comm = random_below(state, COMMS);
    call->count = call->plain ? 1 : random_below(state, LIST_MAX + 1);
    call->size = draw_size(state);
    call->seed = *state;
    for (size_t i = 0; i < call->count; i++) {
        call->dests[i] = (int)random_below(state, (size_t)ranks);
        call->priorities[i] = (int)random_below(state, 5) - 2;
        call->tags[i] = random_below(state, TAGS);
        if (call->dests[i] == me)
            deliveries[delivery_count++] = (struct delivery){call, call->tags[i]};
    }
}

static void post_call(struct call *call)
{
    struct operation *send = &call->send;
    send->buffer = buffer_new(call->size, random_below(&own_state, 16));
    payload_fill(send->buffer.data, call->size, call->seed);
    if (call->plain)
        CHECK_OK(frond_isend(comms[call->comm], call->dests[0], call->tags[0], send->buffer.data,
                             call->size, &(frond_send_opts){.priority = call->priorities[0]},
                             &send->request));
    else
        CHECK_OK(frond_imcast(
            comms[call->comm], call->dests, call->count, 0, send->buffer.data, call->size,
            &(frond_mcast_opts){.priorities = call->priorities, .tags = call->tags},
            &send->request));
}

/* The model: a receive takes its source's earliest message that fits and is not yet taken. */
static struct delivery *take(size_t comm, int source, frond_tag tag)
{
    for (struct delivery *delivery = deliveries; delivery < deliveries + delivery_count;
         delivery++) {
        if (!delivery->taken && delivery->call->comm == comm && delivery->call->root == source &&
            (tag == FROND_ANY_TAG || tag == delivery->tag)) {
            delivery->taken = true;
            taken_count++;
            return delivery;
        }
    }
    CHECK_FAIL("rank %d has no message left for this receive", source);
}

/* Some message that is still to come, so that a receive modelled on it will match. */
static const struct delivery *draw_untaken(void)
{
    size_t i = random_below(&own_state, delivery_count);
    while (deliveries[i].taken)
        i = (i + 1) % delivery_count;
    return &deliveries[i];
}

static frond_tag draw_tag(const struct delivery *like)
{
    return random_below(&own_state, 3) ? like->tag : FROND_ANY_TAG;
}

static void post_receive(void)
{
    const struct delivery *like = draw_untaken();
    const struct call *call = like->call;
    frond_tag tag = draw_tag(like);
    struct delivery *delivery = take(call->comm, call->root, tag);
    size_t capacity = random_below(&own_state, 5) ? delivery->call->size : draw_size(&own_state);
    struct operation *receive = &delivery->receive;
    receive->buffer = buffer_new(capacity, random_below(&own_state, 16));
    CHECK_OK(frond_irecv(comms[call->comm], call->root, tag, receive->buffer.data, capacity, NULL,
                         &receive->request));
}

/* Blocks, because the model can go on only once it knows which source won. */
static void receive_from_any_source(void)
{
    static unsigned char data[2 * MIB];
    const struct delivery *like = draw_untaken();
    frond_tag tag = draw_tag(like);
    frond_status status;
    CHECK_OK(
        frond_recv(comms[like->call->comm], FROND_ANY_SOURCE, tag, data, sizeof data, &status));
    const struct delivery *delivery = take(like->call->comm, status.source, tag);
    CHECK_EQUAL(status.tag, delivery->tag);
    CHECK_EQUAL(status.size, delivery->call->size);
    payload_check(data, status.size, delivery->call->seed);
}

static void post_everything(void)
{
    size_t eagerness = random_below(&own_state, 4);
    for (size_t i = 0; i < CALLS; i++) {
        if (calls[i].root == me)
            post_call(&calls[i]);
        if (taken_count < delivery_count && random_below(&own_state, 3) < eagerness)
            post_receive();
        if (random_below(&own_state, 8) == 0)
            CHECK_OK(frond_progress(world));
    }
    while (taken_count < delivery_count) {
        if (random_below(&own_state, 3))
            post_receive();
        else
            receive_from_any_source();
    }
}

static void finish_everything(void)
{
    for (size_t i = 0; i < CALLS; i++)
        if (calls[i].root == me)
            finish_send(calls[i].send);
    for (size_t i = 0; i < delivery_count; i++) {
        const struct call *call = deliveries[i].call;
        if (deliveries[i].receive.request)
            finish_seeded_recv(deliveries[i].receive, call->root, deliveries[i].tag, call->size,
                               call->seed);
    }
}

static void run_programs(void)
{
    const char *chosen = getenv("TEST_SEED");
    uint64_t seed = chosen ? strtoull(chosen, NULL, 0) : 1;
    shared_state = seed;
    own_state = ~seed * (uint64_t)(me + 1);
    comms[0] = world;
    CHECK_OK(frond_comm_dup(world, &comms[1]));
    for (int round = 0; round < ROUNDS; round++) {
        check_context("TEST_SEED=%" PRIu64 ", round %d", seed, round);
        delivery_count = taken_count = 0;
        for (size_t i = 0; i < CALLS; i++)
            draw_call(&calls[i], &shared_state);
        post_everything();
        finish_everything();
        CHECK_OK(frond_barrier(world));
    }
}

JOB_TEST(random_programs_of_two_ranks_behave_as_loops_of_sends, .ranks = 2, .everywhere = true,
         .hosts = ALSO_ACROSS)
{
    run_programs();
}

JOB_TEST(random_programs_of_six_ranks_behave_as_loops_of_sends, .ranks = 6, .everywhere = true,
         .hosts = ALSO_ACROSS)
{
    run_programs();
}
