#include "sim/directed/errand.h"

enum { HOSTS = 8 };

static const size_t sizes[] = {8 * KIB, 300 * KIB};
static const frond_mcast_opts chain = {.tree = FROND_TREE_CHAIN};

static void check_one_copy(frond_tree tree, size_t size, bool is_late)
{
    enum { COMPANY = 3 };
    check_context("tree %d, %zu bytes, late %d", tree, size, is_late);
    job_begin((struct blueprint){.size = 5 * COMPANY, .ranks_per_host = COMPANY});
    post_to_all(1, 0, size, (frond_mcast_opts){.tree = tree});
    machine_run_for(is_late ? 50 * MILLISECOND : 0);
    post_recv_everywhere(1, 0, size, NULL);
    await_all();
    for (int host = COMPANY; host < machine.size; host += COMPANY) {
        uint64_t bytes = 0;
        for (int rank = host; rank < host + COMPANY; rank++)
            bytes += machine.network[rank].bytes_in;
        assert_in_range(bytes, size, size + size / 50 + 2 * KIB);
    }
    job_end();
}

static void one_copy_reaches_each_host_by_every_tree_also_for_late_receives(void **state)
{
    (void)state;
    for (int tree = FROND_TREE_AUTO; tree <= FROND_TREE_TWO_TREE; tree++)
        for (size_t i = 0; i < 2 * LENGTH(sizes); i++)
            check_one_copy((frond_tree)tree, sizes[i / 2], i % 2);
}

static void a_plain_send_does_not_overtake_a_relayed_multicast(void **state)
{
    (void)state;
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        job_begin((struct blueprint){.size = HOSTS});
        struct errand *receives[HOSTS];
        post_recv_everywhere(0, 0, sizes[i], receives);
        const struct errand *second = post_recv(HOSTS - 1, 0, 0, sizes[i]);
        post_to_all(0, 0, sizes[i], chain);
        post_send(0, HOSTS - 1, 0, 8, 1);
        await_all();
        assert_int_equal(receives[HOSTS - 1]->status.size, sizes[i]);
        assert_int_equal(second->status.size, 8);
        assert_in_range(port_bytes_to(machine.network, HOSTS - 1), 8, KIB);
        job_end();
    }
}

static uint64_t time_end_of_chain(bool do_relays_receive)
{
    job_begin((struct blueprint){.size = HOSTS, .settings = {"unmatched_budget=64KiB"}});
    for (int rank = 1; do_relays_receive && rank < HOSTS - 1; rank++)
        post_recv(rank, 0, 0, 2 * MIB);
    const struct errand *last = post_recv(HOSTS - 1, 0, 0, 2 * MIB);
    post_to_all(0, 0, 2 * MIB, chain);
    CHECK_OK(await(last));
    uint64_t time = last->done_at - last->posted_at;
    for (int rank = 1; !do_relays_receive && rank < HOSTS - 1; rank++)
        post_recv(rank, 0, 0, 2 * MIB);
    await_all();
    job_end();
    return time;
}

static void relays_with_no_receive_and_no_room_delay_nobody(void **state)
{
    (void)state;
    uint64_t usual = time_end_of_chain(true);
    assert_in_range(time_end_of_chain(false), 1, usual + usual / 20);
}

static void check_dead_relay(frond_tree tree, size_t size, uint64_t delay)
{
    check_context("tree %d, %zu bytes, death after %zu ns", tree, size, (size_t)delay);
    job_begin((struct blueprint){.seed = delay, .size = HOSTS});
    struct errand *receives[HOSTS], *duplicates[HOSTS];
    post_recv_everywhere(0, 0, size, receives);
    post_recv_everywhere(0, 0, size, duplicates);
    const struct errand *send = post_to_all(0, 0, size, (frond_mcast_opts){.tree = tree});
    machine_run_for(delay);
    machine_kill(&machine.ranks[1]);
    await(send);
    machine_run_for(SECOND);
    for (int rank = 2; rank < HOSTS; rank++) {
        CHECK_OK(await(receives[rank]));
        CHECK_OK(send->results[rank - 1]);
        assert_false(duplicates[rank]->is_done);
        CHECK_CODE(frond_check_peer(machine.ranks[rank].world, 1), FROND_ERR_PEER);
    }
    job_end();
}

static void the_subtree_of_a_dead_relay_gets_the_message_once(void **state)
{
    (void)state;
    static const frond_tree trees[] = {FROND_TREE_CHAIN, FROND_TREE_BINOMIAL, FROND_TREE_TWO_TREE};
    for (size_t i = 0; i < LENGTH(trees) * LENGTH(sizes); i++)
        for (uint64_t delay = 0; delay < MILLISECOND; delay += 30 * MICROSECOND + delay)
            check_dead_relay(trees[i / 2], sizes[i % 2], delay);
}

static bool has_rank_2_heard(void)
{
    return endpoint_state_of(machine.ranks[2].endpoint, 0) == FROND_RANK_DEAD;
}

/* With some seeds, rank 1 is the first to notice, and rank 2 has never had a word for it. */
static void the_death_of_the_rank_that_told_of_a_death_is_noticed_too(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 16; seed++) {
        job_begin((struct blueprint){.seed = seed, .size = 3});
        machine_kill(&machine.ranks[0]);
        machine_run_until(has_rank_2_heard, SECOND);
        machine_kill(&machine.ranks[1]);
        CHECK_CODE(await(post_recv(2, 1, 0, 8)), FROND_ERR_PEER);
        job_end();
    }
}

