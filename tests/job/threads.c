/* Every call is thread-safe. */
#include "job/harness/traffic.h"
#include "support/child.h"

#include <stdatomic.h>
#include <stdio.h>

enum { THREADS = 6, ROUNDS = 60 };

static size_t size_in_round(size_t round)
{
    return round % 30 == 29 ? LARGE : path_sizes[round % 5];
}

static void exchange_on_own_tags(int thread)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        frond_tag tag = round * THREADS + (size_t)thread;
        size_t size = size_in_round(round + (size_t)thread);
        struct operation send = start_send(next_rank(), tag, size);
        struct operation mcast = start_mcast(everyone(), (size_t)ranks, tag, size, NULL);
        struct operation receive = start_recv(previous_rank(), tag, size);
        for (int source = 0; source < ranks; source++)
            recv_message(source, tag, size);
        finish_recv(receive, previous_rank(), tag, size);
        finish_send(send);
        finish_send(mcast);
    }
}

JOB_TEST(threads_send_multicast_and_receive_at_once, .ranks = 3, .everywhere = true,
         .hosts = ALSO_ACROSS)
{
    run_threads(THREADS, exchange_on_own_tags);
}

static atomic_int times_seen[2][THREADS / 2 * ROUNDS];

static void send_or_take_any(int thread)
{
    struct buffer buffer = buffer_new(LARGE, 0);
    for (size_t round = 0; round < ROUNDS; round++) {
        if (thread < THREADS / 2) {
            frond_tag tag = (size_t)thread * ROUNDS + round;
            send_message((int)round % 2, tag, size_in_round(tag));
            continue;
        }
        frond_status status;
        CHECK_OK(frond_recv(world, FROND_ANY_SOURCE, FROND_ANY_TAG, buffer.data, LARGE, &status));
        CHECK_EQUAL(status.size, size_in_round(status.tag));
        CHECK_EQUAL(status.tag % 2, me);
        payload_check(buffer.data, status.size,
                      message_seed(status.source, status.tag, status.size));
        CHECK_EQUAL(times_seen[status.source][status.tag]++, 0);
    }
    buffer_free(buffer, LARGE);
}

JOB_TEST(threads_that_share_a_wildcard_get_each_message_once, .ranks = 2, .everywhere = true)
{
    run_threads(THREADS, send_or_take_any);
    CHECK_OK(frond_barrier(world));
}

static struct operation handed_on[THREADS * ROUNDS];

static void send_in_turn(int thread)
{
    for (int turn = thread; turn < THREADS * ROUNDS; turn += THREADS) {
        static atomic_int posted;
        progress_until(&posted, turn);
        handed_on[turn] = start_send(1, (frond_tag)turn, size_in_round((size_t)turn));
        posted++;
    }
}

JOB_TEST(sends_of_different_threads_keep_their_happens_before_order, .ranks = 2, .everywhere = true)
{
    if (me == 0)
        run_threads(THREADS, send_in_turn);
    /* The requests outlive the threads that posted them. */
    for (size_t turn = 0; turn < LENGTH(handed_on); turn++) {
        if (me == 0)
            finish_send(handed_on[turn]);
        else
            finish_recv(start_recv(0, FROND_ANY_TAG, size_in_round(turn)), 0, turn,
                        size_in_round(turn));
    }
}

static void sleep_in_receive_or_send_late(int thread)
{
    if (thread > 0) {
        recv_message(me, (frond_tag)thread, MEDIUM);
        flag_raise(0);
        return;
    }
    for (int woken = 1; woken < THREADS; woken++) {
        sleep_ms(10);
        send_message(me, (frond_tag)woken, MEDIUM);
        flag_await(0, woken);
    }
}

JOB_TEST(a_send_to_self_wakes_the_thread_that_sleeps_on_it, .ranks = 1, .everywhere = true)
{
    run_threads(THREADS, sleep_in_receive_or_send_late);
}

static frond_comm *own_comms[THREADS];

static void run_collectives(int thread)
{
    for (int32_t round = 0; round < 10; round++) {
        frond_comm *copy = NULL;
        int32_t sum = round * thread + me;
        CHECK_OK(frond_comm_dup(own_comms[thread], &copy));
        CHECK_OK(frond_allreduce(copy, &sum, &sum, 1, FROND_INT32, FROND_SUM));
        CHECK_EQUAL(sum, ranks * round * thread + ranks * (ranks - 1) / 2);
        CHECK_OK(frond_barrier(copy));
        CHECK_OK(frond_comm_free(&copy));
    }
}

