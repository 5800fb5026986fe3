#include "job/harness/launch.h"

frond_comm *world;

static bool joined;

int try_join(const frond_init_opts *opts)
{
    int error = opts ? frond_init_with(opts, &world) : frond_init(&world);
    if (error)
        return error;
    joined = true;
    CHECK_EQUAL(frond_size(world), ranks);
    scoreboard_join(frond_rank(world));
    return FROND_OK;
}

void join(void)
{
    CHECK_OK(try_join(NULL));
}

void leave(void)
{
    CHECK_OK(frond_finalize(world));
    joined = false;
}

void run_rank(const struct job_test *test, const char *scoreboard)
{
    scoreboard_open(scoreboard);
    if (!test->joins_itself)
        join();
    test->run();
    if (joined)
        leave();
    scoreboard_pass();
}
