/* What a network owes besides: sleeping on its descriptor, and finding out about lost peers. */
#include "support/usage.h"
#include "transport/conformance/host.h"

#include <string.h>

enum { VICTIM = RANKS - 1, PATIENCE_MS = 10000 };

static const char *unless_it_has_a_descriptor(void)
{
    return ops->descriptor ? NULL : "it has no descriptor";
}

static void it_reaches_other_hosts_and_no_others(void)
{
    CHECK(peer_count == RANKS - 1 && !ops->reaches(transport, me));
    CHECK(!ops->announce && !transport->shares_memory && !transport->doorbell);
    CHECK(transport->max_fragment >= 16 * KIB);
}

static void ranks_that_only_sleep_connect_and_miss_no_arrival(void)
{
    enum { LAPS = 200 };
    int next = (me + 1) % RANKS;
    int previous = (me + RANKS - 1) % RANKS;
    for (uint64_t lap = 0; lap < LAPS; lap++) {
        while (links[previous].received < lap + (me != 0))
            CHECK(sleep_on_descriptor(PATIENCE_MS));
        CHECK_OK(lap % 2 ? try_send_inline(next, 1)
                         : try_send_fragment(next, transport->max_fragment >> lap % 7));
    }
}

static void a_sleeper_wakes_when_a_full_link_gains_room(void)
{
    greet_each();
    if (me == 0)
        fill_link(1);
    meet();
    while (me == 0 && try_send_fragment(1, transport->max_fragment) == FROND_ERR_AGAIN)
        CHECK(sleep_on_descriptor(PATIENCE_MS));
}

static void idle_connections_let_a_rank_sleep(void)
{
    greet_each();
    for (int wakings = 0; sleep_on_descriptor(100); wakings++)
        CHECK_BELOW(wakings, 50);
}

static void a_full_link_holds_up_no_other(void)
{
    enum { COUNT = 100, RECEIVED = FLAG_FREE };
    greet_each();
    if (me == 0)
        fill_link(VICTIM);
    for (int i = 0; me == 0 && i < COUNT; i++)
        RETRY(try_send_fragment(1, transport->max_fragment));
    while (me == 1 && links[0].received <= COUNT)
        progress();
    if (me == 1)
        flag_raise(RECEIVED);
    if (me == VICTIM)
        flag_await(RECEIVED, 1);
}

static void check_reported_dead(void)
{
    await_state(VICTIM, FROND_RANK_DEAD);
    CHECK(strstr(links[VICTIM].cause, "rank 2"));
    for (int i = 0; i < 2000; i++, poll_once())
        CHECK_OK(i % 2 ? try_send_inline(VICTIM, 1) : try_send_fragment(VICTIM, 4 * KIB));
}

static void a_sleeper_learns_that_a_peer_it_has_sent_to_is_lost(void)
{
    greet_each();
    if (me == VICTIM)
        die();
    while (links[VICTIM].state != FROND_RANK_DEAD)
        CHECK(sleep_on_descriptor(PATIENCE_MS));
    check_reported_dead();
}

static void a_peer_that_ended_before_the_first_send_is_reported(void)
{
    if (me == VICTIM)
        die();
    await_death(VICTIM);
    CHECK_OK(me ? try_send_inline(VICTIM, 1) : try_send_fragment(VICTIM, transport->max_fragment));
    check_reported_dead();
}

static void a_peer_that_dies_just_after_its_first_send_does_no_harm(void)
{
    enum { FIRST = FLAG_FREE };
    if (me == VICTIM) {
        CHECK_OK(try_send_fragment(0, transport->max_fragment));
        CHECK_OK(try_send_fragment(1, transport->max_fragment));
        while (!flag_count(FIRST))
            progress();
        die();
    }
    /* Each leaves the connection at another stage of its making. */
    for (int steps = 0; steps < 2 + me; sleep_ms(1))
        steps += poll_once() || links[VICTIM].received;
    flag_raise(FIRST);
    await_death(VICTIM);
    CHECK_OK(try_send_inline(VICTIM, 1));
    check_reported_dead();
}

