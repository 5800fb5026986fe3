/* Random programs on the simulator, checked against loops of sends.
 *
 * usage: test_sim_random                  the few that are always run
 *        test_sim_random SEED             one, which is printed first
 *        test_sim_random FIRST COUNT      any number
 *
 * Ranks die in the programs of odd seeds. */
#include "sim/random/script.h"

#include "sim/machine/apart.h"
#include "support/check.h"
#include "support/unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { USUAL_COUNT = SANITIZED ? 25 : 300, FAILURES_MAX = 10, SECONDS_EACH = 20 };

static void run_program(uint64_t seed, bool is_printed)
{
    check_context("seed %" PRIu64, seed);
    int64_t blocks = heap_blocks;
    script_draw(seed, seed % 2);
    if (is_printed) {
        script_print();
        script.blueprint.log_level = LOG_WARNING;
    }
    script_perform();
    script_judge();
    machine_stop();
    script_free();
    machine_check_leaks(blocks);
}

static void run_quietly(const void *seed)
{
    run_program(*(const uint64_t *)seed, false);
}

/* Each in a process of its own, so that even a crash is put down to its seed. */
static int count_failures(uint64_t first, uint64_t count, uint64_t stride)
{
    int failures = 0;
    for (uint64_t seed = first; count-- && failures < FAILURES_MAX; seed += stride) {
        int status = run_apart(run_quietly, &seed, SECONDS_EACH);
        if (status)
            fprintf(stderr, "Failed with status %d. To replay: test_sim_random %" PRIu64 "\n",
                    status, seed);
        failures += status != 0;
    }
    return failures;
}

static void random_programs_deliver_what_loops_of_sends_deliver(void **state)
{
    (void)state;
    assert_int_equal(count_failures(0, USUAL_COUNT, 2), 0);
}

static void the_living_get_every_message_once_and_finalize_whoever_dies(void **state)
{
    (void)state;
    assert_int_equal(count_failures(1, USUAL_COUNT, 2), 0);
}

int main(int argc, char **argv)
{
    if (argc > 2)
        return count_failures(strtoull(argv[1], NULL, 0), strtoull(argv[2], NULL, 0), 1) != 0;
    if (argc > 1) {
        run_program(strtoull(argv[1], NULL, 0), true);
        return 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_programs_deliver_what_loops_of_sends_deliver),
        cmocka_unit_test(the_living_get_every_message_once_and_finalize_whoever_dies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
