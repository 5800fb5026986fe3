/* A bad argument gets an error that says what is wrong, and has no effect. */
#include "job/harness/traffic.h"

#include <limits.h>
#include <stdlib.h>

#define CHECK_REFUSED(call) CHECK_CODE(call, FROND_ERR_ARG)

static char data[64];
static struct tally tally;
static frond_request *request;

/* Nothing was delivered, posted or notified, and the job still works. */
static void check_no_effect(void)
{
    CHECK_OK(frond_barrier(world));
    struct operation receive = start_recv(FROND_ANY_SOURCE, FROND_ANY_TAG, TINY);
    send_message(next_rank(), 1, TINY);
    finish_recv(receive, previous_rank(), 1, TINY);
    leave();
    CHECK(!request);
    CHECK_EQUAL(tally.calls, 0);
}

static void check_sends_refused(frond_comm *comm, int dest, frond_tag tag, const void *buf,
                                size_t size)
{
    const int dests[] = {0, 1, dest};
    const frond_mcast_opts opts = {tally_notifier, &tally};
    CHECK_REFUSED(frond_mcast(comm, dests, 3, tag, buf, size, &opts));
    CHECK_REFUSED(frond_imcast(comm, dests, 3, tag, buf, size, &opts, &request));
    CHECK_REFUSED(frond_imcast(comm, dests, 3, tag, buf, size, &opts, NULL));
    CHECK_REFUSED(frond_isend(comm, dest, tag, buf, size,
                              &(frond_send_opts){tally_notifier, &tally}, &request));
    CHECK_REFUSED(frond_send(comm, dest, tag, buf, size));
}

static void check_receives_refused(frond_comm *comm, int source, void *buf, size_t size)
{
    CHECK_REFUSED(frond_irecv(comm, source, 1, buf, size,
                              &(frond_recv_opts){tally_notifier, &tally}, &request));
    CHECK_REFUSED(frond_recv(comm, source, 1, buf, size, NULL));
}

JOB_TEST(a_rank_out_of_range_is_refused_and_named, .ranks = 2)
{
    static const struct {
        int rank;
        const char *text;
    } cases[] = {
        {2, "2"}, {-2, "-2"}, {65536, "65536"}, {INT_MAX, "2147483647"}, {INT_MIN, "-214"}};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        check_sends_refused(world, cases[i].rank, 1, data, TINY);
        CHECK_DETAIL(cases[i].text);
        check_receives_refused(world, cases[i].rank, data, TINY);
        CHECK_DETAIL(cases[i].text);
        CHECK_REFUSED(frond_bcast(world, cases[i].rank, data, TINY));
        CHECK_DETAIL(cases[i].text);
        CHECK_REFUSED(frond_check_peer(world, cases[i].rank));
    }
    check_no_effect();
}

JOB_TEST(wildcards_are_refused_where_only_a_receive_takes_them, .ranks = 2)
{
    check_sends_refused(world, FROND_ANY_SOURCE, 1, data, TINY);
    check_sends_refused(world, 0, FROND_ANY_TAG, data, TINY);
    CHECK_DETAIL("FROND_ANY_TAG");
    CHECK_REFUSED(frond_mcast(world, everyone(), 2, 1, data, TINY,
                              &(frond_mcast_opts){.tags = (frond_tag[]){1, FROND_ANY_TAG}}));
    CHECK_REFUSED(frond_bcast(world, FROND_ANY_SOURCE, data, TINY));
    CHECK_REFUSED(frond_check_peer(world, FROND_ANY_SOURCE));
    check_no_effect();
}

JOB_TEST(a_null_buffer_with_a_size_is_refused, .ranks = 2)
{
    check_sends_refused(world, 0, 1, NULL, 1);
    CHECK_DETAIL("NULL");
    check_receives_refused(world, 0, NULL, 1);
    CHECK_DETAIL("NULL");
    CHECK_REFUSED(frond_mcast(world, NULL, 1, 1, data, TINY, NULL));
    CHECK_DETAIL("NULL");
    check_no_effect();
}

JOB_TEST(a_size_past_the_limit_is_refused, .ranks = 2)
{
    static const size_t sizes[] = {FROND_SIZE_MAX + 1, (size_t)-1};
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        check_sends_refused(world, 0, 1, data, sizes[i]);
        check_receives_refused(world, 0, data, sizes[i]);
    }
    check_no_effect();
}

JOB_TEST(a_receive_buffer_may_claim_the_largest_size, .ranks = 1)
{
    frond_status status;
    send_message(0, 1, TINY);
    CHECK_OK(frond_recv(world, 0, 1, data, FROND_SIZE_MAX, &status));
    CHECK_EQUAL(status.size, TINY);
}

