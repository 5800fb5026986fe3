/* When notifiers run, and what they may do. */
#include "job/harness/traffic.h"

#include <string.h>

static void post_notified_send(int dest, frond_tag tag, struct buffer buffer, frond_notifier notify,
                               void *arg, frond_request **request)
{
    frond_send_opts opts = {notify, arg};
    CHECK_OK(frond_isend(world, dest, tag, buffer.data, buffer.size, &opts, request));
    explicit_bzero(&opts, sizeof opts);
}

static void post_notified_recv(int source, frond_tag tag, struct buffer buffer,
                               frond_notifier notify, void *arg, frond_request **request)
{
    frond_recv_opts opts = {notify, arg};
    CHECK_OK(frond_irecv(world, source, tag, buffer.data, buffer.size, &opts, request));
    explicit_bzero(&opts, sizeof opts);
}

static void check_notified_once(struct operation operation, const struct tally *tally)
{
    frond_status status;
    CHECK_OK(finish(operation, &status));
    CHECK_EQUAL(tally->calls, 1);
    CHECK_OK(tally->status.error);
    CHECK_EQUAL(tally->status.source, status.source);
    CHECK_EQUAL(tally->status.tag, status.tag);
    CHECK_EQUAL(tally->status.size, status.size);
}

JOB_TEST(a_notifier_runs_once_after_the_posting_call_and_before_the_wait_returns, .ranks = 2,
         .everywhere = true)
{
    static struct tally sent[2 * PATHS];
    static struct tally received[2 * PATHS];
    for (size_t i = 0; i < LENGTH(sent); i++) {
        int peer = i < PATHS ? me : next_rank();
        struct operation send = {.buffer = message_new(i, path_sizes[i % PATHS])};
        struct operation receive = {.buffer = buffer_new(send.buffer.size, 0)};
        post_notified_send(peer, i, send.buffer, tally_notifier, &sent[i], &send.request);
        meet();
        post_notified_recv(peer, i, receive.buffer, tally_notifier, &received[i], &receive.request);
        CHECK_EQUAL(sent[i].calls + received[i].calls, 0);
        check_notified_once(receive, &received[i]);
        check_notified_once(send, &sent[i]);
        CHECK_OK(frond_barrier(world));
    }
    leave();
    for (size_t i = 0; i < LENGTH(sent); i++)
        CHECK_EQUAL(sent[i].calls + received[i].calls, 2);
}

JOB_TEST(a_multicast_notifies_once_for_its_whole_list, .ranks = 3, .everywhere = true,
         .hosts = ALSO_ACROSS)
{
    for (size_t i = 0; i < PATHS * (size_t)4; i++) {
        size_t count = i / PATHS;
        size_t size = path_sizes[i % PATHS];
        struct operation receive = {0};
        if ((size_t)me < count)
            receive = start_recv(0, i, size);
        if (me == 0) {
            struct tally tally = {0};
            struct operation send = start_mcast(everyone(), count, i, size,
                                                &(frond_mcast_opts){tally_notifier, &tally});
            CHECK_EQUAL(tally.calls, 0);
            check_notified_once(send, &tally);
        }
        if ((size_t)me < count)
            finish_recv(receive, 0, i, size);
    }
}

enum { HOPS = 2000 };

static _Atomic int hops;
static int depth;

/* Each hop posts operations that complete at once, and then invites the library to nest. */
static void hop(void *arg, const frond_status *status)
{
    CHECK_OK(status->error);
    CHECK_EQUAL(++depth, 1);
    if (++hops < HOPS) {
        frond_request *send = NULL;
        post_notified_recv(me, 1, (struct buffer){0}, hop, arg, NULL);
        CHECK_OK(frond_imcast(world, &me, 1, 1, NULL, 0, NULL, NULL));
        CHECK_OK(frond_imcast(world, NULL, 0, 1, NULL, 0, NULL, &send));
        for (int done = 0; !done;)
            CHECK_OK(frond_test(&send, &done, NULL));
        CHECK_OK(frond_progress(world));
    }
    depth--;
}

JOB_TEST(a_notifier_may_post_and_test_and_is_never_nested, .ranks = 1, .everywhere = true)
{
    post_notified_recv(me, 1, (struct buffer){0}, hop, NULL, NULL);
    send_message(me, 1, 0);
    progress_until(&hops, HOPS);
    leave();
    CHECK_EQUAL(hops, HOPS);
}

static void try_to_block(void *arg, const frond_status *status)
{
    frond_request **pending = arg;
    size_t index = 0;
    CHECK_OK(status->error);
    check_blocking_calls_are_not_allowed(world);
    CHECK_DETAIL("notifier");
    CHECK_CODE(frond_wait(pending, NULL), FROND_ERR_STATE);
    CHECK_CODE(frond_waitany(1, pending, &index, NULL), FROND_ERR_STATE);
    CHECK_CODE(frond_waitall(1, pending, NULL), FROND_ERR_STATE);
    flag_raise(0);
}

JOB_TEST(a_blocking_call_in_a_notifier_is_refused_without_effect, .ranks = 1)
{
    struct operation pending = start_recv(0, 3, TINY);
    post_notified_recv(0, 1, (struct buffer){0}, try_to_block, &pending.request, NULL);
    send_message(0, 1, 0);
    progress_until_flag(0, 1);
    send_message(0, 3, TINY);
    finish_recv(pending, 0, 3, TINY);
}

static void check_rank_0_left(void *arg, const frond_status *status)
{
    CHECK_CODE(status->error, FROND_ERR_PEER);
    CHECK_EQUAL(status->source, 0);
    CHECK_DETAIL("rank 0");
    tally_notifier(arg, status);
}

JOB_TEST(a_notifier_can_read_the_detail_of_its_error, .ranks = 2)
{
    struct tally tally = {0};
    if (me == 1) {
        post_notified_recv(0, 1, (struct buffer){0}, check_rank_0_left, &tally, NULL);
        progress_until(&tally.calls, 1);
    }
}

static void reply_with_tag_2(void *arg, const frond_status *status)
{
    CHECK_OK(frond_isend(world, status->source, 2, NULL, 0, NULL, NULL));
    tally_notifier(arg, status);
}

JOB_TEST(a_blocked_receive_runs_the_notifiers_of_other_operations, .ranks = 2, .everywhere = true)
{
    struct tally tally = {0};
    if (me == 0) {
        send_message(1, 1, 0);
        recv_message(1, 2, 0);
        send_message(1, 3, 0);
        return;
    }
    post_notified_recv(0, 1, (struct buffer){0}, reply_with_tag_2, &tally, NULL);
    recv_message(0, 3, 0);
    CHECK_EQUAL(tally.calls, 1);
}
