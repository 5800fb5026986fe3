/* Dup, split and free. */
#include "job/harness/traffic.h"

#include <limits.h>

enum { COMMUNICATORS_MAX = 32768 };

static frond_comm *duplicate(frond_comm *comm)
{
    frond_comm *copy = NULL;
    CHECK_OK(frond_comm_dup(comm, &copy));
    CHECK_EQUAL(frond_rank(copy), frond_rank(comm));
    CHECK_EQUAL(frond_size(copy), frond_size(comm));
    return copy;
}

static struct operation start_send_on(frond_comm *comm, int dest, frond_tag tag, size_t size)
{
    struct operation send = {.buffer = message_new(tag, size)};
    CHECK_OK(frond_isend(comm, dest, tag, send.buffer.data, size, NULL, &send.request));
    return send;
}

static struct operation start_any_recv_on(frond_comm *comm, size_t size)
{
    struct operation receive = {.buffer = buffer_new(size, 0)};
    CHECK_OK(frond_irecv(comm, FROND_ANY_SOURCE, FROND_ANY_TAG, receive.buffer.data, size, NULL,
                         &receive.request));
    return receive;
}

JOB_TEST(each_communicator_is_a_matching_space_of_its_own, .ranks = 3, .everywhere = true)
{
    frond_comm *comms[] = {world, duplicate(world), NULL};
    comms[2] = duplicate(comms[1]);
    struct operation sends[3];
    for (size_t i = 0; i < 3; i++)
        sends[i] = start_send_on(comms[i], next_rank(), 1, SMALL + i);
    for (size_t i = 3; i-- > 0;)
        finish_recv(start_any_recv_on(comms[i], SMALL + i), previous_rank(), 1, SMALL + i);
    for (size_t i = 0; i < 3; i++)
        finish_send(sends[i]);
}

JOB_TEST(split_orders_each_color_by_key_and_then_by_rank, .ranks = 7)
{
    static const int colors[] = {INT_MAX, 0, INT_MAX, FROND_NO_COLOR, 0, INT_MAX, INT_MAX};
    static const int keys[] = {5, INT_MAX, INT_MIN, 0, INT_MIN, 5, -1};
    static const int new_ranks[] = {2, 1, 0, -1, 0, 3, 1};
    static const int new_sizes[] = {4, 2, 4, -1, 2, 4, 4};
    frond_comm *part = world;
    CHECK_OK(frond_comm_split(world, colors[me], keys[me], &part));
    CHECK_EQUAL(part == NULL, colors[me] == FROND_NO_COLOR);
    CHECK_EQUAL(frond_rank(part), new_ranks[me]);
    CHECK_EQUAL(frond_size(part), new_sizes[me]);
}

JOB_TEST(a_multicast_names_ranks_as_its_communicator_does, .ranks = 6, .everywhere = true,
         .hosts = ALSO_ACROSS)
{
    frond_comm *reversed = NULL;
    frond_comm *part = NULL;
    CHECK_OK(frond_comm_split(world, 0, -me, &reversed));
    CHECK_OK(frond_comm_split(reversed, me % 2, 0, &part));
    CHECK_OK(frond_comm_free(&reversed));
    int root_in_world = me % 2;
    for (size_t path = 0; path < PATHS - 1; path++) {
        size_t size = path_sizes[path];
        struct operation receive = start_any_recv_on(part, size);
        if (me == root_in_world) {
            struct operation send = {.buffer = message_new(path, size)};
            CHECK_OK(frond_imcast(part, everyone(), 3, path, send.buffer.data, size, NULL,
                                  &send.request));
            frond_status status;
            CHECK_OK(finish(send, &status));
            CHECK_EQUAL(status.source, 2);
        }
        finish_seeded_recv(receive, 2, path, size, message_seed(root_in_world, path, size));
    }
    CHECK_CODE(frond_send(part, 3, 0, NULL, 0), FROND_ERR_ARG);
}

JOB_TEST(ranks_with_different_histories_agree_on_a_new_communicator, .ranks = 4)
{
    frond_comm *half = NULL;
    CHECK_OK(frond_comm_split(world, me / 2, 0, &half));
    for (int i = 0; i < 1 + 5 * (me / 2); i++) {
        frond_comm *extra = duplicate(half);
        if (i % 2 == me % 2)
            CHECK_OK(frond_comm_free(&extra));
    }
    for (frond_tag round = 0; round < 100; round++) {
        frond_comm *copy = duplicate(world);
        struct operation send = start_send_on(copy, next_rank(), round, TINY);
        finish_recv(start_any_recv_on(copy, TINY), previous_rank(), round, TINY);
        finish_send(send);
        CHECK_OK(frond_comm_free(&copy));
    }
}