static unsigned pass_on_to_victim(const frond_arrival *arrival)
{
    for (int i = 0; arrival->peer != VICTIM && i < 3; i++)
        CHECK_OK(try_send_inline(VICTIM, 1));
    return 0;
}

/* One poll of rank 0 finds both the arrival and the death, in that order. */
static void a_delivery_may_send_to_a_peer_that_has_just_died(void)
{
    greet_each();
    while (poll_once())
        continue;
    meet();
    if (me == 1)
        CHECK_OK(try_send_inline(0, 1));
    meet();
    if (me == VICTIM)
        die();
    await_death(VICTIM);
    on_arrival = pass_on_to_victim;
    while (me == 0 && links[1].received < 2)
        progress();
    check_reported_dead();
}

static void a_peer_that_dies_in_the_middle_of_a_flood_is_reported(void)
{
    while (me == VICTIM && links[0].received + links[1].received < 100) {
        try_send_fragment(0, transport->max_fragment);
        progress();
    }
    if (me == VICTIM)
        die();
    for (; links[VICTIM].state != FROND_RANK_DEAD; progress())
        try_send_fragment(VICTIM, transport->max_fragment);
    check_reported_dead();
}

static void accepted_sends_outlive_a_close_that_comes_at_once(void)
{
    enum { COUNT = 3 };
    if (me == VICTIM) {
        for (int i = 0; i < COUNT; i++)
            RETRY(try_send_fragment(0, transport->max_fragment));
        CHECK_OK(try_send_inline(1, 1));
        host_close_early();
    }
    while (me != VICTIM && links[VICTIM].received < (me == 0 ? COUNT : 1))
        progress();
}

static void close_is_quick_though_one_peer_is_dead_and_one_is_not_reading(void)
{
    enum { CLOSED = FLAG_FREE };
    greet_each();
    if (me == 0) {
        fill_link(1);
        fill_link(VICTIM);
    }
    meet();
    if (me == VICTIM)
        die();
    if (me == 1) {
        flag_await(CLOSED, 1);
        return;
    }
    await_death(VICTIM);
    int64_t start = wall_ms();
    host_close_early();
    CHECK_BELOW(wall_ms() - start, 3000);
    flag_raise(CLOSED);
}

const struct conformance_test network_tests[] = {
    CONFORMANCE_TEST(it_reaches_other_hosts_and_no_others, NULL),
    CONFORMANCE_TEST(ranks_that_only_sleep_connect_and_miss_no_arrival, unless_it_has_a_descriptor),
    CONFORMANCE_TEST(a_sleeper_wakes_when_a_full_link_gains_room, unless_it_has_a_descriptor),
    CONFORMANCE_TEST(idle_connections_let_a_rank_sleep, unless_it_has_a_descriptor),
    CONFORMANCE_TEST(a_full_link_holds_up_no_other, NULL),
    CONFORMANCE_TEST(a_sleeper_learns_that_a_peer_it_has_sent_to_is_lost,
                     unless_it_has_a_descriptor, 1),
    CONFORMANCE_TEST(a_peer_that_ended_before_the_first_send_is_reported, NULL, 1),
    CONFORMANCE_TEST(a_peer_that_dies_just_after_its_first_send_does_no_harm, NULL, 1),
    CONFORMANCE_TEST(a_delivery_may_send_to_a_peer_that_has_just_died, NULL, 1),
    CONFORMANCE_TEST(a_peer_that_dies_in_the_middle_of_a_flood_is_reported, NULL, 1),
    CONFORMANCE_TEST(accepted_sends_outlive_a_close_that_comes_at_once, NULL),
    CONFORMANCE_TEST(close_is_quick_though_one_peer_is_dead_and_one_is_not_reading, NULL, 1),
    {0},
};
