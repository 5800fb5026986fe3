/* The program's entry: turns each job test into cmocka tests, or runs one as a rank. */
#include "job/harness/launch.h"
#include "support/child.h"
#include "support/unit.h"

#include <stdio.h>
#include <stdlib.h>

#define SMALLEST_LISTS                                                                             \
    "self_free_list_num=0 self_free_list_max=1 self_free_list_inc=1 shm_ring_size=4KiB"

static const struct configuration {
    const char *label, *settings;
} configurations[] = {
    {"", ""},
    {" (no single copy)", "shm_single_copy=off"},
    {" (shm only)", "transports=shm"},
    {" (tight)", "unmatched_budget=256KiB " SMALLEST_LISTS},
    {" (minimal)", "unmatched_budget=0 eager_limit=0 mcast_eager_limit=0 " SMALLEST_LISTS},
};

static struct run {
    const struct job_test *test;
    const char *settings;
    char name[128];
} runs[256];

static size_t run_count;

void job_register(const struct job_test *test)
{
    for (size_t i = 0; i < (test->everywhere ? LENGTH(configurations) : 1); i++) {
        CHECK(run_count < LENGTH(runs));
        struct run *run = &runs[run_count++];
        *run = (struct run){test, configurations[i].settings};
        snprintf(run->name, sizeof run->name, "%s%s", test->name, configurations[i].label);
    }
}

const char *if_sanitized(void)
{
    return SANITIZED ? "a sanitizer's own memory would hide the library's" : NULL;
}

static const char *find_fault(const struct job_test *test, const struct outcome *outcome)
{
    if (outcome->status == CHILD_HUNG)
        return "the job hung";
    if (outcome->died != test->deaths || outcome->passed != test->ranks - test->deaths)
        return "a rank did not reach the end of the test";
    if ((outcome->status != 0 && !test->deaths) || strstr(outcome->errors, "Sanitizer"))
        return "the job failed";
    if (*outcome->output)
        return "something was written to standard output";
    if (test->says)
        return strstr(outcome->errors, test->says) ? NULL : "an expected message is missing";
    return *outcome->errors && !test->deaths ? "something was written to standard error" : NULL;
}

static void run_job(void **state)
{
    const struct run *run = *state;
    skip_for(run->test->obstacle ? run->test->obstacle() : NULL);
    struct outcome outcome;
    launch(run->test, run->settings, &outcome);
    const char *fault = find_fault(run->test, &outcome);
    if (fault) {
        fprintf(stderr, "%s%s", outcome.output, outcome.errors);
        fail_msg("%s (status %d; %d of %d ranks passed)", fault, outcome.status, outcome.passed,
                 run->test->ranks);
    }
}

static const struct job_test *find_test(const char *name)
{
    for (size_t i = 0; i < run_count; i++)
        if (!strcmp(runs[i].test->name, name))
            return runs[i].test;
    CHECK_FAIL("there is no test named %s", name);
}

int main(int argc, char **argv)
{
    if (argc == 4 && !strcmp(argv[1], RANK_OPTION)) {
        run_rank(find_test(argv[2]), argv[3]);
        return EXIT_SUCCESS;
    }
    static struct CMUnitTest tests[LENGTH(runs)];
    for (size_t i = 0; i < run_count; i++)
        tests[i] = (struct CMUnitTest){runs[i].name, run_job, .initial_state = &runs[i]};
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests("job", tests, run_count, NULL, NULL) != 0;
}
