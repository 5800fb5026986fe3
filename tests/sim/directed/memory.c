#include "sim/directed/errand.h"

enum { HOSTS = 6, SLOTS = 8 };

#define WINDOW (64 * KIB)
/* For posted operations, peers, tables and the first slab of each free list. */
#define SLACK (192 * KIB)

/* A link holds little, so that what waits for it is the library's to keep. */
static void begin(const char *relay_budget, const char *unmatched_budget)
{
    struct blueprint blueprint = {
        .size = HOSTS, .network = slow_network, .settings = {relay_budget, unmatched_budget}};
    blueprint.network.window = WINDOW;
    blueprint.network.slots = SLOTS;
    job_begin(blueprint);
}

/* A link may overdraw its window by a chunk, and payloads that travel whole need only a slot. */
static void check_peaks(size_t budgets)
{
    size_t link = WINDOW + slow_network.max_fragment + SLOTS * 16 * KIB;
    for (int rank = 0; rank < machine.size; rank++) {
        const struct port *port = &machine.network[rank];
        assert_in_range(machine.ranks[rank].heap.peak, 0, budgets + SLACK);
        assert_in_range(port->fragment_bytes.peak, 0, port->connections * link + SLACK);
    }
}

/* Rank 2's link is busy with a send of its own, so it takes data in faster than it passes it on. */
static void a_message_far_larger_than_the_relay_budget_streams_through_it(void **state)
{
    (void)state;
    enum { SIZE = 8 << 20 };
    job_begin((struct blueprint){.size = HOSTS, .settings = {"relay_budget=1MiB"}});
    post_recv_everywhere(0, 0, SIZE, NULL);
    post_recv(3, 2, 1, SIZE);
    post_send(2, 3, 1, SIZE, 1);
    post_to_all(0, 0, SIZE, (frond_mcast_opts){.tree = FROND_TREE_CHAIN});
    await_all();
    assert_in_range(machine.network->bytes_out, SIZE, SIZE + SIZE / 50);
    assert_in_range(machine.ranks[2].heap.peak, 64 * KIB, MIB);
    job_end();
}

static void cross(frond_tree tree, size_t size, frond_tag rounds, bool is_late)
{
    check_context("tree %d, %zu bytes, late %d", tree, size, is_late);
    begin("relay_budget=512KiB", "unmatched_budget=256KiB");
    for (frond_tag tag = 0; tag < rounds; tag++)
        for (int root = 0; root < HOSTS; root++)
            post_to_all(root, tag, size, (frond_mcast_opts){.tree = tree});
    machine_run_for(is_late ? SECOND : 0);
    for (frond_tag tag = rounds; tag--;)
        for (int root = 0; root < HOSTS; root++)
            post_recv_everywhere(root, tag, size, NULL);
    await_all();
    check_peaks(512 * KIB + 3 * 256 * KIB);
    job_end();
}

/* Each rank is sent 6 MiB in all. */
static void crossing_multicasts_from_every_rank_stay_within_the_budgets(void **state)
{
    (void)state;
    static const frond_tree trees[] = {FROND_TREE_TWO_TREE, FROND_TREE_CHAIN, FROND_TREE_BINOMIAL};
    for (size_t i = 0; i < (SANITIZED ? 2 : 2 * LENGTH(trees)); i++) {
        cross(trees[i / 2], 600 * KIB, 2, i % 2);
        cross(trees[i / 2], 20 * KIB, 60, i % 2);
        cross(trees[i / 2], 16 * KIB, 75, i % 2);
    }
}

static void with_no_budget_at_all_everything_still_arrives(void **state)
{
    (void)state;
    begin("relay_budget=0", "unmatched_budget=0");
    for (frond_tag tag = 0; tag < 20; tag += 2)
        for (int root = 0; root < HOSTS; root++) {
            post_to_all(root, tag, (size_t)1 << tag, (frond_mcast_opts){0});
            post_recv_everywhere(root, tag, (size_t)1 << tag, NULL);
        }
    await_all();
    check_peaks(0);
    job_end();
}

/* The root pays for the sends that it has posted. A receiver holds a record for each. */
static void a_flood_of_unmatched_multicasts_costs_a_receiver_little_for_each(void **state)
{
    (void)state;
    enum { COUNT = SANITIZED ? 500 : 4000, EACH = 160 };
    static const size_t sizes[] = {8, 2 * KIB, 17 * KIB};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        begin("relay_budget=128KiB", "unmatched_budget=64KiB");
        for (int sent = 0; sent < COUNT; sent++)
            post_to_all(0, 0, sizes[i], (frond_mcast_opts){.tree = FROND_TREE_CHAIN});
        machine_run_for(SECOND);
        for (int rank = 1; rank < HOSTS; rank++)
            assert_in_range(machine.ranks[rank].heap.peak, 0, 256 * KIB + SLACK + COUNT * EACH);
        job_end();
    }
}

/* A loop of sends would complete on its own credit. */
static void one_roots_flood_leaves_another_its_share(void **state)
{
    (void)state;
    begin("relay_budget=1MiB", "unmatched_budget=256KiB");
    for (int sent = 0; sent < 20; sent++)
        post_to_all(0, 0, 20 * KIB, (frond_mcast_opts){0});
    machine_run_for(SECOND);
    CHECK_OK(await(post_to_all(1, 1, 32 * KIB, (frond_mcast_opts){0})));
    job_end();
}

/* Rank 1's link is taken up by a more urgent send for longer than all the rest needs. */
static void a_stuck_tree_holds_up_none_with_other_relays(void **state)
{
    (void)state;
    job_begin((struct blueprint){.size = HOSTS, .settings = {"relay_budget=1MiB"}});
    frond_mcast_opts chain = {.tree = FROND_TREE_CHAIN};
    post_recv(2, 1, 1, 16 * MIB);
    const struct errand *urgent = post_send(1, 2, 1, 16 * MIB, 1);
    machine_run_for(MILLISECOND);
    const struct errand *stuck = NULL;
    for (int sent = 0; sent < 8; sent++)
        stuck = post_mcast(0, (int[]){1, 2}, 2, 0, MIB, chain);
    CHECK_OK(await(post_mcast(0, (int[]){3, 4}, 2, 0, MIB, chain)));
    assert_false(urgent->is_done || stuck->is_done);
    await_all();
    job_end();
}

int test_memory(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_message_far_larger_than_the_relay_budget_streams_through_it),
        cmocka_unit_test(crossing_multicasts_from_every_rank_stay_within_the_budgets),
        cmocka_unit_test(one_roots_flood_leaves_another_its_share),
        cmocka_unit_test(a_stuck_tree_holds_up_none_with_other_relays),
        cmocka_unit_test(with_no_budget_at_all_everything_still_arrives),
        cmocka_unit_test(a_flood_of_unmatched_multicasts_costs_a_receiver_little_for_each),
    };
    return cmocka_run_group_tests_name("memory", tests, NULL, NULL);
}
