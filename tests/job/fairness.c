/* No message is held up by others that have nothing to do with it. */
#include "job/harness/traffic.h"

#include <stdlib.h>

enum { STEP, OVER };

JOB_TEST(a_full_link_does_not_stop_streams_of_lower_priority, .ranks = 3)
{
    enum { FILL = 2040 }; /* with the offer, nearly a default ring */
    if (me == 0) {
        struct operation urgent =
            start_mcast((int[]){1}, 1, 1, LARGE, &(frond_mcast_opts){.priority = 1});
        send_message(1, 2, TINY);
        flag_await(STEP, 1);
        for (int i = 1; i < FILL; i++)
            send_message(1, 2, TINY);
        send_message(2, 3, LARGE);
        flag_raise(OVER);
        finish_send(urgent);
    } else if (me == 1) {
        recv_message(0, 2, TINY);
        struct operation urgent = start_recv(0, 1, LARGE);
        flag_raise(STEP);
        flag_await(OVER, 1); /* computing */
        finish_recv(urgent, 0, 1, LARGE);
    } else {
        recv_message(0, 3, LARGE);
    }
}

static void send_another(void *arg, const frond_status *status)
{
    (void)status;
    if (!flag_count(OVER))
        CHECK_OK(frond_isend(world, 1, 2, "12345678", 8, &(frond_send_opts){send_another}, NULL));
    (void)arg;
}

JOB_TEST(small_messages_do_not_starve_a_matched_stream, .ranks = 2, .seconds = 20)
{
    static char large[LARGE];
    if (me == 0) {
        for (int i = 0; i < 10000; i++)
            send_another(NULL, NULL);
        CHECK_OK(frond_mcast(world, (int[]){1}, 1, 1, large, LARGE,
                             &(frond_mcast_opts){.priority = 100}));
        return;
    }
    struct tally tally = {0};
    CHECK_OK(
        frond_irecv(world, 0, 1, large, LARGE, &(frond_recv_opts){tally_notifier, &tally}, NULL));
    long taken = 0;
    for (char small[8]; !tally.calls && taken < 1000000; taken++) {
        CHECK_OK(frond_recv(world, 0, 2, small, 8, NULL));
        for (volatile int work = 0; work < 2000; work++) {
        }
    }
    flag_raise(OVER);
    CHECK_BELOW(taken, 1000000);
}

static const char *if_streams_are_slow(void)
{
    return SANITIZED ? "a sanitizer slows the stream to the pace of the rank that polls seldom"
                     : NULL;
}

JOB_TEST(a_destination_that_polls_seldom_does_not_set_the_pace, .ranks = 3, .seconds = 60,
         .hosts = ONE_HOST, .obstacle = if_streams_are_slow)
{
    const size_t size = 256 * MIB;
    char *data = checked_calloc(size, 1);
    if (me == 0) {
        data[size - 8 * MIB] = 1;
        CHECK_OK(frond_mcast(world, (int[]){1, 2}, 2, 1, data, size, NULL));
    } else if (me == 1) {
        CHECK_OK(frond_recv(world, 0, 1, data, size, NULL));
        flag_raise(OVER);
    } else {
        frond_request *request;
        CHECK_OK(frond_irecv(world, 0, 1, data, size, NULL, &request));
        for (; !flag_count(OVER); sleep_ms(15))
            CHECK_OK(frond_progress(world));
        CHECK_EQUAL(data[size - 8 * MIB], 0);
        CHECK_OK(frond_wait(&request, NULL));
        CHECK_EQUAL(data[size - 8 * MIB], 1);
    }
    free(data);
}

JOB_TEST(priority_holds_while_the_sender_computes, .ranks = 2)
{
    if (me == 0) {
        struct operation bulk = start_send(1, 1, 64 * MIB);
        struct operation urgent =
            start_mcast((int[]){1}, 1, 2, LARGE, &(frond_mcast_opts){.priority = 9});
        send_message(1, 3, TINY);
        flag_await(OVER, 1);
        finish_send(bulk);
        finish_send(urgent);
        return;
    }
    recv_message(0, 3, TINY);
    frond_request *requests[2];
    char *data = checked_calloc(64 * MIB + LARGE, 1);
    CHECK_OK(frond_irecv(world, 0, 1, data, 64 * MIB, NULL, &requests[1]));
    CHECK_OK(frond_irecv(world, 0, 2, data + 64 * MIB, LARGE, NULL, &requests[0]));
    size_t first;
    CHECK_OK(frond_waitany(2, requests, &first, NULL));
    flag_raise(OVER);
    CHECK_OK(frond_waitall(2, requests, NULL));
    CHECK_EQUAL(first, 0);
    free(data);
}

JOB_TEST(any_source_starves_no_sender_of_any_tag, .ranks = 3)
{
    for (int i = 0; me && i < 200; i++)
        CHECK_OK(frond_send(world, 0, i % 2 ? 31 : 0, NULL, 0));
    CHECK_OK(frond_barrier(world));
    int from[3] = {0};
    for (int i = 0; me == 0 && i < 100; i++) {
        frond_status status;
        CHECK_OK(frond_recv(world, FROND_ANY_SOURCE, 0, NULL, 0, &status));
        from[status.source]++;
        CHECK_OK(frond_recv(world, FROND_ANY_SOURCE, 31, NULL, 0, NULL));
    }
    CHECK(me != 0 || (from[1] >= 25 && from[2] >= 25));
}

JOB_TEST(budget_that_is_free_is_found_behind_blocks_that_are_held, .ranks = 2, .hosts = ONE_HOST)
{
    for (int i = 0; i < 2000; i++) /* 12 MiB of the 32 */
        send_message(!me, 1, 5000);
    for (int i = 0; i < 300; i++) {
        check_context("exchange %d", i);
        send_message(!me, 2, 200 * KIB);
        recv_message(!me, 2, 200 * KIB);
    }
}
