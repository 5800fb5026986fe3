/* Waiting, testing and detaching. */
#include "job/harness/traffic.h"

#include <string.h>

static frond_request *post_recv(frond_tag tag, void *data, size_t size)
{
    frond_request *request = NULL;
    CHECK_OK(frond_irecv(world, next_rank(), tag, data, size, NULL, &request));
    return request;
}

JOB_TEST(a_null_request_completes_at_once_with_an_empty_status, .ranks = 1)
{
    frond_request *request = NULL;
    frond_status statuses[3];
    memset(statuses, 0x55, sizeof statuses);
    int done = 0;
    CHECK_OK(frond_wait(&request, &statuses[0]));
    CHECK_OK(frond_test(&request, &done, &statuses[1]));
    CHECK_EQUAL(done, 1);
    CHECK_OK(frond_waitall(1, &request, &statuses[2]));
    for (size_t i = 0; i < LENGTH(statuses); i++) {
        CHECK_OK(statuses[i].error);
        CHECK_EQUAL(statuses[i].size, 0);
    }
}

JOB_TEST(a_list_with_no_request_needs_no_wait, .ranks = 1)
{
    frond_request *requests[3] = {NULL};
    size_t index = 99;
    CHECK_OK(frond_waitany(3, requests, &index, NULL));
    CHECK_EQUAL(index, 3);
    CHECK_OK(frond_waitany(0, NULL, &index, NULL));
    CHECK_EQUAL(index, 0);
    CHECK_OK(frond_waitall(0, NULL, NULL));
}

static int test_until_done(struct operation *operation, frond_status *status)
{
    int error = FROND_OK;
    for (int done = 0; !done;) {
        CHECK_OK(error);
        error = frond_test(&operation->request, &done, status);
    }
    CHECK(!operation->request);
    return error;
}

JOB_TEST(testing_alone_completes_an_operation_and_reports_as_a_wait_does, .ranks = 2,
         .everywhere = true)
{
    for (size_t path = 1; path < PATHS - 1; path++) {
        size_t size = path_sizes[path];
        struct operation operation = me ? start_recv(0, path, size - 1) : start_send(1, path, size);
        frond_status status;
        CHECK_CODE(test_until_done(&operation, &status), me ? FROND_ERR_TRUNCATED : FROND_OK);
        CHECK_EQUAL(status.source, 0);
        CHECK_EQUAL(status.tag, path);
        CHECK_EQUAL(status.size, size);
        payload_check(operation.buffer.data, size - 1, message_seed(0, path, size));
        buffer_free(operation.buffer, operation.buffer.size);
    }
}

JOB_TEST(waitany_returns_the_request_that_completed_and_leaves_the_others, .ranks = 2,
         .everywhere = true)
{
    static const size_t order[] = {3, 0, 4, 1};
    char data[5][TINY];
    frond_request *requests[5] = {NULL};
    for (size_t i = 0; i < LENGTH(order) && me == 1; i++)
        requests[order[i]] = post_recv(order[i], data[order[i]], TINY);
    for (size_t i = 0; i < LENGTH(order); i++) {
        bool too_long = order[i] == 4;
        if (me == 0) {
            send_message(1, order[i], TINY + too_long);
        } else {
            size_t index = 99;
            frond_status status;
            CHECK_CODE(frond_waitany(5, requests, &index, &status),
                       too_long ? FROND_ERR_TRUNCATED : FROND_OK);
            CHECK_EQUAL(index, order[i]);
            CHECK_EQUAL(status.tag, order[i]);
            CHECK(!requests[index]);
        }
        CHECK_OK(frond_barrier(world));
    }
}

JOB_TEST(waitall_waits_for_every_request_and_returns_the_first_error_in_the_list, .ranks = 2)
{
    if (me == 0) {
        CHECK_OK(frond_barrier(world));
        send_message(1, 3, TINY + 1);
        send_message(1, 0, TINY);
        send_message(1, 4, TINY);
        return;
    }
    char data[5][TINY];
    frond_request *requests[5] = {NULL};
    for (size_t i = 0; i < 5; i++)
        requests[i] = i == 1 ? NULL : post_recv(i, data[i], TINY);
    CHECK_OK(frond_barrier(world));
    /* The truncation comes first in time, but rank 0 leaving without tag 2 does in the list. */
    static const int errors[] = {FROND_OK, FROND_OK, FROND_ERR_PEER, FROND_ERR_TRUNCATED, FROND_OK};
    frond_status statuses[5];
    CHECK_CODE(frond_waitall(5, requests, statuses), FROND_ERR_PEER);
    for (size_t i = 0; i < 5; i++) {
        CHECK(!requests[i]);
        CHECK_CODE(statuses[i].error, errors[i]);
    }
    payload_check(data[4], TINY, message_seed(0, 4, TINY));
}

