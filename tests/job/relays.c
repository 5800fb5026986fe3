/* The promises, where a multicast passes through other ranks. Rank 0 is the root of a chain. */
#include "job/harness/traffic.h"
#include "support/sockets.h"
#include "support/usage.h"

#include <signal.h>
#include <stdlib.h>

#define CHAIN         "mcast_tree=chain "
#define SMALL_BUDGETS "relay_budget=1MiB unmatched_budget=1MiB "

/* Besides the budgets: what the network's windows and shared memory come to. */
#define SLACK (8 * MIB)

enum { DELIVERED, BUSY };

static const size_t sizes[] = {TINY, 10 * KIB, MEDIUM, VAST};

static struct operation start_to_others(frond_tag tag, size_t size)
{
    return start_mcast(everyone() + 1, (size_t)ranks - 1, tag, size, NULL);
}

/* Stops all the threads of a rank, which returns from this only when it is resumed. */
static void suspend(int rank)
{
    meet();
    if (me == rank) {
        raise(SIGSTOP);
        return;
    }
    while (process_state(pid_of(rank)) != 'T')
        sleep_ms(1);
    /* Nobody resumes it before all have seen it stopped. */
    static int rounds;
    flag_raise(BUSY);
    flag_await(BUSY, ++rounds * (ranks - 1));
}

static void resume(int rank)
{
    CHECK_EQUAL(kill(pid_of(rank), SIGCONT), 0);
}

static void await_bytes(int64_t total)
{
    while (sockets_count().received < total)
        sleep_ms(1);
}

JOB_TEST(a_send_does_not_overtake_a_multicast_that_a_relay_holds_up, .ranks = 3, .hosts = OWN_HOSTS,
         .settings = A_HOST_EACH CHAIN)
{
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        int64_t before = sockets_count().received;
        suspend(1);
        if (me == 0) {
            struct operation mcast = start_to_others(1, sizes[i]);
            finish_send(start_send(2, 2, SMALL));
            finish_send(mcast);
        } else if (me == 1) {
            recv_message(0, 1, sizes[i]);
        } else {
            struct operation first = start_recv(0, FROND_ANY_TAG, sizes[i]);
            await_bytes(before + (int64_t)SMALL);
            check_pending(first.request);
            resume(1);
            finish_recv(first, 0, 1, sizes[i]);
            recv_message(0, 2, SMALL);
        }
    }
}

/* Each path in turn is the one with a queue in it. */
JOB_TEST(sends_and_multicasts_by_any_tree_match_in_the_order_sent, .ranks = 5, .hosts = OWN_HOSTS,
         .settings = HOSTS_OF_TWO)
{
    enum { COUNT = SANITIZED ? 200 : 1000 };
    static struct operation sends[COUNT];
    uint64_t state = 1;
    for (frond_tag tag = 0; tag < COUNT; tag++) {
        size_t size = sizes[random_below(&state, 3)];
        frond_mcast_opts opts = {.tree = (frond_tree)random_below(&state, FROND_TREE_TWO_TREE + 1),
                                 .priority = (int)random_below(&state, 3)};
        bool is_plain = random_below(&state, 20) < (tag / 50 % 2 ? 1 : 19);
        if (me == 0)
            sends[tag] = is_plain ? start_send(4, tag, size)
                                  : start_mcast(everyone() + 1, 4, tag, size, &opts);
        else if (me == 4 || !is_plain)
            finish_recv(start_recv(0, FROND_ANY_TAG, size), 0, tag, size);
    }
    for (size_t i = 0; i < COUNT && me == 0; i++)
        finish_send(sends[i]);
}

static void compute_until_delivered(void)
{
    flag_raise(BUSY);
    while (!flag_count(DELIVERED))
        continue;
}

static void compute_in_notifier(void *arg, const frond_status *status)
{
    (void)arg, (void)status;
    compute_until_delivered();
}

static void run_a_slow_notifier(void)
{
    frond_request *request = NULL;
    CHECK_OK(
        frond_irecv(world, me, 99, NULL, 0, &(frond_recv_opts){compute_in_notifier}, &request));
    CHECK_OK(frond_send(world, me, 99, NULL, 0));
    CHECK_OK(frond_wait(&request, NULL));
}

/* Every rank between the root and the last is kept by `be_busy` until the last has everything. */
static void relay_past(void (*be_busy)(void), bool posts_first)
{
    struct operation operations[LENGTH(sizes)] = {0};
    bool is_relay = me != 0 && me != ranks - 1;
    for (size_t i = 0; i < LENGTH(sizes) && me != 0 && (posts_first || !is_relay); i++)
        operations[i] = start_recv(0, i, sizes[i]);
    if (is_relay)
        be_busy();
    flag_await(BUSY, ranks - 2);
    int64_t before = sockets_count().sent;
    for (size_t i = 0; i < LENGTH(sizes) && (me == 0 || (is_relay && !posts_first)); i++)
        operations[i] = me ? start_recv(0, i, sizes[i]) : start_to_others(i, sizes[i]);
    for (size_t i = 0; i < LENGTH(sizes) && me != 0; i++)
        finish_recv(operations[i], 0, i, sizes[i]);
    for (size_t i = 0; i < LENGTH(sizes) && me == 0; i++)
        finish_send(operations[i]);
    if (me == ranks - 1)
        flag_raise(DELIVERED);
    /* The root did not go round them. */
    CHECK_BELOW(sockets_count().sent - before, 2 * VAST);
}

