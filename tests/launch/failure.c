/* A failed rank ends the job promptly, is named, and gives the job its status. */
#include "script.h"

#include <signal.h>

/* The command prints "ready" just before the failure. */
static struct script *assert_job_fails(const char *command, int status, const char *complaint)
{
    struct script *script = script_start(command);
    script_await(script, &script->out, "ready", 1);
    script_finish(script);
    assert_outcome(script, status, complaint);
    assert_int_equal(count_in(&script->err, "frond: "), 1);
    assert_true(script->seconds < 2);
    return script;
}

TEST(a_nonzero_exit_ends_the_job)
{
    assert_job_fails("frond run -n 3 actor join 1:say=ready 1:exit=42 hang", 42,
                     "frond: rank 1 exited with status 42\n");
}

TEST(ranks_that_fail_because_one_died_are_not_blamed_for_it)
{
    for (int i = 0; i < 10; i++) {
        struct script *script = script_start("frond run -n 4 actor join 2:exit=42 barrier");
        script_finish(script);
        assert_outcome(script, 42, "frond: rank 2 exited with status 42\n");
    }
}

TEST(a_killed_rank_ends_the_job)
{
    assert_job_fails("frond run -n 3 actor join 2:say=ready 2:raise=9 hang", 137,
                     "frond: rank 2 was killed by signal 9");
}

TEST(leaving_without_finalizing_ends_the_job)
{
    assert_job_fails("frond run -n 3 actor join 1:say=ready 1:exit=0 hang", 1,
                     "frond: rank 1 ended without calling frond_finalize");
}

TEST(a_rank_that_never_joins_does_not_leave_the_others_waiting)
{
    assert_job_fails("frond run -n 3 actor 2:say=ready 2:exit=0 join leave", 1,
                     "frond: rank 2 ended without calling frond_init");
}

TEST(a_rank_that_ended_before_any_other_joined_is_missed_too)
{
    assert_job_fails("frond run -n 2 actor 1:exit=0 'system=sleep 0.15' say=ready join leave", 1,
                     "frond: rank 1 ended without calling frond_init");
}

TEST(a_rank_that_does_not_join_again_does_not_leave_the_others_waiting)
{
    assert_job_fails("frond run -n 2 actor join leave 1:say=ready 1:exit=0 join leave", 1,
                     "frond: rank 1 ended while the other ranks call frond_init again");
}

TEST(a_wrapper_that_is_slow_to_pass_on_the_status_is_heard)
{
    assert_job_fails("frond run -n 2 sh -c 'actor join 1:say=ready 1:exit=42 hang;"
                     "status=$?; sleep 0.2; exit $status'",
                     42, "frond: rank 1 exited with status 42");
}

TEST(a_wrapper_that_hides_the_status_does_not_hide_the_failure)
{
    assert_job_fails("frond run -n 2 sh -c 'actor join 1:say=ready 1:exit=42 hang; true'", 1,
                     "frond: rank 1 ended without calling frond_finalize");
}

TEST(a_wrapper_that_lives_on_does_not_hide_the_failure)
{
    assert_job_fails("frond run -n 2 sh -c 'actor join 1:say=ready 1:raise=9 hang; sleep 100'", 1,
                     "frond: rank 1 ended without calling frond_finalize");
}

TEST(a_forked_child_does_not_stand_in_for_its_dead_parent)
{
    struct script *script =
        script_start("exec frond run -n 2 --keep-going sh -c 'actor open meet 1:fork 1:exit=0 "
                     "await-loss close; sleep 100'");
    script_await(script, &script->out, "rank 1 ended without calling frond_finalize", 1);
    script_await(script, &script->err, "frond: rank 1", 1);
    assert_int_equal(kill(script->pid, SIGTERM), 0);
    script_finish(script);
    assert_outcome(script, 1, "frond: rank 1 ended without calling frond_finalize");
}

TEST(ranks_that_ignore_sigterm_are_killed)
{
    assert_job_fails("frond run -n 2 actor ignore=15 join 0:say=ready 0:exit=3 hang", 3,
                     "frond: rank 0 exited with status 3");
}

TEST(the_first_to_fail_is_named_and_not_those_that_follow)
{
    assert_job_fails("frond run -n 4 actor join 3:say=ready 3:raise=9 barrier", 137,
                     "frond: rank 3 was killed");
}

TEST(the_rank_that_spoiled_the_start_is_named_even_if_it_exits_last)
{
    assert_job_fails(
        "frond run -n 3 actor open 2:say=ready 2:give-up '2:system=sleep 0.1' 2:exit=9 meet", 9,
        "frond: rank 2 exited with status 9");
}

TEST(with_keep_going_survivors_finish_and_the_first_failure_gives_the_status)
{
    struct script *script = script_run("frond run -n 3 --keep-going actor open meet 2:exit=7 "
                                       "await-loss 1:exit=9 'system=sleep 0.4' say=survived close");
    assert_outcome(script, 7, "rank 2 exited with status 7\nfrond: rank 1 exited with status 9\n");
    assert_int_equal(count_in(&script->out, "survived"), 1);
}

TEST(a_job_past_its_time_limit_is_ended)
{
    assert_outcome(script_run("frond run -n 2 --timeout 0.1 sh -c 'sleep 100; :'"), 124,
                   "time limit of 0.1 s");
    assert_outcome(script_run("frond run -n 2 --timeout 100 true"), 0, NULL);
}

TEST(what_ranks_leave_behind_may_finish_and_is_then_ended)
{
    struct script *script =
        script_run("frond run -n 1 sh -c '(sleep 0.1; echo late) & setsid sleep 100 &'");
    assert_outcome(script, 0, "left behind");
    assert_string_equal(script->out.text, "late\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_nonzero_exit_ends_the_job),
        cmocka_unit_test(ranks_that_fail_because_one_died_are_not_blamed_for_it),
        cmocka_unit_test(a_killed_rank_ends_the_job),
        cmocka_unit_test(leaving_without_finalizing_ends_the_job),
        cmocka_unit_test(a_rank_that_never_joins_does_not_leave_the_others_waiting),
        cmocka_unit_test(a_rank_that_ended_before_any_other_joined_is_missed_too),
        cmocka_unit_test(a_rank_that_does_not_join_again_does_not_leave_the_others_waiting),
        cmocka_unit_test(a_wrapper_that_is_slow_to_pass_on_the_status_is_heard),
        cmocka_unit_test(a_wrapper_that_hides_the_status_does_not_hide_the_failure),
        cmocka_unit_test(a_wrapper_that_lives_on_does_not_hide_the_failure),
        cmocka_unit_test(a_forked_child_does_not_stand_in_for_its_dead_parent),
        cmocka_unit_test(ranks_that_ignore_sigterm_are_killed),
        cmocka_unit_test(the_first_to_fail_is_named_and_not_those_that_follow),
        cmocka_unit_test(the_rank_that_spoiled_the_start_is_named_even_if_it_exits_last),
        cmocka_unit_test(with_keep_going_survivors_finish_and_the_first_failure_gives_the_status),
        cmocka_unit_test(a_job_past_its_time_limit_is_ended),
        cmocka_unit_test(what_ranks_leave_behind_may_finish_and_is_then_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