JOB_TEST(threads_run_collectives_at_once_on_a_communicator_each, .ranks = 3, .everywhere = true)
{
    for (int thread = 0; thread < THREADS; thread++)
        CHECK_OK(frond_comm_dup(world, &own_comms[thread]));
    run_threads(THREADS, run_collectives);
}

enum { NOTIFYING, OTHER_THREAD_DONE };

static atomic_int slow_notifier_returned;

static void linger(void *arg, const frond_status *status)
{
    (void)arg;
    CHECK_OK(status->error);
    flag_raise(NOTIFYING);
    flag_await(OTHER_THREAD_DONE, 1);
    sleep_ms(20);
    slow_notifier_returned++;
}

static frond_request *lingering;

static void notify_slowly_or_work_meanwhile(int thread)
{
    if (thread == 0) {
        CHECK_OK(frond_isend(world, me, 99, NULL, 0, NULL, NULL));
        progress_until(&slow_notifier_returned, 1);
        return;
    }
    flag_await(NOTIFYING, 1);
    exchange_with_everyone();
    flag_raise(OTHER_THREAD_DONE);
    CHECK_OK(frond_wait(&lingering, NULL));
    CHECK_EQUAL(slow_notifier_returned, 1);
}

JOB_TEST(a_slow_notifier_holds_up_only_the_wait_on_its_own_request, .ranks = 2)
{
    if (me == 1) {
        exchange_with_everyone();
        return;
    }
    CHECK_OK(frond_irecv(world, me, 99, NULL, 0, &(frond_recv_opts){linger}, &lingering));
    run_threads(2, notify_slowly_or_work_meanwhile);
}

static atomic_int notified[THREADS][ROUNDS];

static void count_call(void *arg, const frond_status *status)
{
    CHECK_OK(status->error);
    ++*(atomic_int *)arg;
}

static void post_detached(int thread)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        atomic_int *calls = &notified[thread][round];
        CHECK_OK(frond_irecv(world, FROND_ANY_SOURCE, round, NULL, 0,
                             &(frond_recv_opts){count_call, calls}, NULL));
        CHECK_OK(frond_isend(world, next_rank(), round, NULL, 0,
                             &(frond_send_opts){count_call, calls}, NULL));
        CHECK_OK(frond_progress(world));
    }
    for (size_t round = 0; round < ROUNDS; round++)
        progress_until(&notified[thread][round], 2);
}

JOB_TEST(each_notifier_runs_once_while_many_threads_make_progress, .ranks = 2, .everywhere = true,
         .hosts = ALSO_ACROSS)
{
    run_threads(THREADS, post_detached);
    leave();
    for (size_t thread = 0; thread < THREADS; thread++)
        for (size_t round = 0; round < ROUNDS; round++)
            CHECK_EQUAL(notified[thread][round], 2);
}

static void fail_in_own_way(int thread)
{
    char rank[16];
    snprintf(rank, sizeof rank, "%d", 1000 + thread);
    CHECK_CODE(frond_send(world, 1000 + thread, 0, NULL, 0), FROND_ERR_ARG);
    flag_raise(0);
    flag_await(0, THREADS);
    CHECK_DETAIL(rank);
}

JOB_TEST(each_thread_reads_the_detail_of_its_own_error, .ranks = 1)
{
    run_threads(THREADS, fail_in_own_way);
}

static void exchange_once(int thread)
{
    struct operation send = start_send(next_rank(), (frond_tag)thread, SMALL);
    recv_message(previous_rank(), (frond_tag)thread, SMALL);
    finish_send(send);
}

JOB_TEST(threads_may_come_and_go, .ranks = 2)
{
    for (int generation = 0; generation < 100; generation++) {
        run_threads(1 + generation % 3, exchange_once);
        exchange_once(0);
    }
}

static void await_or_send_to_self(int thread)
{
    CHECK_OK(frond_progress(world));
    flag_raise(0);
    flag_await(0, 2);
    if (thread == 0) {
        CHECK_OK(frond_recv(world, FROND_ANY_SOURCE, 1, NULL, 0, NULL));
        return;
    }
    sleep_ms(20);
    send_message(me, 1, 0);
}

JOB_TEST(a_thread_may_still_send_to_a_wildcard_receive_of_its_own_rank, .ranks = 1)
{
    run_threads(2, await_or_send_to_self);
}
