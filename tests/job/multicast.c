/* A multicast is a loop of sends. model.c checks the same on random programs. */
#include "job/harness/traffic.h"
#include "support/usage.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* Checks that no message from rank 0 is left, by sending one more. */
static void check_nothing_else_arrived(void)
{
    struct operation last = start_recv(0, FROND_ANY_TAG, 0);
    for (int dest = 0; dest < ranks && me == 0; dest++)
        send_message(dest, 777, 0);
    finish_recv(last, 0, 777, 0);
}

JOB_TEST(a_multicast_reaches_exactly_the_listed_ranks, .ranks = 5, .everywhere = true)
{
    for (unsigned set = 0; set < 1U << ranks; set++) {
        size_t size = path_sizes[set % (PATHS - 1)];
        int dests[5];
        size_t count = 0;
        for (int dest = ranks - 1; dest >= 0; dest--)
            if (set >> dest & 1)
                dests[count++] = dest;
        struct operation send = start_mcast(dests, me == 0 ? count : 0, set, size, NULL);
        if (set >> me & 1)
            finish_recv(start_recv(FROND_ANY_SOURCE, FROND_ANY_TAG, size), 0, set, size);
        finish_send(send);
    }
    check_nothing_else_arrived();
}

JOB_TEST(an_empty_list_completes_and_sends_nothing, .ranks = 2)
{
    CHECK_OK(frond_mcast(world, NULL, 0, 1, "data", 4, NULL));
    finish_send(start_mcast(NULL, 0, 1, VAST, NULL));
    check_nothing_else_arrived();
}

JOB_TEST(a_repeated_rank_gets_one_message_for_each_entry_in_list_order, .ranks = 3,
         .everywhere = true, .hosts = ALSO_ACROSS)
{
    static const int dests[] = {1, 0, 2, 1, 0, 1};
    static const frond_tag tags[] = {15, 14, 13, 12, 11, FROND_TAG_MAX};
    static const int priorities[] = {-2, -1, 0, 1, 2, 3};
    for (size_t path = 0; path < PATHS; path++) {
        size_t size = path_sizes[path];
        int results[] = {-1, -1, -1, -1, -1, -1};
        frond_mcast_opts opts = {.tags = tags, .priorities = priorities, .results = results};
        struct operation send = start_mcast(dests, me == 0 ? LENGTH(dests) : 0, 0, size, &opts);
        for (size_t i = 0; i < LENGTH(dests); i++)
            if (dests[i] == me)
                finish_seeded_recv(start_recv(0, FROND_ANY_TAG, size), 0, tags[i], size,
                                   message_seed(0, 0, size));
        finish_send(send);
        for (size_t i = 0; i < LENGTH(dests) && me == 0; i++)
            CHECK_OK(results[i]);
    }
    check_nothing_else_arrived();
}

JOB_TEST(a_list_may_be_far_longer_than_the_job, .ranks = 3, .everywhere = true)
{
    enum { COUNT = 3 * 700 };
    static int dests[COUNT];
    for (int i = 0; i < COUNT; i++)
        dests[i] = i % ranks;
    for (size_t size = 1; size < 20 * KIB; size *= 130) {
        struct operation send = start_mcast(dests, me == 0 ? COUNT : 0, 1, size, NULL);
        for (int i = 0; i < COUNT / ranks; i++)
            recv_message(0, 1, size);
        finish_send(send);
    }
    check_nothing_else_arrived();
}

JOB_TEST(lists_and_options_are_copied_at_the_call, .ranks = 3, .everywhere = true)
{
    /* Enough that the later ones wait for room, while the receivers stay away. */
    enum { COUNT = 400 };
    static struct operation sends[COUNT];
    for (size_t i = 0; i < COUNT && me == 0; i++) {
        struct {
            int dests[2], priorities[2];
            frond_tag tags[2];
            frond_mcast_opts opts;
        } call = {{1, 2}, {3, 4}, {i, i}, {.priorities = call.priorities, .tags = call.tags}};
        sends[i] = start_mcast(call.dests, 2, i, i < PATHS ? path_sizes[i] : SMALL, &call.opts);
        explicit_bzero(&call, sizeof call);
    }
    meet();
    for (size_t i = 0; i < COUNT; i++) {
        if (me == 0)
            finish_send(sends[i]);
        else
            recv_message(0, i, i < PATHS ? path_sizes[i] : SMALL);
    }
}