JOB_TEST(a_posting_call_does_not_wait_for_its_peer, .ranks = 2, .everywhere = true)
{
    /* Far more than a ring holds, while the peer stays out of the library. */
    enum { COUNT = 3000 };
    static struct operation sends[COUNT];
    for (size_t i = 0; i < COUNT && me == 0; i++)
        sends[i] = start_send(1, i, i < PATHS ? path_sizes[i] : SMALL);
    CHECK_OK(frond_progress(world));
    meet();
    for (size_t i = 0; i < COUNT; i++) {
        size_t size = i < PATHS ? path_sizes[i] : SMALL;
        if (me == 0)
            finish_send(sends[i]);
        else
            finish_recv(start_recv(0, FROND_ANY_TAG, size), 0, i, size);
    }
}

JOB_TEST(detached_operations_deliver_without_a_wait, .ranks = 2, .everywhere = true)
{
    for (size_t path = 0; path < PATHS; path++) {
        size_t size = path_sizes[path];
        struct buffer out = message_new(path, size);
        struct buffer in[] = {buffer_new(size, 0), buffer_new(size, 1)};
        struct tally received = {0};
        CHECK_OK(frond_isend(world, next_rank(), path, out.data, size, NULL, NULL));
        CHECK_OK(frond_imcast(world, (int[]){next_rank()}, 1, path, out.data, size, NULL, NULL));
        for (size_t i = 0; i < 2; i++)
            CHECK_OK(frond_irecv(world, next_rank(), path, in[i].data, size,
                                 &(frond_recv_opts){tally_notifier, &received}, NULL));
        progress_until(&received.calls, 2);
        CHECK_OK(frond_barrier(world));
        for (size_t i = 0; i < 2; i++) {
            payload_check(in[i].data, size, message_seed(next_rank(), path, size));
            buffer_free(in[i], size);
        }
        buffer_free(out, size);
    }
}

JOB_TEST(a_blocking_send_to_self_within_the_budget_needs_no_receive, .ranks = 2)
{
    for (size_t path = 0; path < PATHS - 1; path++)
        send_message(me, path, path_sizes[path]);
    for (size_t path = 0; path < PATHS - 1; path++)
        recv_message(me, path, path_sizes[path]);
}

JOB_TEST(a_full_free_list_queues_a_send_to_self, .ranks = 1,
         .settings = "self_free_list_num=1 self_free_list_max=1 self_free_list_inc=1")
{
    enum { COUNT = 500 };
    static struct operation sends[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        sends[i] = start_send(0, i, path_sizes[i % 5]);
    for (size_t i = 0; i < COUNT; i++)
        finish_recv(start_recv(0, FROND_ANY_TAG, path_sizes[i % 5]), 0, i, path_sizes[i % 5]);
    for (size_t i = 0; i < COUNT; i++)
        finish_send(sends[i]);
}

JOB_TEST(options_from_an_older_program_leave_newer_fields_at_their_default, .ranks = 1)
{
    struct tally tally = {0};
    const frond_mcast_opts opts = {tally_notifier, &tally, .tags = (frond_tag[]){99}};
    struct operation receive = start_recv(0, FROND_ANY_TAG, 0);
    CHECK_OK(
        frond_mcast_sized(world, &me, 1, 7, NULL, 0, &opts, offsetof(frond_mcast_opts, priority)));
    CHECK_EQUAL(tally.calls, 1);
    finish_recv(receive, 0, 7, 0);
}

JOB_TEST(options_from_a_newer_program_work_while_the_new_fields_are_zero, .ranks = 1)
{
    struct tally tally = {0};
    struct {
        frond_recv_opts known;
        char added[40];
    } opts = {{tally_notifier, &tally}};
    CHECK_OK(frond_irecv_sized(world, 0, 7, NULL, 0, &opts.known, sizeof opts, NULL));
    send_message(0, 7, 0);
    progress_until(&tally.calls, 1);
    CHECK_EQUAL(tally.status.tag, 7);
}
