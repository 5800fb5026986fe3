/* Sleeping, announcements and deaths. */
#include "support/child.h"
#include "transport/conformance/host.h"

enum { VICTIM = RANKS - 1, BURST = 5 };

static const char *unless_it_reaches_others(void)
{
    return ops->reaches(transport, (me + 1) % RANKS) ? NULL : "it reaches no other rank";
}

static const char *unless_it_announces(void)
{
    return ops->announce ? NULL : "it announces no states";
}

static const char *if_it_is_a_network(void)
{
    return subject->network ? "a network may answer through its descriptor" : NULL;
}

static const char *unless_it_has_a_doorbell(void)
{
    return transport->doorbell ? unless_it_reaches_others() : "it has no doorbell";
}

static void arm_refuses_while_there_is_something_to_poll(void)
{
    int next = ops->reaches(transport, (me + 1) % RANKS) ? (me + 1) % RANKS : me;
    CHECK_OK(try_send_inline(next, 1));
    meet();
    while (ops->arm(transport))
        sleep_ms(1);
    CHECK(poll_once());
}

static void arm_for_sleep(void)
{
    do {
        while (poll_once())
            continue;
        subject->set_doorbell(transport->doorbell);
    } while (!ops->arm(transport));
}

static void await_ring(void)
{
    while (!subject->has_rung(transport->doorbell))
        sleep_ms(1);
}

static void the_doorbell_rings_for_an_arrival(void)
{
    for (uint64_t round = 1; round <= 4; round++) {
        if (me == 0)
            arm_for_sleep();
        meet();
        if (me == 1)
            RETRY(round % 2 ? try_send_inline(0, 1) : try_send_fragment(0, 1));
        if (me == 0)
            await_ring();
        while (me == 0 && links[1].received < round)
            progress();
        meet_polling();
    }
}

static void the_doorbell_rings_when_a_full_link_gains_room(void)
{
    if (me == 0) {
        while (try_send_inline(1, transport->max_inline) == FROND_OK)
            continue;
        arm_for_sleep();
    }
    meet();
    if (me == 0) {
        await_ring();
        RETRY(try_send_inline(1, transport->max_inline));
    }
}

static void send_burst(int peer)
{
    for (int i = 0; i < BURST; i++)
        CHECK_OK(i == 2 ? try_send_fragment(peer, 100) : try_send_inline(peer, 8));
}

/* Rank 0 has messages waiting from the announcer; rank 1 has never heard from it. */
static void check_told_after_burst(frond_rank_state state)
{
    await_state(VICTIM, state);
    CHECK_EQUAL(links[VICTIM].received_at_change, me == 0 ? BURST : 0);
}

static void an_announcement_comes_after_the_messages_before_it(void)
{
    if (me == VICTIM) {
        send_burst(0);
        ops->announce(transport, FROND_RANK_SILENT);
    }
    meet();
    if (me != VICTIM)
        check_told_after_burst(FROND_RANK_SILENT);
}

static void an_announcement_waits_behind_a_full_link(void)
{
    enum { SENT = FLAG_FREE };
    if (me == VICTIM) {
        while (links[0].sent < 100000 && try_send_inline(0, 0) == FROND_OK)
            flag_raise(SENT);
        ops->announce(transport, FROND_RANK_SILENT);
    }
    meet();
    if (me == 0) {
        await_state(VICTIM, FROND_RANK_SILENT);
        CHECK_EQUAL(links[VICTIM].received_at_change, flag_count(SENT));
    }
}

static void a_silent_rank_still_sends_and_receives(void)
{
    ops->announce(transport, FROND_RANK_SILENT);
    await_state((me + 1) % RANKS, FROND_RANK_SILENT);
    for (size_t i = 0; i < peer_count; i++)
        RETRY(try_send_fragment(peers[i], 1));
    receive_from_each(1);
}

static void a_death_is_reported_after_the_messages_before_it(void)
{
    if (me == VICTIM) {
        send_burst(0);
        die();
    }
    await_death(VICTIM);
    check_told_after_burst(FROND_RANK_DEAD);
}

static void a_rank_that_is_done_may_exit_without_being_called_dead(void)
{
    if (me == VICTIM) {
        ops->announce(transport, FROND_RANK_DONE);
        die();
    }
    await_death(VICTIM);
    await_state(VICTIM, FROND_RANK_DONE);
    for (int i = 0; i < 10; i++, sleep_ms(25))
        progress();
    CHECK_EQUAL(links[VICTIM].state, FROND_RANK_DONE);
}

static void fragments_sent_to_a_rank_that_dies_come_back(void)
{
    for (int i = 0; i < 1000 && me != VICTIM; i++)
        if (try_send_fragment(VICTIM, transport->max_fragment))
            break;
    meet();
    if (me == VICTIM)
        die();
    await_state(VICTIM, FROND_RANK_DEAD);
    for (int i = 0; i < 100; i++)
        RETRY(try_send_fragment(1 - me, transport->max_fragment));
    while (links[1 - me].received < 100)
        progress();
}

static void abandon(const void *unused)
{
    (void)unused;
    if (ops->abandon)
        ops->abandon(transport);
}

static void a_child_that_abandons_the_transport_leaves_the_parents_intact(void)
{
    for (size_t i = 0; i < peer_count; i++)
        RETRY(try_send_inline(peers[i], 1));
    CHECK_EQUAL(child_wait(child_start(abandon, NULL), 20), 0);
    for (size_t i = 0; i < peer_count; i++)
        RETRY(try_send_fragment(peers[i], 1));
    receive_from_each(2);
}

const struct conformance_test peer_tests[] = {
    CONFORMANCE_TEST(arm_refuses_while_there_is_something_to_poll, if_it_is_a_network),
    CONFORMANCE_TEST(the_doorbell_rings_for_an_arrival, unless_it_has_a_doorbell),
    CONFORMANCE_TEST(the_doorbell_rings_when_a_full_link_gains_room, unless_it_has_a_doorbell),
    CONFORMANCE_TEST(an_announcement_comes_after_the_messages_before_it, unless_it_announces),
    CONFORMANCE_TEST(an_announcement_waits_behind_a_full_link, unless_it_announces),
    CONFORMANCE_TEST(a_silent_rank_still_sends_and_receives, unless_it_announces),
    CONFORMANCE_TEST(a_death_is_reported_after_the_messages_before_it, unless_it_announces, 1),
    CONFORMANCE_TEST(a_rank_that_is_done_may_exit_without_being_called_dead, unless_it_announces,
                     1),
    CONFORMANCE_TEST(fragments_sent_to_a_rank_that_dies_come_back, unless_it_reaches_others, 1),
    CONFORMANCE_TEST(a_child_that_abandons_the_transport_leaves_the_parents_intact, NULL),
    {0},
};
