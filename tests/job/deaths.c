/* No hangs on failure: a rank dies at each stage of each protocol, and the others go on. */
#include "job/harness/traffic.h"
#include "support/child.h"

#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* The last rank is the one that dies. */
#define VICTIM (ranks - 1)

static void check_blames_victim(struct operation operation)
{
    char name[32];
    snprintf(name, sizeof name, "rank %d", VICTIM);
    frond_status status;
    CHECK_CODE(finish(operation, &status), FROND_ERR_PEER);
    CHECK_EQUAL(status.source, VICTIM);
    CHECK_DETAIL(name);
}

static void learn_of_death(void)
{
    while (frond_check_peer(world, VICTIM) == FROND_OK) {
        CHECK_OK(frond_progress(world));
        sleep_ms(1);
    }
    CHECK_CODE(frond_check_peer(world, VICTIM), FROND_ERR_PEER);
}

static void meet_and_lose_victim(void)
{
    meet();
    if (me == VICTIM)
        die();
}

static void check_survivors_can_talk(void)
{
    for (size_t path = 0; path < PATHS - 1; path++) {
        struct operation send =
            start_mcast(everyone(), (size_t)VICTIM, path, path_sizes[path], NULL);
        for (int source = 0; source < VICTIM; source++)
            recv_message(source, path, path_sizes[path]);
        finish_send(send);
    }
}

JOB_TEST(every_rank_learns_of_a_death_though_it_never_talked_to_the_dead, .ranks = 5, .deaths = 1,
         .hosts = ALSO_ACROSS)
{
    for (int rank = 0; rank < ranks; rank++)
        CHECK_OK(frond_check_peer(world, rank));
    meet_and_lose_victim();
    learn_of_death();
    CHECK_OK(frond_check_peer(world, (me + 1) % VICTIM));
    check_survivors_can_talk();
}

JOB_TEST(the_first_rank_may_die_too, .ranks = 3, .deaths = 1, .hosts = ALSO_ACROSS)
{
    if (me == 0)
        die();
    CHECK_CODE(frond_recv(world, 0, 1, NULL, 0, NULL), FROND_ERR_PEER);
    struct operation send = start_send(3 - me, 1, LARGE);
    recv_message(3 - me, 1, LARGE);
    finish_send(send);
}

JOB_TEST(a_death_fails_receives_from_the_dead_and_pending_wildcards_only, .ranks = 3, .deaths = 1)
{
    struct operation named = start_recv(VICTIM, 50, TINY);
    struct operation wildcard = start_recv(FROND_ANY_SOURCE, 51, TINY);
    struct operation unrelated = start_recv(me, 52, TINY);
    meet_and_lose_victim();
    check_blames_victim(named);
    check_blames_victim(wildcard);
    check_blames_victim(start_recv(VICTIM, FROND_ANY_TAG, TINY));
    struct operation later_wildcard = start_recv(FROND_ANY_SOURCE, 53, TINY);
    check_pending(later_wildcard.request);
    send_message(me, 52, TINY);
    send_message(me, 53, TINY);
    finish_recv(unrelated, me, 52, TINY);
    finish_recv(later_wildcard, me, 53, TINY);
}

JOB_TEST(a_death_does_not_touch_a_communicator_without_the_dead, .ranks = 3, .deaths = 1)
{
    frond_comm *survivors = NULL;
    frond_comm *reversed = NULL;
    frond_request *wildcard = NULL;
    frond_status status;
    CHECK_OK(frond_comm_split(world, me == VICTIM, 0, &survivors));
    CHECK_OK(frond_comm_split(world, 0, -me, &reversed));
    CHECK_OK(frond_irecv(survivors, FROND_ANY_SOURCE, 1, NULL, 0, NULL, &wildcard));
    meet_and_lose_victim();
    CHECK_CODE(frond_recv(reversed, 0, 1, NULL, 0, &status), FROND_ERR_PEER);
    CHECK_EQUAL(status.source, 0);
    CHECK_CODE(frond_check_peer(reversed, 0), FROND_ERR_PEER);
    CHECK_OK(frond_barrier(survivors));
    CHECK_OK(frond_send(survivors, 1 - me, 1, NULL, 0));
    CHECK_OK(frond_wait(&wildcard, NULL));
}

JOB_TEST(a_send_to_a_rank_known_to_be_dead_fails, .ranks = 2, .deaths = 1)
{
    meet_and_lose_victim();
    learn_of_death();
    for (size_t path = 0; path < PATHS; path++) {
        check_blames_victim(start_send(VICTIM, path, path_sizes[path]));
        CHECK_CODE(try_send(VICTIM, path, path_sizes[path]), FROND_ERR_PEER);
    }
}

JOB_TEST(a_death_ends_sends_that_wait_for_a_match_or_for_room, .ranks = 3, .deaths = 1,
         .everywhere = true)
{
    enum { COUNT = 2000 };
    static struct operation sends[COUNT];
    struct operation offered = start_send(VICTIM, 50, VAST);
    for (size_t i = 0; i < COUNT; i++)
        sends[i] = start_send(VICTIM, 51, path_sizes[i % 5]);
    meet_and_lose_victim();
    check_blames_victim(offered);
    for (size_t i = 0; i < COUNT; i++) {
        int error = finish(sends[i], NULL);
        CHECK(error == FROND_OK || error == FROND_ERR_PEER);
    }
    check_survivors_can_talk();
}