JOB_TEST(a_relay_that_computes_delays_nobody, .ranks = 4, .hosts = OWN_HOSTS,
         .settings = A_HOST_EACH CHAIN)
{
    relay_past(compute_until_delivered, true);
}

JOB_TEST(a_relay_that_has_posted_no_receive_delays_nobody, .ranks = 5, .hosts = OWN_HOSTS,
         .settings = HOSTS_OF_TWO CHAIN)
{
    relay_past(compute_until_delivered, false);
}

JOB_TEST(a_relay_that_runs_a_slow_notifier_delays_nobody, .ranks = 4, .hosts = OWN_HOSTS,
         .settings = A_HOST_EACH CHAIN)
{
    relay_past(run_a_slow_notifier, true);
}

/* Rank 2 takes the message in for its host, and passes it on through shared memory. */
JOB_TEST(a_rank_that_computes_does_not_delay_the_other_on_its_host, .ranks = 4, .hosts = OWN_HOSTS,
         .settings = HOSTS_OF_TWO CHAIN)
{
    relay_past(compute_until_delivered, false);
}

static void check_growth(int64_t resident_before)
{
    /* A sanitizer's own memory would hide the library's. */
    if (!SANITIZED)
        CHECK_BELOW(proc_bytes("/proc/self/status", "VmHWM:") - resident_before, 2 * MIB + SLACK);
}

JOB_TEST(a_message_far_past_the_budgets_streams_through_relays_that_have_not_asked_for_it,
         .ranks = 5, .hosts = OWN_HOSTS, .settings = HOSTS_OF_TWO CHAIN SMALL_BUDGETS)
{
    size_t size = SANITIZED ? 4 * MIB : 48 * MIB;
    int64_t before = resident_bytes();
    meet();
    if (me == 0) {
        finish_send(start_to_others(1, size));
        return;
    }
    if (me != 4) {
        flag_await(DELIVERED, 1);
        check_growth(before);
    }
    recv_message(0, 1, size);
    flag_raise(DELIVERED);
}

JOB_TEST(crossing_multicasts_past_the_budgets_neither_deadlock_nor_grow_memory, .ranks = 5,
         .hosts = OWN_HOSTS, .settings = HOSTS_OF_TWO SMALL_BUDGETS)
{
    enum { COUNT = FROND_TREE_TWO_TREE + 1 };
    size_t size = SANITIZED ? 300 * KIB : 2 * MIB;
    frond_request *sends[COUNT];
    struct buffer mine = message_new(0, size);
    struct buffer theirs = message_new(1, size);
    int64_t before = resident_bytes();
    for (frond_tag tree = 0; tree < COUNT; tree++)
        CHECK_OK(frond_imcast(world, everyone(), (size_t)ranks, tree, mine.data, size,
                              &(frond_mcast_opts){.tree = (frond_tree)tree}, &sends[tree]));
    meet();
    for (frond_tag tree = COUNT; tree-- > 0;) {
        for (int source = 0; source < ranks; source++) {
            CHECK_OK(frond_recv(world, source, tree, theirs.data, size, NULL));
            payload_check(theirs.data, size, message_seed(source, 0, size));
        }
    }
    CHECK_OK(frond_waitall(COUNT, sends, NULL));
    check_growth(before);
    buffer_free(mine, size);
    buffer_free(theirs, size);
}

/* Rank 2 is stopped, so rank 1 dies having passed on some or all, and acknowledged nothing. */
static void lose_first_relay(size_t size)
{
    int64_t before = sockets_count().received;
    suspend(2);
    if (me == 1) {
        await_bytes(before + (int64_t)(size < MEDIUM ? size : MEDIUM));
        die();
    }
    if (me == 0) {
        int results[3];
        struct operation mcast =
            start_mcast(everyone() + 1, 3, 1, size, &(frond_mcast_opts){.results = results});
        await_death(1);
        resume(2);
        int error = finish(mcast, NULL);
        CHECK_CODE(error, results[0]);
        CHECK(results[1] == FROND_OK && results[2] == FROND_OK);
        CHECK(results[0] == FROND_ERR_PEER || size < MEDIUM);
        finish_send(start_mcast(everyone() + 2, 2, 1, TINY, NULL));
        return;
    }
    recv_message(0, 1, size);
    recv_message(0, 1, TINY);
    check_context("a second copy");
    if (me == 3)
        CHECK_CODE(frond_recv(world, 0, FROND_ANY_TAG, NULL, 0, NULL), FROND_ERR_PEER);
}

JOB_TEST(the_subtree_of_a_killed_relay_gets_a_small_message_once, .ranks = 4, .deaths = 1,
         .hosts = OWN_HOSTS, .settings = A_HOST_EACH CHAIN)
{
    lose_first_relay(SMALL);
}

JOB_TEST(the_subtree_of_a_relay_killed_in_midstream_gets_the_message_once, .ranks = 4, .deaths = 1,
         .hosts = OWN_HOSTS, .settings = A_HOST_EACH CHAIN)
{
    lose_first_relay(VAST);
}
