/* What many ranks cost. */
#include "job/harness/traffic.h"
#include "support/usage.h"

#include <sys/resource.h>

static void allow_1024_descriptors(void)
{
    CHECK_EQUAL(setrlimit(RLIMIT_NOFILE, &(struct rlimit){1024, 1024}), 0);
}

static void talk_with_all(size_t size)
{
    struct operation send = start_mcast(everyone(), (size_t)ranks, 1, size, NULL);
    for (int source = 0; source < ranks; source++)
        recv_message(source, 1, size);
    finish_send(send);
}

JOB_TEST(hundreds_of_ranks_work_with_1024_descriptors, .ranks = 256,
         .confine = allow_1024_descriptors, .seconds = 120)
{
    int32_t sum = 1;
    CHECK_OK(frond_allreduce(world, &sum, &sum, 1, FROND_INT32, FROND_SUM));
    CHECK_EQUAL(sum, ranks);
    struct operation send = start_mcast(everyone(), me % 50 ? 0 : (size_t)ranks, 1, MEDIUM, NULL);
    for (int root = 0; root < ranks; root += 50)
        recv_message(root, 1, MEDIUM);
    finish_send(send);
}

JOB_TEST(descriptors_do_not_grow_with_the_peers, .ranks = 24, .joins_itself = true,
         .hosts = ONE_HOST)
{
    int before = each_descriptor(NULL);
    join();
    talk_with_all(TINY);
    talk_with_all(MEDIUM);
    CHECK_BELOW(each_descriptor(NULL) - before, 8);
}

JOB_TEST(an_idle_rank_of_64_holds_under_8_mib, .ranks = 64, .obstacle = if_sanitized)
{
    CHECK_OK(frond_barrier(world));
    CHECK_BELOW(resident_bytes(), 8 * MIB);
}
