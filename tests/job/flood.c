/* A flood slows the sender; it does not grow the receiver. */
#include "job/harness/traffic.h"
#include "support/usage.h"

#include <stdlib.h>

/* Room for rings, fragments and the pages of code that traffic touches. */
#define SLACK (3 * MIB)

enum { SENDS_DONE };

/* Takes in whatever comes, until the senders have got nowhere for a while. Stopping too early
 * would only make the flood smaller. */
static void absorb_until_senders_stall(void)
{
    for (int seen = -1; seen != flag_count(SENDS_DONE);) {
        seen = flag_count(SENDS_DONE);
        for (int64_t until = wall_ms() + 150; wall_ms() < until;)
            CHECK_OK(frond_progress(world));
    }
}

static void flood_with_blocking_sends(size_t count, size_t size, size_t budget)
{
    struct buffer buffer = buffer_new(size, 0);
    int64_t before = resident_bytes();
    meet();
    for (size_t i = 0; i < count && me != 0; i++) {
        payload_fill(buffer.data, size, i);
        CHECK_OK(frond_send(world, 0, i, buffer.data, size));
        flag_raise(SENDS_DONE);
    }
    if (me == 0) {
        absorb_until_senders_stall();
        CHECK_BELOW(flag_count(SENDS_DONE), count);
        CHECK_BELOW(resident_bytes() - before, budget + SLACK);
    }
    for (size_t i = 0; i < count && me == 0; i++) {
        for (int source = 1; source < ranks; source++) {
            CHECK_OK(frond_recv(world, source, i, buffer.data, size, NULL));
            payload_check(buffer.data, size, i);
        }
    }
    buffer_free(buffer, size);
}

JOB_TEST(a_million_small_sends_stay_within_the_receivers_budget, .ranks = 2, .seconds = 120,
         .obstacle = if_sanitized)
{
    flood_with_blocking_sends(1000000, TINY, 32 * MIB);
}

JOB_TEST(the_budget_counts_envelopes_and_covers_all_senders_together, .ranks = 5,
         .settings = "unmatched_budget=4MiB", .obstacle = if_sanitized)
{
    flood_with_blocking_sends(60000, 0, 4 * MIB);
}

JOB_TEST(the_budget_covers_payloads_that_the_receiver_copies, .ranks = 3,
         .settings = "unmatched_budget=4MiB", .obstacle = if_sanitized, .hosts = ALSO_ACROSS)
{
    flood_with_blocking_sends(30000, SMALL, 4 * MIB);
}

JOB_TEST(the_budget_covers_payloads_that_the_sender_shares, .ranks = 2,
         .settings = "unmatched_budget=4MiB", .obstacle = if_sanitized)
{
    flood_with_blocking_sends(500, MEDIUM, 4 * MIB);
}

JOB_TEST(past_the_budget_the_receiver_holds_about_64_bytes_for_a_message, .ranks = 2,
         .settings = "unmatched_budget=0", .says = "200000 detached sends were not delivered",
         .obstacle = if_sanitized)
{
    enum { COUNT = 200000 };
    static char data[SMALL];
    int64_t before = resident_bytes();
    for (size_t i = 0; i < COUNT && me == 0; i++)
        CHECK_OK(frond_isend(world, 1, i, data, sizeof data, NULL, NULL));
    if (me == 0) {
        send_message(1, COUNT, 0);
        return;
    }
    recv_message(0, COUNT, 0);
    CHECK_BELOW(resident_bytes() - before, COUNT * (size_t)96 + SLACK);
}

JOB_TEST(past_the_budget_a_send_stays_incomplete_until_it_is_matched, .ranks = 2,
         .settings = "unmatched_budget=0")
{
    for (size_t path = 0; path < PATHS; path++) {
        struct operation send = start_send(next_rank(), path, path_sizes[path]);
        struct operation mcast = start_mcast(&me, 1, path, path_sizes[path], NULL);
        CHECK_OK(frond_barrier(world));
        check_pending(send.request);
        check_pending(mcast.request);
        CHECK_OK(frond_barrier(world));
        recv_message(previous_rank(), path, path_sizes[path]);
        recv_message(me, path, path_sizes[path]);
        finish_send(send);
        finish_send(mcast);
    }
}

JOB_TEST(unmatched_messages_never_block_a_wanted_one, .ranks = 2, .everywhere = true,
         .hosts = ALSO_ACROSS)
{
    /* More than the default budget. */
    enum { COUNT = 1500, UNWANTED = 100 };
    static struct operation sends[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        sends[i] = start_mcast(everyone(), 2, UNWANTED + i, path_sizes[1 + i % 4], NULL);
    exchange_with_everyone();
    CHECK_OK(frond_barrier(world));
    for (size_t i = COUNT; i-- > 0;)
        for (int source = 0; source < 2; source++)
            recv_message(source, UNWANTED + i, path_sizes[1 + i % 4]);
    for (size_t i = 0; i < COUNT; i++)
        finish_send(sends[i]);
}

JOB_TEST(the_budget_comes_back_as_messages_are_received, .ranks = 2,
         .settings = "unmatched_budget=1MiB")
{
    /* Both ranks send first, which ends only while neither send waits for its receive. */
    for (size_t i = 0; i < 5000; i++) {
        size_t size = path_sizes[i % 50 ? 2 + i % 2 : 4];
        send_message(next_rank(), i, size);
        send_message(me, i, size);
        recv_message(next_rank(), i, size);
        recv_message(me, i, size);
    }
}

static void run_detached_rounds(int rounds)
{
    static char out[10 * KIB];
    static char in[2][sizeof out];
    for (int round = 0; round < rounds; round++) {
        size_t size = path_sizes[round % 4];
        CHECK_OK(frond_irecv(world, me, (frond_tag)round, in[0], size, NULL, NULL));
        CHECK_OK(frond_imcast(world, &me, 1, (frond_tag)round, out, size, NULL, NULL));
        CHECK_OK(frond_isend(world, me, (frond_tag)round, out, size, NULL, NULL));
        CHECK_OK(frond_recv(world, me, (frond_tag)round, in[1], size, NULL));
    }
}

JOB_TEST(detached_operations_clean_up_after_themselves, .ranks = 1, .obstacle = if_sanitized)
{
    run_detached_rounds(1000);
    int64_t before = resident_bytes();
    run_detached_rounds(200000);
    CHECK_BELOW(resident_bytes() - before, MIB);
}

JOB_TEST(a_blocking_send_to_self_may_use_the_whole_share, .ranks = 1)
{
    send_message(0, 1, 7 * MIB);
    recv_message(0, 1, 7 * MIB);
    send_message(0, 2, 26 * MIB);
    recv_message(0, 2, 26 * MIB);
}

JOB_TEST(floods_of_different_sizes_share_one_budget, .ranks = 2, .obstacle = if_sanitized)
{
    static char data[1024];
    int64_t before = resident_bytes();
    for (size_t room = 16; room <= 1024; room *= 2) {
        size_t count = 11 * MIB / (64 + room); /* within the share, so that no send waits */
        for (size_t i = 0; me == 0 && i < count; i++)
            CHECK_OK(frond_send(world, 1, 1, data, room - 1));
        CHECK_OK(frond_barrier(world));
        for (size_t i = 0; me == 1 && i < count; i++)
            CHECK_OK(frond_recv(world, 0, 1, data, room, NULL));
        CHECK_OK(frond_barrier(world));
    }
    CHECK_BELOW(resident_bytes() - before, 32 * MIB);
}
