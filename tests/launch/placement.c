/* Which cores each rank gets: on described machines, and on this one. */
#include "script.h"

#include "run/placement.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>

#define SHOW_CORES "sed -n 's/Cpus_allowed_list:.//p' /proc/self/status"

/* `expected` lists the shares in rank order, each followed by a space. */
static void assert_shares(const char *machine, int size, const char *expected)
{
    struct placement placement = {.size = size};
    assert_int_equal(hwloc_topology_init(&placement.topology), 0);
    assert_int_equal(hwloc_topology_set_synthetic(placement.topology, machine), 0);
    assert_int_equal(hwloc_topology_load(placement.topology), 0);
    hwloc_cpuset_t share = hwloc_bitmap_alloc();
    char shares[256];
    size_t length = 0;
    for (int rank = 0; rank < size; rank++) {
        assert_true(placement_share(&placement, rank, share));
        length += (size_t)hwloc_bitmap_list_snprintf(shares + length, 32, share);
        shares[length++] = ' ';
    }
    shares[length] = '\0';
    hwloc_bitmap_free(share);
    hwloc_topology_destroy(placement.topology);
    assert_string_equal(shares, expected);
}

TEST(spare_cores_are_shared_out)
{
    assert_shares("pack:2 core:4 pu:1", 2, "0-3 4-7 ");
    assert_shares("pack:2 core:4 pu:1", 3, "0-1 2-4 5-7 ");
}

TEST(the_threads_of_a_core_stay_together)
{
    assert_shares("core:3 pu:2(indexes=0,3,1,4,2,5)", 3, "0,3 1,4 2,5 ");
}

TEST(ranks_that_outnumber_the_cores_share_them_evenly)
{
    assert_shares("core:2 pu:1", 5, "0 0 0 1 1 ");
}

TEST(hardware_threads_count_where_no_cores_are_reported)
{
    assert_shares("pack:1 pu:4", 2, "0-1 2-3 ");
}

static int last_allowed_cpu(void)
{
    cpu_set_t allowed;
    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    size_t cpu = CPU_SETSIZE - 1;
    while (!CPU_ISSET(cpu, &allowed))
        cpu--;
    return (int)cpu;
}

TEST(ranks_stay_inside_a_small_cpuset)
{
    int cpu = last_allowed_cpu();
    char text[256];
    snprintf(text, sizeof text,
             "for how in '' '--bind core'; do taskset -c %d frond run -n 2 $how " SHOW_CORES
             "; done | uniq",
             cpu);
    struct script *script = script_run(text);
    assert_outcome(script, 0, NULL);
    snprintf(text, sizeof text, "%d\n", cpu);
    assert_string_equal(script->out.text, text);
}

/* How many different sets of cores there are among the caller and the ranks. */
static size_t count_core_sets(const char *launch)
{
    char command[256];
    snprintf(command, sizeof command, "(" SHOW_CORES "; %s " SHOW_CORES ") | sort -u", launch);
    struct script *script = script_run(command);
    assert_outcome(script, 0, NULL);
    return count_in(&script->out, "\n");
}

TEST(ranks_are_bound_by_default_if_each_can_have_a_core)
{
    struct placement placement;
    assert_true(placement_open(&placement, &(struct plan){.size = 2, .binding = BIND_CORE}));
    int cores = hwloc_get_nbobjs_by_type(placement.topology, HWLOC_OBJ_CORE);
    placement_close(&placement);
    assert_int_equal(count_core_sets("frond run -n 2"), cores >= 2 ? 3 : 1);
    char launch[64];
    snprintf(launch, sizeof launch, "frond run -n %d", cores + 1);
    assert_int_equal(count_core_sets(launch), 1);
}

TEST(a_single_rank_and_unbound_ranks_keep_every_core)
{
    assert_int_equal(count_core_sets("frond run -n 1"), 1);
    assert_int_equal(count_core_sets("frond run -n 2 --bind none"), 1);
}

TEST(discovery_leaves_the_ranks_environment_alone)
{
    struct script *script = script_run("frond run -n 2 --bind core env");
    assert_outcome(script, 0, NULL);
    assert_int_equal(count_in(&script->out, "HWLOC"), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spare_cores_are_shared_out),
        cmocka_unit_test(the_threads_of_a_core_stay_together),
        cmocka_unit_test(ranks_that_outnumber_the_cores_share_them_evenly),
        cmocka_unit_test(hardware_threads_count_where_no_cores_are_reported),
        cmocka_unit_test(ranks_stay_inside_a_small_cpuset),
        cmocka_unit_test(ranks_are_bound_by_default_if_each_can_have_a_core),
        cmocka_unit_test(a_single_rank_and_unbound_ranks_keep_every_core),
        cmocka_unit_test(discovery_leaves_the_ranks_environment_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
