/* Which process a rank of a PMIx launcher may name as its tracer. */
#include "boot/lineage.h"

#include "support/unit.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void the_nearest_ancestor_of_all_is_chosen_past_wrappers(void **state)
{
    (void)state;
    const struct lineage all[] = {
        {"a", 1, {31, 21, 10, 5}}, {"a", 1, {32, 21, 10, 5}}, {"a", 1, {33, 10, 5}}};
    for (int me = 0; me < 3; me++)
        assert_int_equal(lineage_common_ancestor(all, 3, me), 10);
}

static void ranks_that_share_only_init_get_none(void **state)
{
    (void)state;
    const struct lineage all[] = {{"a", 1, {31, 21, 1}}, {"a", 1, {32, 22, 1}}};
    assert_int_equal(lineage_common_ancestor(all, 2, 0), 0);
}

static void equal_ids_on_another_host_or_in_a_container_mean_nothing(void **state)
{
    (void)state;
    const struct lineage all[] = {{"a", 1, {31, 10}},
                                  {"b", 1, {32, 10}},
                                  {"a", 2, {33, 10}},
                                  {"", 0, {34, 10}},
                                  {"", 0, {35, 10}}};
    for (int me = 0; me < 5; me++)
        assert_int_equal(lineage_common_ancestor(all, 5, me), 0);
}

static void ranks_on_another_host_do_not_spoil_the_choice(void **state)
{
    (void)state;
    const struct lineage all[] = {{"a", 1, {31, 10}}, {"b", 1, {32, 11}}, {"a", 1, {33, 10}}};
    assert_int_equal(lineage_common_ancestor(all, 3, 0), 10);
}

static void an_ancestors_name_cannot_pass_for_its_parent(void **state)
{
    (void)state;
    int grandparent = getppid() > 1 ? getppid() : 0;
    assert_int_equal(prctl(PR_SET_NAME, "x) S 77 (\n"), 0);
    pid_t child = fork();
    if (child == 0) {
        struct lineage mine;
        lineage_read(&mine);
        _exit(mine.pids[0] != getpid() || mine.pids[2] != grandparent);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_nearest_ancestor_of_all_is_chosen_past_wrappers),
        cmocka_unit_test(ranks_that_share_only_init_get_none),
        cmocka_unit_test(equal_ids_on_another_host_or_in_a_container_mean_nothing),
        cmocka_unit_test(ranks_on_another_host_do_not_spoil_the_choice),
        cmocka_unit_test(an_ancestors_name_cannot_pass_for_its_parent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