JOB_TEST(the_budget_that_a_dead_receiver_held_comes_back, .ranks = 3, .deaths = 1,
         .settings = "unmatched_budget=1MiB", .hosts = ONE_HOST)
{
    static char data[MEDIUM];
    for (int i = 0; i < 20 && me == 0; i++)
        CHECK_OK(frond_isend(world, VICTIM, 1, data, MEDIUM, NULL, NULL));
    meet_and_lose_victim();
    learn_of_death();
    /* These end only if they need not wait for their receives. */
    for (size_t i = 0; i < 6 && me == 0; i++)
        send_message(1, i, MEDIUM);
    for (size_t i = 6; me == 1 && i-- > 0;)
        recv_message(0, i, MEDIUM);
}

JOB_TEST(what_a_rank_finished_sending_before_it_died_is_still_delivered, .ranks = 2, .deaths = 1)
{
    if (me == VICTIM) {
        for (size_t path = 0; path < PATHS - 2; path++)
            send_message(0, path, path_sizes[path]);
        die();
    }
    await_death(VICTIM);
    learn_of_death();
    for (size_t path = 0; path < PATHS - 2; path++)
        recv_message(VICTIM, path, path_sizes[path]);
    check_blames_victim(start_recv(VICTIM, FROND_ANY_TAG, TINY));
}

JOB_TEST(a_message_whose_data_died_with_its_sender_fails, .ranks = 2, .deaths = 1,
         .everywhere = true)
{
    if (me == VICTIM) {
        for (frond_tag tag = 0; tag < 3; tag++)
            start_send(0, tag, VAST);
        meet();
        die();
    }
    meet();
    await_death(VICTIM);
    struct operation before_the_news = start_recv(VICTIM, 0, VAST);
    check_blames_victim(before_the_news);
    learn_of_death();
    check_blames_victim(start_recv(VICTIM, 1, VAST));
}

static void die_of_signal(int number)
{
    (void)number;
    die();
}

static void die_on(int number)
{
    CHECK_EQUAL(sigaction(number, &(struct sigaction){.sa_handler = die_of_signal}, NULL), 0);
}

/* A payload that kills this rank when the library gets three quarters of the way through it. */
static void *map_fatal_buffer(size_t size, uint64_t seed)
{
    char *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(data != MAP_FAILED);
    payload_fill(data, size, seed);
    size_t page = (size_t)getpagesize();
    CHECK_EQUAL(mprotect(data + size / 4 * 3 / page * page, page, PROT_NONE), 0);
    die_on(SIGSEGV);
    return data;
}

static void lose_root_midway(size_t size)
{
    if (me != VICTIM) {
        struct operation receive = start_recv(VICTIM, 50, size);
        flag_raise(0);
        check_blames_victim(receive);
        check_survivors_can_talk();
        return;
    }
    flag_await(0, VICTIM);
    frond_mcast(world, everyone(), (size_t)VICTIM, 50, map_fatal_buffer(size, 0), size, NULL);
    CHECK_FAIL("the multicast skipped part of its payload");
}

JOB_TEST(a_root_may_die_while_it_fills_a_shared_block, .ranks = 3, .deaths = 1)
{
    lose_root_midway(4 * MIB);
}

JOB_TEST(a_root_may_die_in_the_middle_of_a_stream, .ranks = 3, .deaths = 1, .everywhere = true,
         .hosts = ALSO_ACROSS)
{
    lose_root_midway(2 * VAST);
}

JOB_TEST(a_receiver_that_dies_in_the_middle_of_a_stream_does_not_stop_it_for_others, .ranks = 4,
         .deaths = 1, .everywhere = true)
{
    size_t size = 4 * VAST;
    if (me == 0) {
        int results[] = {-1, -1, -1};
        check_blames_victim(start_mcast((int[]){1, VICTIM, 2}, 3, 50, size,
                                        &(frond_mcast_opts){.results = results}));
        CHECK(results[0] == FROND_OK && results[1] == FROND_ERR_PEER && results[2] == FROND_OK);
    } else if (me == VICTIM) {
        frond_recv(world, 0, 50, map_fatal_buffer(size, 0), size, NULL);
        CHECK_FAIL("the receive skipped part of its buffer");
    } else {
        recv_message(0, 50, size);
    }
    check_survivors_can_talk();
}

JOB_TEST(a_multicast_reaches_the_living_and_says_which_it_missed, .ranks = 3, .deaths = 1,
         .everywhere = true, .hosts = ALSO_ACROSS)
{
    meet_and_lose_victim();
    learn_of_death();
    for (size_t path = 0; path < PATHS; path++) {
        int results[] = {-1, -1, -1};
        struct tally tally = {0};
        struct operation send =
            start_mcast((int[]){VICTIM, 1 - me, VICTIM}, 3, path, path_sizes[path],
                        &(frond_mcast_opts){tally_notifier, &tally, .results = results});
        recv_message(1 - me, path, path_sizes[path]);
        check_blames_victim(send);
        CHECK(results[0] == FROND_ERR_PEER && results[1] == FROND_OK &&
              results[2] == FROND_ERR_PEER);
        CHECK_EQUAL(tally.calls, 1);
        CHECK_CODE(tally.status.error, FROND_ERR_PEER);
    }
}

