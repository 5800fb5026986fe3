/* Messages of every size arrive intact, and never write outside their buffer. */
#include "job/harness/traffic.h"

#include <stdlib.h>

enum timing { RECEIVE_FIRST, SEND_FIRST };
enum route { TO_PEER, TO_SELF, TO_ALL };

struct trial {
    size_t size, capacity;
    struct operation send, receive;
};

static bool is_sender(enum route route)
{
    return route == TO_SELF ? me == 1 : me == 0;
}

static bool is_receiver(enum route route)
{
    return route == TO_ALL || me == 1;
}

static void post_sends(struct trial *trials, size_t count, enum route route, frond_tag tag)
{
    for (size_t i = 0; i < count && is_sender(route); i++)
        trials[i].send = route == TO_ALL
                             ? start_mcast(everyone(), (size_t)ranks, tag + i, trials[i].size, NULL)
                             : start_send(1, tag + i, trials[i].size);
}

static void run_trials(struct trial *trials, size_t count, enum route route, enum timing timing)
{
    static frond_tag tag;
    int source = route == TO_SELF;
    if (timing == SEND_FIRST) {
        post_sends(trials, count, route, tag);
        CHECK_OK(frond_barrier(world));
    }
    for (size_t i = 0; i < count && is_receiver(route); i++)
        trials[i].receive = start_recv(source, tag + i, trials[i].capacity);
    if (timing == RECEIVE_FIRST) {
        CHECK_OK(frond_barrier(world));
        post_sends(trials, count, route, tag);
    }
    for (size_t i = 0; i < count; i++, tag++) {
        check_context("%zu bytes into %zu, route %d, timing %d", trials[i].size, trials[i].capacity,
                      route, timing);
        if (is_sender(route))
            finish_send(trials[i].send);
        if (is_receiver(route))
            finish_recv(trials[i].receive, source, tag, trials[i].size);
    }
}

static void run_every_way(struct trial *trials, size_t count)
{
    for (enum route route = TO_PEER; route <= TO_ALL; route++) {
        run_trials(trials, count, route, RECEIVE_FIRST);
        run_trials(trials, count, route, SEND_FIRST);
    }
}

static void run_around(size_t size)
{
    struct trial trials[] = {{size - 1, size - 1}, {size, size}, {size + 1, size + 1}};
    run_every_way(trials, LENGTH(trials));
}

/* Whatever a header takes from a slot, the inline limits lie in this range. */
JOB_TEST(every_small_size_arrives_intact, .ranks = 2, .everywhere = true)
{
    size_t count = 4 * KIB + 200;
    struct trial *trials = checked_calloc(count, sizeof *trials);
    for (size_t size = 0; size < count; size++)
        trials[size] = (struct trial){size, size};
    run_every_way(trials, count);
    free(trials);
}

JOB_TEST(sizes_around_each_power_of_two_arrive_intact, .ranks = 3, .everywhere = true)
{
    for (size_t size = 8 * KIB; size <= 8 * MIB; size *= 2)
        run_around(size);
}

JOB_TEST(sizes_around_the_limits_that_settings_give_arrive_intact, .ranks = 3,
         .settings = "eager_limit=30001 mcast_eager_limit=70001 unmatched_budget=3000000",
         .hosts = ALSO_ACROSS)
{
    static const size_t limits[] = {30001, 70001, 3000000 / 3, 3000000 / 2, 3000000};
    for (size_t i = 0; i < LENGTH(limits); i++)
        run_around(limits[i]);
}

JOB_TEST(a_short_buffer_gets_a_prefix_and_the_true_size, .ranks = 3, .everywhere = true)
{
    for (size_t path = 1; path < PATHS; path++) {
        size_t size = path_sizes[path];
        struct trial trials[] = {{size, 0}, {size, 1}, {size, size / 2 + 1}, {size, size - 1}};
        run_every_way(trials, LENGTH(trials));
    }
}

JOB_TEST(a_long_buffer_is_untouched_past_the_message, .ranks = 2, .everywhere = true)
{
    struct trial trials[PATHS];
    for (size_t path = 0; path < PATHS; path++)
        trials[path] = (struct trial){path_sizes[path], path_sizes[path] + 70 * KIB};
    run_every_way(trials, PATHS);
}

JOB_TEST(buffers_may_have_any_alignment, .ranks = 2, .everywhere = true)
{
    /* Consecutive tags give every pair of the 16 send and 13 receive alignments. */
    struct trial trials[16 * 13];
    for (size_t size = 5; size < 64 * KIB; size *= 9) {
        for (size_t i = 0; i < LENGTH(trials); i++)
            trials[i] = (struct trial){size, size};
        run_every_way(trials, LENGTH(trials));
    }
}

JOB_TEST(one_short_buffer_does_not_cut_a_multicast_for_the_others, .ranks = 4, .everywhere = true,
         .hosts = ALSO_ACROSS)
{
    for (size_t path = 1; path < PATHS; path++) {
        size_t size = path_sizes[path];
        struct trial trial = {size, size * (size_t)me / 3};
        run_trials(&trial, 1, TO_ALL, RECEIVE_FIRST);
        run_trials(&trial, 1, TO_ALL, SEND_FIRST);
    }
}

JOB_TEST(an_empty_message_needs_no_buffer, .ranks = 2, .everywhere = true)
{
    if (me == 0) {
        CHECK_OK(frond_send(world, 1, 5, NULL, 0));
        CHECK_OK(frond_mcast(world, (int[]){1}, 1, 5, NULL, 0, NULL));
        send_message(1, 5, MEDIUM);
        return;
    }
    frond_status status = {.size = 1};
    CHECK_OK(frond_recv(world, 0, 5, NULL, 0, &status));
    CHECK_EQUAL(status.size, 0);
    CHECK_OK(frond_recv(world, 0, 5, NULL, 0, NULL));
    CHECK_CODE(frond_recv(world, 0, 5, NULL, 0, &status), FROND_ERR_TRUNCATED);
    CHECK_EQUAL(status.size, MEDIUM);
}
