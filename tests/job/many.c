/* Counts at which anything quadratic would pass the time limit. */
#include "job/harness/traffic.h"

#include <stdlib.h>

/* Takes `count` messages with tag 1 that have all arrived, and posts before it waits. */
static void receive_late(size_t count)
{
    frond_request **requests = checked_calloc(count, sizeof(void *));
    uint64_t *words = checked_calloc(count, sizeof *words);
    recv_message(0, 2, TINY);
    for (size_t i = 0; i < count; i++)
        CHECK_OK(frond_irecv(world, 0, 1, &words[i], sizeof *words, NULL, &requests[i]));
    CHECK_OK(frond_waitall(count, requests, NULL));
    for (size_t i = 0; i < count; i++)
        CHECK_EQUAL(words[i], 12345);
    free(words);
    free(requests);
}

static const uint64_t word = 12345;

enum { MANY = 400000 };

JOB_TEST(a_list_may_repeat_a_rank_very_often, .ranks = 2, .settings = "unmatched_budget=0",
         .obstacle = if_sanitized)
{
    if (me == 1) {
        receive_late(MANY);
        return;
    }
    int *dests = checked_calloc(MANY, sizeof *dests);
    for (size_t i = 0; i < MANY; i++)
        dests[i] = 1;
    CHECK_OK(frond_imcast(world, dests, MANY, 1, &word, sizeof word, NULL, NULL));
    free(dests);
    send_message(1, 2, TINY);
}

JOB_TEST(very_many_offers_may_have_mixed_priorities, .ranks = 2, .settings = "unmatched_budget=0",
         .obstacle = if_sanitized)
{
    if (me == 1) {
        receive_late(MANY);
        return;
    }
    uint64_t state = 1;
    for (size_t i = 0; i < MANY; i++)
        CHECK_OK(frond_isend(world, 1, 1, &word, sizeof word,
                             &(frond_send_opts){.priority = (int)random_below(&state, 10)}, NULL));
    send_message(1, 2, TINY);
}