/* Enough ranks that the victim is not next to the root of a tree. */
JOB_TEST(collectives_that_depend_on_a_dead_rank_fail_on_every_survivor, .ranks = 19, .deaths = 1,
         .everywhere = true)
{
    static int32_t values[19 * 2000];
    frond_comm *made = NULL;
    meet_and_lose_victim();
    CHECK_CODE(frond_barrier(world), FROND_ERR_PEER);
    for (size_t each = 1; each <= 2000; each *= 2000) {
        size_t size = each * sizeof *values;
        CHECK_CODE(frond_bcast(world, VICTIM, values, size), FROND_ERR_PEER);
        CHECK_CODE(frond_allgather(world, values + each * (size_t)me, size, values),
                   FROND_ERR_PEER);
        CHECK_CODE(frond_allreduce(world, values, values, each * 19, FROND_INT32, FROND_SUM),
                   FROND_ERR_PEER);
    }
    CHECK_CODE(frond_comm_dup(world, &made), FROND_ERR_PEER);
    CHECK_CODE(frond_comm_split(world, 0, 0, &made), FROND_ERR_PEER);
    CHECK(!made);
    /* No survivor leaves, and so releases the others, before all have their errors. */
    flag_raise(0);
    progress_until_flag(0, VICTIM);
}

static void die_after_ms(unsigned milliseconds)
{
    die_on(SIGALRM);
    ualarm(milliseconds * 1000, 0);
}

JOB_TEST(a_death_at_any_moment_of_a_collective_gives_the_right_result_or_an_error, .ranks = 5,
         .deaths = 1, .everywhere = true, .hosts = ALSO_ACROSS)
{
    static int32_t values[20000];
    if (me == VICTIM)
        die_after_ms(20);
    int error = FROND_OK;
    for (int32_t round = 0; !error; round++) {
        size_t count = round % 2 ? LENGTH(values) : 1;
        for (size_t i = 0; i < count; i++)
            values[i] = round + (int32_t)i;
        error = frond_allreduce(world, values, values, count, FROND_INT32, FROND_SUM);
        for (size_t i = 0; i < count && !error; i++)
            CHECK_EQUAL(values[i], ranks * (round + (int32_t)i));
    }
    CHECK_CODE(error, FROND_ERR_PEER);
}

static bool receive_unless_dead(frond_tag tag, size_t size)
{
    struct operation receive = start_recv(VICTIM, tag, size);
    int error = frond_wait(&receive.request, NULL);
    if (error)
        CHECK_CODE(error, FROND_ERR_PEER);
    else
        payload_check(receive.buffer.data, size, message_seed(VICTIM, tag, size));
    buffer_free(receive.buffer, size);
    return !error;
}

JOB_TEST(a_death_at_any_moment_of_a_multicast_never_delivers_a_wrong_byte, .ranks = 3, .deaths = 1,
         .everywhere = true, .hosts = ALSO_ACROSS)
{
    if (me == VICTIM)
        die_after_ms(20);
    for (frond_tag tag = 100;; tag++) {
        size_t size = path_sizes[tag % (PATHS - 1)];
        if (me == VICTIM)
            finish_send(start_mcast(everyone(), 2, tag, size, NULL));
        else if (!receive_unless_dead(tag, size))
            break;
    }
    check_survivors_can_talk();
}

static void receive_from_nobody(int thread)
{
    CHECK_CODE(frond_recv(world, FROND_ANY_SOURCE, (frond_tag)thread, NULL, 0, NULL),
               FROND_ERR_PEER);
}

JOB_TEST(threads_of_the_last_survivor_do_not_wait_for_ever_on_a_wildcard, .ranks = 2, .deaths = 1,
         .seconds = 10)
{
    meet_and_lose_victim();
    learn_of_death();
    run_threads(2, receive_from_nobody);
}

JOB_TEST(finalize_ends_though_all_other_ranks_die_while_it_waits, .ranks = 4, .deaths = 3,
         .settings = "unmatched_budget=0", .hosts = ALSO_ACROSS)
{
    if (me != 0) {
        CHECK_CODE(frond_recv(world, 0, 2, NULL, 0, NULL), FROND_ERR_PEER);
        die();
    }
    struct operation send = start_mcast(everyone() + 1, 3, 1, VAST, NULL);
    leave();
    CHECK_CODE(finish(send, NULL), FROND_ERR_PEER);
}

JOB_TEST(a_rank_that_dies_before_it_joins_fails_the_others_start, .ranks = 3, .deaths = 1,
         .joins_itself = true)
{
    if (take_ticket() == 1)
        die();
    CHECK_CODE(try_join(NULL), FROND_ERR_PEER);
    CHECK_DETAIL("rank");
}