/* Each parcel takes two messages, and the refusal may come before the link has room for the second.
 */
static void a_relay_that_declines_half_a_parcel_understands_the_next(void **state)
{
    (void)state;
    struct blueprint blueprint = {
        .size = 3, .network = slow_network, .settings = {"relay_budget=0"}};
    blueprint.network.max_fragment = 16 * KIB;
    blueprint.network.slots = 1;
    blueprint.reaction = 10 * MILLISECOND;
    job_begin(blueprint);
    for (int round = 0; round < 50; round++) {
        post_recv_everywhere(0, 0, 16 * KIB, NULL);
        post_to_all(0, 0, 16 * KIB, chain);
    }
    await_all();
    job_end();
}

/* How many children the root has. */
static uint64_t count_copies_sent(frond_mcast_opts opts)
{
    enum { SIZE = 40 << 10 };
    uint64_t before = machine.network->bytes_out;
    post_recv_everywhere(0, 0, SIZE, NULL);
    post_to_all(0, 0, SIZE, opts);
    await_all();
    return (machine.network->bytes_out - before) / SIZE;
}

static void a_call_overrides_the_tree_of_its_communicator_and_that_the_jobs(void **state)
{
    (void)state;
    job_begin((struct blueprint){.size = HOSTS, .settings = {"mcast_tree=kary", "mcast_radix=5"}});
    frond_comm *world = machine.ranks->world;
    assert_int_equal(count_copies_sent((frond_mcast_opts){0}), 5);
    CHECK_OK(frond_mcast_set_default_tree(world, FROND_TREE_KNOMIAL, 4));
    assert_int_equal(count_copies_sent((frond_mcast_opts){0}), 4);
    assert_int_equal(count_copies_sent((frond_mcast_opts){.tree = FROND_TREE_BINOMIAL}), 3);
    assert_int_equal(count_copies_sent((frond_mcast_opts){.tree = FROND_TREE_FLAT}), HOSTS - 1);
    CHECK_OK(frond_mcast_set_default_tree(world, FROND_TREE_AUTO, 0));
    assert_int_equal(count_copies_sent((frond_mcast_opts){0}), 5);
    job_end();
}

static void roots_that_take_turns_spread_the_relaying_evenly(void **state)
{
    (void)state;
    job_begin((struct blueprint){.size = 2 * HOSTS});
    for (int root = 0; root < machine.size; root++) {
        post_recv_everywhere(root, 0, 16 * KIB, NULL);
        post_to_all(root, 0, 16 * KIB, (frond_mcast_opts){.tree = FROND_TREE_BINOMIAL});
    }
    await_all();
    for (int rank = 0; rank < machine.size; rank++)
        assert_int_equal(machine.network[rank].bytes_out / (16 * KIB), machine.size - 1);
    job_end();
}

/* The roll has a binary tree of its own, in which a rank has three neighbours. */
static void a_rank_connects_only_to_its_partners_and_three_more(void **state)
{
    (void)state;
    job_begin((struct blueprint){.size = 64});
    post_recv_everywhere(20, 0, 64 * KIB, NULL);
    post_to_all(20, 0, 64 * KIB, (frond_mcast_opts){.tree = FROND_TREE_BINARY});
    await_all();
    for (int rank = 0; rank < machine.size; rank++)
        machine_finalize(&machine.ranks[rank]);
    machine_run_for(SECOND);
    assert_int_equal(machine.ranks_gone, machine.size);
    for (int rank = 0; rank < machine.size; rank++)
        assert_in_range(machine.network[rank].connections, 1, 3 + 3);
    job_end();
}

static void the_gauge_finds_the_figures_of_the_network(void **state)
{
    (void)state;
    const struct medium *networks[] = {&fast_network, &slow_network};
    for (size_t i = 0; i < LENGTH(networks); i++) {
        const struct medium *network = networks[i];
        job_begin((struct blueprint){.size = 2, .network = *network});
        struct network_figures found = machine.ranks[1].endpoint->network;
        double latency = (double)(network->latency + network->per_message);
        assert_in_range(100 * found.latency / latency, 95, 105);
        assert_in_range(100 * found.per_message / (double)network->per_message, 95, 105);
        assert_in_range(100 * found.per_byte / network->per_byte, 90, 110);
        job_end();
    }
}

int test_delivery(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_copy_reaches_each_host_by_every_tree_also_for_late_receives),
        cmocka_unit_test(a_plain_send_does_not_overtake_a_relayed_multicast),
        cmocka_unit_test(relays_with_no_receive_and_no_room_delay_nobody),
        cmocka_unit_test(the_subtree_of_a_dead_relay_gets_the_message_once),
        cmocka_unit_test(the_death_of_the_rank_that_told_of_a_death_is_noticed_too),
        cmocka_unit_test(a_relay_that_declines_half_a_parcel_understands_the_next),
        cmocka_unit_test(a_call_overrides_the_tree_of_its_communicator_and_that_the_jobs),
        cmocka_unit_test(roots_that_take_turns_spread_the_relaying_evenly),
        cmocka_unit_test(a_rank_connects_only_to_its_partners_and_three_more),
        cmocka_unit_test(the_gauge_finds_the_figures_of_the_network),
    };
    return cmocka_run_group_tests_name("delivery", tests, NULL, NULL);
}
