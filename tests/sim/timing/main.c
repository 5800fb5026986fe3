/* Checks that AUTO is within 1.2 times the best fixed tree, radix and chunk size, in virtual time.
 *
 * usage: test_sim_timing            a part of the grid
 *        test_sim_timing all        all of it, printed
 *        test_sim_timing HOSTS...   every size, for these numbers of hosts
 *
 * `fast` or `slow` before the last two picks one of the networks. */
#include "sim/timing/race.h"

#include "sim/machine/apart.h"
#include "support/check.h"
#include "support/unit.h"

#include <stdio.h>
#include <stdlib.h>

#define GOAL 1.2

static const size_t sizes[] = {8,        256,      2 * KIB,  8 * KIB,   16 * KIB, 16 * KIB + 1,
                               20 * KIB, 36 * KIB, 64 * KIB, 256 * KIB, MIB,      4 * MIB,
                               16 * MIB, 64 * MIB};
static const int host_counts[] = {2, 3, 4, 6, 8, 16, 27, 64, 100, 256, 1024, 4096};

struct row {
    const struct medium *network;
    int hosts;
    size_t size_max;
    bool is_printed;
};

static void print_lap(const struct lap *lap)
{
    static const char *const names[] = {"send", "flat",     "chain",   "binary",
                                        "kary", "binomial", "knomial", "two_tree"};
    printf("  %-8s %5u %5zu %11.2f", names[lap->plan.tree.kind], lap->plan.tree.radix,
           lap->plan.chunk, (double)lap->time / MICROSECOND);
}

static void print_heading(const struct medium *network)
{
    printf("Simulated: %.0f us, %.0f Gbit/s, %.1f us a message\n",
           (double)network->latency / MICROSECOND, 8 / network->per_byte,
           (double)network->per_message / MICROSECOND);
    printf("hosts    bytes  AUTO     radix chunk          us  best     radix chunk          us  "
           "ratio  plans run\n");
}

static void start(const struct medium *network, int hosts)
{
    machine_start(&(struct blueprint){.size = hosts, .network = *network, .memory = shared_memory});
}

/* Ends without finalizing, which takes long for thousands of ranks and is tested elsewhere. */
static void run_row(const void *arg)
{
    const struct row *row = arg;
    start(row->network, row->hosts);
    int misses = 0;
    for (size_t i = 0; i < LENGTH(sizes) && sizes[i] <= row->size_max; i++) {
        check_context("%d hosts, %zu bytes", row->hosts, sizes[i]);
        struct race race = race_run(sizes[i]);
        double ratio = (double)race.chosen.time / (double)race.best.time;
        misses += ratio > GOAL;
        if (!row->is_printed && ratio <= GOAL)
            continue;
        printf("%5d %8zu", row->hosts, sizes[i]);
        print_lap(&race.chosen);
        print_lap(&race.best);
        printf("  %5.3f  %u of %u\n", ratio, race.runners, race.entrants);
        fflush(stdout);
    }
    CHECK_EQUAL(misses, 0);
}

static void check_part(const struct medium *network)
{
    const struct row rows[] = {
        {network, 3, 16 * MIB}, {network, 16, 4 * MIB}, {network, 100, MIB}, {network, 1024, 256}};
    for (size_t i = 0; i < (SANITIZED ? 1 : LENGTH(rows)); i++)
        assert_int_equal(run_apart(run_row, &rows[i], 100), 0);
}

static void auto_is_close_to_the_best_plan_on_a_fast_network(void **state)
{
    (void)state;
    check_part(&fast_network);
}

static void auto_is_close_to_the_best_plan_on_a_slow_network(void **state)
{
    (void)state;
    check_part(&slow_network);
}

static void run_misled(const void *network)
{
    start(network, 16);
    for (size_t i = 0; i < LENGTH(sizes) && sizes[i] <= (SANITIZED ? 64 * KIB : 4 * MIB); i++) {
        check_context("%zu bytes", sizes[i]);
        uint64_t best = race_run(sizes[i]).best.time;
        CHECK_BELOW(race_misled(sizes[i], 3), 2 * best);
    }
}

static void a_figure_that_is_off_threefold_does_not_double_the_time(void **state)
{
    (void)state;
    assert_int_equal(run_apart(run_misled, &fast_network, 100), 0);
    assert_int_equal(run_apart(run_misled, &slow_network, 100), 0);
}

static int print_grid(const struct medium *network, int count, char **hosts)
{
    bool is_all = strcmp(*hosts, "all") == 0;
    int failures = 0;
    print_heading(network);
    for (int i = 0; i < (is_all ? (int)LENGTH(host_counts) : count); i++) {
        struct row row = {network, is_all ? host_counts[i] : (int)strtol(hosts[i], NULL, 10),
                          SIZE_MAX, true};
        CHECK(row.hosts >= 2);
        failures += run_apart(run_row, &row, 3600) != 0;
    }
    return failures;
}

int main(int argc, char **argv)
{
    if (argc > 2 && strcmp(argv[1], "fast") == 0)
        return print_grid(&fast_network, argc - 2, argv + 2) != 0;
    if (argc > 2 && strcmp(argv[1], "slow") == 0)
        return print_grid(&slow_network, argc - 2, argv + 2) != 0;
    if (argc > 1) {
        int failures = print_grid(&fast_network, argc - 1, argv + 1);
        return failures + print_grid(&slow_network, argc - 1, argv + 1) != 0;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(auto_is_close_to_the_best_plan_on_a_fast_network),
        cmocka_unit_test(auto_is_close_to_the_best_plan_on_a_slow_network),
        cmocka_unit_test(a_figure_that_is_off_threefold_does_not_double_the_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
