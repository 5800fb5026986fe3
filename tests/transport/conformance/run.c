/* Runs each test in forked ranks, and reports their verdict through cmocka. */
#include "support/child.h"
#include "support/unit.h"
#include "transport/conformance/host.h"

#include <signal.h>
#include <stdio.h>

struct part {
    const struct conformance_test *test;
    int rank;
};

static void run_rank(const void *arg)
{
    const struct part *part = arg;
    host_open(part->rank);
    const char *exemption = part->test->exemption ? part->test->exemption() : NULL;
    if (exemption) {
        flag_raise(FLAG_NOT_APPLICABLE);
        if (me == 0)
            dprintf(fileno(stdout), "Does not apply, because %s.\n", exemption);
    } else {
        part->test->run();
    }
    host_close(exemption ? RANKS : RANKS - part->test->deaths);
    scoreboard_pass();
}

static void run_ranks(void **state)
{
    const struct conformance_test *test = *state;
    pid_t children[RANKS];
    scoreboard_create(RANKS);
    for (int rank = 0; rank < RANKS; rank++)
        children[rank] = child_start(run_rank, &(struct part){test, rank});
    int faults = 0;
    for (int rank = 0; rank < RANKS; rank++) {
        int status = child_wait(children[rank], faults ? 1 : 30);
        if (status != 0 && (status != 128 + SIGKILL || !test->deaths)) {
            print_error("rank %d %s (%d)\n", rank, status == CHILD_HUNG ? "hung" : "failed",
                        status);
            faults++;
        }
    }
    bool exempt = flag_count(FLAG_NOT_APPLICABLE) == RANKS;
    int accounted_for = scoreboard_passed() + scoreboard_died();
    scoreboard_destroy();
    assert_int_equal(faults, 0);
    assert_int_equal(accounted_for, RANKS);
    if (exempt)
        skip();
}

int conformance_run(const struct subject *tested)
{
    const struct conformance_test *const tables[] = {message_tests, memory_tests, peer_tests,
                                                     tested->network ? network_tests : NULL,
                                                     tested->own_tests};
    static struct CMUnitTest tests[64];
    static char names[LENGTH(tests)][160];
    size_t count = 0;
    for (size_t i = 0; i < LENGTH(tables); i++) {
        for (const struct conformance_test *test = tables[i]; test && test->name; test++, count++) {
            CHECK(count < LENGTH(tests));
            snprintf(names[count], sizeof names[count], "%s: %s", tested->label, test->name);
            tests[count] =
                (struct CMUnitTest){names[count], run_ranks, .initial_state = (void *)test};
        }
    }
    host_prepare(tested);
    return _cmocka_run_group_tests(tested->label, tests, count, NULL, NULL);
}