JOB_TEST(the_payload_may_be_reused_once_a_blocking_multicast_returns, .ranks = 3,
         .everywhere = true)
{
    for (size_t i = 0; i < PATHS * (size_t)2; i++) {
        size_t size = path_sizes[i % PATHS];
        if (me == 0) {
            struct buffer buffer = message_new(i, size);
            CHECK_OK(frond_mcast(world, (int[]){2, 1}, 2, i, buffer.data, size, NULL));
            buffer_free(buffer, size);
        } else {
            recv_message(0, i, size);
        }
    }
}

JOB_TEST(crossing_multicasts_from_every_rank_all_arrive, .ranks = 5, .everywhere = true)
{
    exchange_with_everyone();
}

JOB_TEST(receivers_may_take_a_multicast_one_after_another, .ranks = 4, .everywhere = true)
{
    for (size_t path = 0; path < PATHS; path++) {
        if (me == 0) {
            finish_send(start_mcast((int[]){1, 2, 3}, 3, path, path_sizes[path], NULL));
            continue;
        }
        if (me < 3)
            recv_message(me + 1, 99, 0);
        recv_message(0, path, path_sizes[path]);
        if (me > 1)
            send_message(me - 1, 99, 0);
    }
}

enum { SERVED };

/* Rank 1 is first in every list, and receives nothing until ranks 2 and 3 have everything. That is
 * more than its ring and the root's budget hold. */
static void serve_others_before_rank_1(void (*hold_back)(void), void (*resume)(void))
{
    enum { COUNT = 600 };
    static struct operation sends[COUNT];
    if (me == 1)
        hold_back();
    for (size_t i = 0; i < COUNT; i++) {
        size_t size = i < PATHS ? path_sizes[i] : path_sizes[2 + i % 3];
        if (me == 0)
            sends[i] = start_mcast((int[]){1, 2, 3}, 3, i, size, NULL);
        else
            recv_message(0, i, size);
    }
    if (me > 1)
        flag_raise(SERVED);
    if (me == 2 && resume)
        resume();
    for (size_t i = 0; i < COUNT && me == 0; i++)
        finish_send(sends[i]);
}

static void progress_without_receiving(void)
{
    progress_until_flag(SERVED, 2);
}

JOB_TEST(a_lazy_receiver_does_not_hold_up_the_others, .ranks = 4, .everywhere = true,
         .hosts = ALSO_ACROSS)
{
    serve_others_before_rank_1(progress_without_receiving, NULL);
}

static void stop(void)
{
    raise(SIGSTOP);
    CHECK_EQUAL(flag_count(SERVED), 2);
}

static void continue_rank_1(void)
{
    flag_await(SERVED, 2);
    while (process_state(pid_of(1)) != 'T')
        sleep_ms(1);
    CHECK_EQUAL(kill(pid_of(1), SIGCONT), 0);
}

JOB_TEST(a_stopped_receiver_does_not_hold_up_the_others, .ranks = 4, .everywhere = true,
         .hosts = ONE_HOST)
{
    serve_others_before_rank_1(stop, continue_rank_1);
}

JOB_TEST(a_receiver_that_matches_and_then_computes_does_not_hold_up_the_others, .ranks = 4,
         .everywhere = true)
{
    enum { OFFERED = 1, MATCHED };
    size_t size = 5 * VAST;
    if (me == 0) {
        struct operation send = start_mcast((int[]){1, 2, 3}, 3, 1, size, NULL);
        flag_raise(OFFERED);
        flag_await(MATCHED, 3);
        finish_send(send);
        return;
    }
    struct operation receive = start_recv(0, 1, size);
    flag_await(OFFERED, 1);
    CHECK_OK(frond_progress(world));
    flag_raise(MATCHED);
    if (me == 1)
        flag_await(SERVED, 2);
    finish_recv(receive, 0, 1, size);
    flag_raise(SERVED);
}

JOB_TEST(a_multicast_is_written_once_however_many_read_it, .ranks = 9, .obstacle = if_sanitized,
         .hosts = ONE_HOST)
{
    size_t size = 2 * MIB;
    if (me != 0) {
        meet();
        recv_message(0, 1, size);
        return;
    }
    struct buffer buffer = message_new(1, size);
    int64_t before = resident_bytes();
    /* This returns while every receiver is away, so the library now holds all that they need. */
    CHECK_OK(frond_mcast(world, everyone() + 1, 8, 1, buffer.data, size, NULL));
    CHECK_BELOW(resident_bytes() - before, 2 * size);
    buffer_free(buffer, size);
    meet();
}