JOB_TEST(a_list_past_the_limit_is_refused, .ranks = 2, .obstacle = if_sanitized)
{
    int *dests = checked_calloc(FROND_DESTS_MAX + 1, sizeof *dests);
    CHECK_CODE(frond_mcast(world, dests, FROND_DESTS_MAX + 1, 1, data, 1, NULL), FROND_ERR_LIMIT);
    CHECK_CODE(frond_imcast(world, dests, SIZE_MAX, 1, data, 1, NULL, &request), FROND_ERR_LIMIT);
    free(dests);
    check_no_effect();
}

JOB_TEST(a_null_communicator_is_refused, .ranks = 2)
{
    frond_comm *none = NULL;
    CHECK_EQUAL(frond_rank(NULL), -1);
    CHECK_EQUAL(frond_size(NULL), -1);
    check_sends_refused(NULL, 0, 1, data, TINY);
    check_receives_refused(NULL, 0, data, TINY);
    CHECK_REFUSED(frond_progress(NULL));
    CHECK_REFUSED(frond_check_peer(NULL, 0));
    CHECK_REFUSED(frond_barrier(NULL));
    CHECK_REFUSED(frond_bcast(NULL, 0, data, 1));
    CHECK_REFUSED(frond_allgather(NULL, data, 1, data));
    CHECK_REFUSED(frond_allreduce(NULL, data, data, 1, FROND_INT32, FROND_SUM));
    CHECK_REFUSED(frond_comm_dup(NULL, &none));
    CHECK_REFUSED(frond_comm_split(NULL, 0, 0, &none));
    CHECK_REFUSED(frond_comm_free(&none));
    CHECK_REFUSED(frond_comm_free(NULL));
    CHECK_REFUSED(frond_finalize(NULL));
    check_no_effect();
}

JOB_TEST(a_null_output_is_refused, .ranks = 2)
{
    int done = 0;
    size_t index = 0;
    CHECK_REFUSED(frond_wait(NULL, NULL));
    CHECK_REFUSED(frond_test(NULL, &done, NULL));
    CHECK_REFUSED(frond_test(&request, NULL, NULL));
    CHECK_REFUSED(frond_waitany(1, NULL, &index, NULL));
    CHECK_REFUSED(frond_waitany(1, &request, NULL, NULL));
    CHECK_REFUSED(frond_waitall(1, NULL, NULL));
    check_no_effect();
}

/* Only rank 0 makes these calls, so one that took part would leave the ranks out of step. */
JOB_TEST(a_refused_collective_has_not_taken_part, .ranks = 2)
{
    frond_comm *part = NULL;
    int64_t values[2] = {0};
    if (me == 0) {
        CHECK_REFUSED(frond_bcast(world, 0, NULL, 1));
        CHECK_REFUSED(frond_bcast(world, 0, values, SIZE_MAX));
        CHECK_REFUSED(frond_allgather(world, NULL, 1, values));
        CHECK_REFUSED(frond_allgather(world, values, 1, NULL));
        CHECK_REFUSED(frond_allgather(world, values, SIZE_MAX / 2 + 2, values));
        CHECK_REFUSED(frond_allreduce(world, NULL, values, 1, FROND_INT32, FROND_SUM));
        CHECK_REFUSED(frond_allreduce(world, values, NULL, 1, FROND_INT32, FROND_SUM));
        CHECK_REFUSED(
            frond_allreduce(world, values, values, SIZE_MAX / 8 + 2, FROND_INT64, FROND_SUM));
        CHECK_REFUSED(frond_allreduce(world, values, values, 1, (frond_type)0, FROND_SUM));
        CHECK_REFUSED(frond_allreduce(world, values, values, 1, FROND_DOUBLE + 1, FROND_SUM));
        CHECK_REFUSED(frond_allreduce(world, values, values, 1, FROND_INT32, (frond_op)0));
        CHECK_REFUSED(frond_allreduce(world, values, values, 1, FROND_INT32, FROND_BXOR + 1));
        CHECK_REFUSED(frond_allreduce(world, values, values, 1, FROND_FLOAT, FROND_BAND));
        CHECK_REFUSED(frond_allreduce(world, values, values, 1, FROND_DOUBLE, FROND_BXOR));
        CHECK_REFUSED(frond_comm_dup(world, NULL));
        CHECK_REFUSED(frond_comm_split(world, 0, 0, NULL));
        CHECK_REFUSED(frond_comm_split(world, -2, 0, &part));
    }
    check_no_effect();
}

JOB_TEST(only_world_is_finalized_and_only_others_are_freed, .ranks = 2)
{
    frond_comm *copy = world;
    CHECK_REFUSED(frond_comm_free(&copy));
    CHECK(copy == world);
    CHECK_OK(frond_comm_dup(world, &copy));
    CHECK_REFUSED(frond_finalize(copy));
    check_no_effect();
}

JOB_TEST(an_option_that_this_version_lacks_is_refused_not_ignored, .ranks = 2)
{
    struct {
        frond_send_opts known;
        int added;
    } opts = {{tally_notifier, &tally}, 1};
    CHECK_REFUSED(frond_isend_sized(world, 0, 1, data, TINY, &opts.known, sizeof opts, &request));
    check_no_effect();
}
