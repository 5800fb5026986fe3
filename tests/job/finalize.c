/* frond_finalize is collective, and it ends. */
#include "job/harness/traffic.h"
#include "support/child.h"
#include "support/usage.h"

#include <unistd.h>

JOB_TEST(finalize_returns_only_once_every_rank_has_called_it, .ranks = 4, .hosts = ALSO_ACROSS)
{
    sleep_ms(me * 10);
    flag_raise(0);
    leave();
    CHECK_EQUAL(flag_count(0), ranks);
}

JOB_TEST(finalize_cancels_pending_receives_and_runs_their_notifiers, .ranks = 1)
{
    struct tally tally = {0};
    struct operation named = start_recv(0, 1, TINY);
    struct operation wildcard = start_recv(FROND_ANY_SOURCE, FROND_ANY_TAG, TINY);
    CHECK_OK(frond_irecv(world, 0, 1, NULL, 0, &(frond_recv_opts){tally_notifier, &tally}, NULL));
    leave();
    CHECK_EQUAL(tally.calls, 1);
    CHECK_CODE(tally.status.error, FROND_ERR_CANCELLED);
    CHECK_CODE(finish(named, NULL), FROND_ERR_CANCELLED);
    int done = 0;
    CHECK_CODE(frond_test(&wildcard.request, &done, NULL), FROND_ERR_CANCELLED);
    CHECK(done && !wildcard.request);
    buffer_free(wildcard.buffer, 0);
}

static _Atomic pid_t blocked_threads[3];

/* Nothing else that these threads do sleeps, so one that does is inside its call. */
static void await_blocked_threads(void)
{
    for (size_t i = 0; i < LENGTH(blocked_threads); i++)
        while (!blocked_threads[i] || process_state(blocked_threads[i]) != 'S')
            sleep_ms(1);
}

static void block_or_finalize(int thread)
{
    if (thread == LENGTH(blocked_threads)) {
        for (int look = 0; look < 5; look++, sleep_ms(2))
            await_blocked_threads();
        flag_raise(0);
        leave();
        return;
    }
    frond_request *request = NULL;
    CHECK_OK(frond_irecv(world, 1, 1, NULL, 0, NULL, &request));
    blocked_threads[thread] = gettid();
    if (thread)
        CHECK_CODE(frond_recv(world, thread == 1 ? 1 : FROND_ANY_SOURCE, 1, NULL, 0, NULL),
                   FROND_ERR_CANCELLED);
    CHECK_CODE(frond_wait(&request, NULL), FROND_ERR_CANCELLED);
    flag_raise(0);
}

JOB_TEST(finalize_cancels_the_receives_that_other_threads_are_blocked_in, .ranks = 2)
{
    if (me == 0)
        run_threads(LENGTH(blocked_threads) + 1, block_or_finalize);
    else
        flag_await(0, LENGTH(blocked_threads) + 1);
}

JOB_TEST(sends_run_on_through_finalize_until_they_are_received, .ranks = 3, .everywhere = true,
         .hosts = ALSO_ACROSS)
{
    if (me != 0) {
        /* This fails once rank 0 is finalizing. */
        CHECK_CODE(frond_recv(world, 0, 99, NULL, 0, NULL), FROND_ERR_PEER);
        CHECK_DETAIL("rank 0");
        for (size_t path = PATHS; path-- > 0;)
            recv_message(0, path, path_sizes[path]);
        return;
    }
    struct operation sends[PATHS];
    for (size_t path = 0; path < PATHS; path++)
        sends[path] = start_mcast((int[]){1, 2}, 2, path, path_sizes[path], NULL);
    leave();
    for (size_t path = 0; path < PATHS; path++)
        finish_send(sends[path]);
}

JOB_TEST(a_receive_that_has_matched_completes_through_finalize, .ranks = 2, .everywhere = true)
{
    struct operation operation = me ? start_recv(0, 1, 4 * VAST) : start_send(1, 1, 4 * VAST);
    if (me == 0) {
        send_message(1, 2, 0);
        finish_send(operation);
        return;
    }
    recv_message(0, 2, 0);
    leave();
    finish_recv(operation, 0, 1, 4 * VAST);
}

JOB_TEST(finalize_fails_sends_that_can_never_match, .ranks = 3, .everywhere = true,
         .hosts = ALSO_ACROSS)
{
    struct tally tally = {0};
    struct buffer buffer = message_new(1, 5 * VAST);
    int results[] = {-1, -1, -1};
    struct operation send = start_send(next_rank(), 1, VAST);
    CHECK_OK(frond_imcast(world, everyone(), 3, 1, buffer.data, buffer.size,
                          &(frond_mcast_opts){tally_notifier, &tally, .results = results}, NULL));
    leave();
    CHECK_EQUAL(tally.calls, 1);
    CHECK_CODE(tally.status.error, FROND_ERR_PEER);
    for (size_t i = 0; i < LENGTH(results); i++)
        CHECK_CODE(results[i], FROND_ERR_PEER);
    CHECK_CODE(finish(send, NULL), FROND_ERR_PEER);
    buffer_free(buffer, buffer.size);
}

