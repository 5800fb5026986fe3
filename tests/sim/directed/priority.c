#include "sim/directed/errand.h"

enum { HOSTS = 16 };

static uint64_t time_on_wire(size_t size)
{
    return (uint64_t)((double)size * slow_network.per_byte);
}

/* The last rank has the highest priority, and the first the lowest. */
static void check_order_of_arrival(frond_tree tree, size_t size)
{
    check_context("tree %d, %zu bytes", tree, size);
    job_begin((struct blueprint){.size = HOSTS});
    struct errand *receives[HOSTS];
    int priorities[HOSTS - 1];
    for (int i = 0; i < HOSTS - 1; i++)
        priorities[i] = i;
    post_recv_everywhere(0, 0, size, receives);
    post_to_all(0, 0, size, (frond_mcast_opts){.tree = tree, .priorities = priorities});
    await_all();
    bool is_a_line = tree == FROND_TREE_FLAT || tree == FROND_TREE_CHAIN;
    for (int rank = 1; rank < HOSTS - 1; rank++)
        CHECK_BELOW(receives[is_a_line ? rank + 1 : HOSTS - 1]->done_at, receives[rank]->done_at);
    job_end();
}

static void a_destination_of_higher_priority_gets_the_message_sooner(void **state)
{
    (void)state;
    for (int tree = FROND_TREE_FLAT; tree < FROND_TREE_TWO_TREE; tree++) {
        check_order_of_arrival((frond_tree)tree, 8);
        check_order_of_arrival((frond_tree)tree, 256 * KIB);
    }
}

static void begin_with_small_windows(void)
{
    struct blueprint blueprint = {.size = 4, .network = slow_network};
    blueprint.network.window = 256 * KIB;
    job_begin(blueprint);
}

static void a_later_multicast_of_higher_priority_takes_the_links_from_an_earlier(void **state)
{
    (void)state;
    enum { SIZE = 4 << 20 };
    begin_with_small_windows();
    struct errand *bulk[4], *urgent[4];
    post_recv_everywhere(0, 0, SIZE, bulk);
    post_recv_everywhere(0, 1, SIZE, urgent);
    post_to_all(0, 0, SIZE, (frond_mcast_opts){.tree = FROND_TREE_CHAIN});
    machine_run_for(time_on_wire(MIB));
    uint64_t start = virtual_now;
    post_to_all(0, 1, SIZE, (frond_mcast_opts){.tree = FROND_TREE_CHAIN, .priority = 1});
    await_all();
    for (int rank = 1; rank < machine.size; rank++) {
        CHECK_BELOW(urgent[rank]->done_at, bulk[rank]->done_at);
        CHECK_BELOW(urgent[rank]->done_at - start, time_on_wire(SIZE + SIZE / 2));
    }
    job_end();
}

/* At most a window and a chunk are ahead of it on each link. */
static void check_urgent_message(bool is_multicast, size_t bulk_size, frond_tag bulk_count)
{
    check_context("behind %zu bytes at a time", bulk_size);
    begin_with_small_windows();
    for (frond_tag tag = 1; tag <= bulk_count; tag++) {
        post_recv_everywhere(0, tag, bulk_size, NULL);
        post_to_all(0, tag, bulk_size, (frond_mcast_opts){.tree = FROND_TREE_CHAIN});
    }
    machine_run_for(time_on_wire(MIB));
    const struct errand *urgent = post_recv(3, 0, 0, 8);
    if (is_multicast) {
        post_recv(1, 0, 0, 8);
        post_mcast(0, (int[]){1, 3}, 2, 0, 8,
                   (frond_mcast_opts){.tree = FROND_TREE_CHAIN, .priority = 1});
    } else {
        post_send(0, 3, 0, 8, 1);
    }
    await_all();
    CHECK_BELOW(urgent->done_at - urgent->posted_at,
                2 * (time_on_wire(320 * KIB) + 2 * slow_network.latency));
    job_end();
}

static void an_urgent_small_message_is_not_stuck_behind_bulk_data(void **state)
{
    (void)state;
    for (int is_multicast = 0; is_multicast < 2; is_multicast++) {
        check_urgent_message(is_multicast, 8 * MIB, 1);
        check_urgent_message(is_multicast, 64 * KIB, 128);
    }
}

/* Those would travel with their envelopes, which the urgent one must not overtake. */
static void nor_behind_a_flood_of_eager_messages(void **state)
{
    (void)state;
    enum { COUNT = 400, SIZE = 16 << 10 };
    for (int is_multicast = 0; is_multicast < 2; is_multicast++) {
        begin_with_small_windows();
        for (int sent = 0; sent < COUNT; sent++) {
            if (is_multicast)
                post_to_all(0, 1, SIZE, (frond_mcast_opts){.tree = FROND_TREE_CHAIN});
            else
                post_send(0, 3, 1, SIZE, 0);
        }
        const struct errand *urgent = post_recv(3, 0, 0, 8);
        post_send(0, 3, 0, 8, 1);
        /* No receive is posted for the flood, and its sends complete all the same. */
        await_all();
        CHECK_BELOW(urgent->done_at - urgent->posted_at,
                    time_on_wire(512 * KIB) + 2 * COUNT * slow_network.per_message);
        job_end();
    }
}

int test_priority(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_destination_of_higher_priority_gets_the_message_sooner),
        cmocka_unit_test(a_later_multicast_of_higher_priority_takes_the_links_from_an_earlier),
        cmocka_unit_test(an_urgent_small_message_is_not_stuck_behind_bulk_data),
        cmocka_unit_test(nor_behind_a_flood_of_eager_messages),
    };
    return cmocka_run_group_tests_name("priority", tests, NULL, NULL);
}