JOB_TEST(operations_posted_before_a_free_complete_as_usual, .ranks = 2, .everywhere = true)
{
    for (size_t path = 0; path < PATHS; path++) {
        frond_comm *copy = duplicate(world);
        struct operation receive = start_any_recv_on(copy, path_sizes[path]);
        struct operation send = {0};
        for (int turn = 0; turn < 2; turn++) {
            if (turn == me) {
                send = start_send_on(copy, next_rank(), path, path_sizes[path]);
                CHECK_OK(frond_comm_free(&copy));
                CHECK(!copy);
            }
            CHECK_OK(frond_barrier(world));
        }
        finish_recv(receive, next_rank(), path, path_sizes[path]);
        finish_send(send);
    }
}

JOB_TEST(a_send_that_waits_for_a_freed_communicator_fails, .ranks = 2, .everywhere = true,
         .hosts = ALSO_ACROSS)
{
    frond_comm *copy = duplicate(world);
    struct operation before = {0};
    if (me == 0)
        before = start_send_on(copy, 1, 1, VAST);
    CHECK_OK(frond_barrier(world));
    if (me == 1)
        CHECK_OK(frond_comm_free(&copy));
    CHECK_OK(frond_barrier(world));
    if (me == 0) {
        CHECK_CODE(finish(before, NULL), FROND_ERR_PEER);
        CHECK_CODE(finish(start_send_on(copy, 1, 2, VAST), NULL), FROND_ERR_PEER);
    }
    CHECK_OK(frond_barrier(world));
}

JOB_TEST(messages_for_a_freed_communicator_never_reach_a_later_one, .ranks = 2)
{
    frond_comm *old = duplicate(world);
    if (me == 0)
        finish_send(start_send_on(old, 1, 1, TINY));
    CHECK_OK(frond_barrier(world));
    if (me == 1)
        CHECK_OK(frond_comm_free(&old));
    frond_comm *later = duplicate(world);
    if (me == 0) {
        finish_send(start_send_on(old, 1, 2, TINY));
        finish_send(start_send_on(later, 1, 3, TINY));
    } else {
        finish_recv(start_any_recv_on(later, TINY), 0, 3, TINY);
    }
    CHECK_OK(frond_barrier(world));
}

JOB_TEST(one_rank_at_the_limit_of_communicators_fails_the_call_for_all, .ranks = 2)
{
    frond_comm *last = NULL;
    frond_comm *refused = NULL;
    CHECK_OK(frond_comm_split(world, me, 0, &last));
    for (int count = 2; count < COMMUNICATORS_MAX && me == 0; count++)
        last = duplicate(last);
    CHECK_CODE(frond_comm_dup(world, &refused), FROND_ERR_LIMIT);
    CHECK_CODE(frond_comm_split(world, 0, 0, &refused), FROND_ERR_LIMIT);
    CHECK(!refused);
    CHECK_OK(frond_comm_free(&last));
    CHECK_OK(frond_barrier(duplicate(world)));
}

JOB_TEST(communicators_can_be_made_and_freed_without_end, .ranks = 1)
{
    for (int i = 0; i < 3 * COMMUNICATORS_MAX; i++) {
        frond_comm *copy = duplicate(world);
        CHECK_OK(frond_comm_free(&copy));
    }
}

JOB_TEST(a_message_for_a_freed_communicator_never_reaches_a_much_later_one, .ranks = 2,
         .obstacle = if_sanitized)
{
    frond_comm *alone, *old, *later = NULL;
    CHECK_OK(frond_comm_split(world, me, 0, &alone));
    CHECK_OK(frond_comm_dup(world, &old));
    for (int i = 0; me == 1 && i < 65536; i++) {
        CHECK_OK(frond_comm_free(later ? &later : &old));
        CHECK_OK(frond_comm_dup(alone, &later));
    }
    CHECK_OK(frond_barrier(world));
    if (me == 0)
        frond_send(old, 1, 1, "stale", 6);
    CHECK_OK(frond_barrier(world));
    if (me == 1) {
        char text[6];
        CHECK_OK(frond_send(later, 0, 1, "fresh", 6));
        CHECK_OK(frond_recv(later, 0, 1, text, 6, NULL));
        CHECK_EQUAL(text[0], 'f');
    }
}