JOB_TEST(finalize_ends_with_a_flood_unreceived, .ranks = 3, .everywhere = true)
{
    enum { COUNT = 2000 };
    static char data[MEDIUM];
    struct tally tally = {0};
    for (size_t i = 0; i < COUNT; i++)
        CHECK_OK(frond_imcast(world, everyone(), 3, i, data, path_sizes[i % 5],
                              &(frond_mcast_opts){tally_notifier, &tally}, NULL));
    leave();
    CHECK_EQUAL(tally.calls, COUNT);
}

JOB_TEST(calls_that_need_a_finalized_rank_fail_though_it_is_not_dead, .ranks = 3,
         .everywhere = true, .hosts = ALSO_ACROSS)
{
    if (me == 2)
        return;
    int results[] = {-1, -1};
    frond_status status;
    CHECK_CODE(frond_recv(world, 2, 1, NULL, 0, &status), FROND_ERR_PEER);
    CHECK_EQUAL(status.source, 2);
    CHECK_OK(frond_check_peer(world, 2));
    CHECK_CODE(try_send(2, 1, VAST), FROND_ERR_PEER);
    struct operation send =
        start_mcast((int[]){2, 1 - me}, 2, 1, VAST, &(frond_mcast_opts){.results = results});
    recv_message(1 - me, 1, VAST);
    CHECK_CODE(finish(send, NULL), FROND_ERR_PEER);
    CHECK(results[0] == FROND_ERR_PEER && results[1] == FROND_OK);
    CHECK_CODE(frond_barrier(world), FROND_ERR_PEER);
}

JOB_TEST(a_blocking_wildcard_fails_only_when_no_rank_is_left_to_send, .ranks = 3)
{
    if (me == 1) {
        CHECK_CODE(frond_recv(world, 2, 1, NULL, 0, NULL), FROND_ERR_PEER);
        sleep_ms(20);
        send_message(0, 1, 0);
    } else if (me == 0) {
        struct operation nonblocking = start_recv(FROND_ANY_SOURCE, 2, TINY);
        CHECK_OK(frond_recv(world, FROND_ANY_SOURCE, 1, NULL, 0, NULL));
        CHECK_CODE(frond_recv(world, FROND_ANY_SOURCE, 1, NULL, 0, NULL), FROND_ERR_PEER);
        CHECK_CODE(frond_recv(world, FROND_ANY_SOURCE, 1, NULL, 0, NULL), FROND_ERR_PEER);
        check_pending(nonblocking.request);
        send_message(0, 2, TINY);
        finish_recv(nonblocking, 0, 2, TINY);
    }
}

static void send_last_words(void *arg, const frond_status *status)
{
    const struct buffer *words = arg;
    CHECK_CODE(status->error, FROND_ERR_CANCELLED);
    CHECK_OK(frond_isend(world, 1, 2, words->data, words->size, NULL, NULL));
}

JOB_TEST(a_notifier_that_runs_during_finalize_may_still_send, .ranks = 2, .everywhere = true,
         .hosts = ALSO_ACROSS)
{
    if (me == 1) {
        recv_message(0, 2, LARGE);
        return;
    }
    struct buffer words = message_new(2, LARGE);
    CHECK_OK(frond_irecv(world, 1, 1, NULL, 0, &(frond_recv_opts){send_last_words, &words}, NULL));
    leave();
    buffer_free(words, LARGE);
}

JOB_TEST(calls_after_finalize_are_refused_on_every_communicator, .ranks = 2)
{
    frond_comm *copy = NULL;
    CHECK_OK(frond_comm_dup(world, &copy));
    leave();
    check_calls_are_not_allowed(world);
    CHECK_DETAIL("finalize");
    check_calls_are_not_allowed(copy);
    CHECK_CODE(frond_comm_free(&copy), FROND_ERR_STATE);
}

JOB_TEST(a_collective_fails_though_the_finalizing_rank_still_owes_a_notifier, .ranks = 2,
         .seconds = 10)
{
    if (me == 1) {
        CHECK_CODE(frond_barrier(world), FROND_ERR_PEER);
        return;
    }
    struct tally tally = {0};
    struct operation send =
        start_mcast((int[]){1}, 1, 1, VAST, &(frond_mcast_opts){tally_notifier, &tally});
    leave();
    CHECK_CODE(finish(send, NULL), FROND_ERR_PEER);
    CHECK_EQUAL(tally.calls, 1);
}
