/* However the launcher is ended, no process of the job is left, which script_finish checks. */
#include "script.h"

#include <signal.h>
#include <stdlib.h>

/* Each rank is a wrapper, with a child that has joined and one in a session of its own. */
#define TANGLED_JOB "exec frond run -n 3 sh -c 'setsid sleep 100 & actor join say=ready hang; :'"

static struct script *start_ranks(const char *command, size_t count)
{
    struct script *script = script_start(command);
    script_await(script, &script->out, "ready", count);
    return script;
}

static struct script *assert_signal_ends_job(int number)
{
    struct script *script = start_ranks(TANGLED_JOB, 3);
    assert_int_equal(kill(script->pid, number), 0);
    script_finish(script);
    assert_int_equal(script->signal, number);
    assert_true(script->seconds < 2);
    return script;
}

TEST(sigterm_leaves_no_process)
{
    assert_outcome(assert_signal_ends_job(SIGTERM), 143, "ending the job on signal 15");
}

TEST(a_hangup_leaves_no_process)
{
    assert_outcome(assert_signal_ends_job(SIGHUP), 129, "ending the job on signal 1 ");
}

TEST(sigkill_leaves_no_process)
{
    assert_outcome(assert_signal_ends_job(SIGKILL), 137, NULL);
}

TEST(killing_the_supervisor_leaves_no_process)
{
    struct script *script =
        script_run("frond run -n 1 sh -c 'setsid sleep 100 & kill -9 $PPID; wait'");
    assert_outcome(script, 137, "supervisor was killed by signal 9");
}

TEST(killing_both_processes_of_the_launcher_leaves_no_rank)
{
    struct script *script =
        start_ranks("exec frond run -n 2 sh -c 'echo $PPID ready; exec sleep 100'", 2);
    pid_t supervisor = (pid_t)strtol(script->out.text, NULL, 10);
    assert_true(supervisor > 1);
    assert_int_equal(kill(script->pid, SIGSTOP), 0);
    assert_int_equal(kill(supervisor, SIGKILL), 0);
    assert_int_equal(kill(script->pid, SIGKILL), 0);
    script_finish(script);
    assert_true(script->seconds < 2);
}

TEST(ctrl_c_reaches_each_rank_once)
{
    struct script *script = script_start_on_terminal("exec frond run -n 3 actor count-signal=2");
    script_await(script, &script->out, "ready", 3);
    script_type(script, "\003");
    script_finish(script);
    assert_int_equal(script->signal, SIGINT);
    assert_int_equal(count_in(&script->out, "caught 1"), 3);
}

TEST(ctrl_c_blames_no_rank_and_reaches_other_sessions)
{
    struct script *script =
        script_start_on_terminal("exec frond run -n 3 sh -c 'setsid actor join say=ready hang; :'");
    script_await(script, &script->out, "ready", 3);
    script_type(script, "\003");
    script_finish(script);
    assert_int_equal(script->signal, SIGINT);
    assert_int_equal(count_in(&script->out, "ending the job on signal 2"), 1);
    assert_int_equal(count_in(&script->out, "rank"), 0);
}

TEST(a_rank_can_clean_up_and_print_after_sigterm)
{
    struct script *script = start_ranks("exec frond run -n 2 actor count-signal=15", 2);
    assert_int_equal(kill(script->pid, SIGTERM), 0);
    script_finish(script);
    assert_int_equal(count_in(&script->out, "caught 1"), 2);
}

TEST(sigusr1_goes_past_a_wrapper_to_the_rank)
{
    struct script *script =
        start_ranks("exec frond run -n 2 sh -c 'actor join count-signal=10 leave; :'", 2);
    assert_int_equal(kill(script->pid, SIGUSR1), 0);
    script_finish(script);
    assert_outcome(script, 0, NULL);
    assert_int_equal(count_in(&script->out, "caught 1"), 2);
}

TEST(a_job_under_nohup_survives_a_hangup)
{
    struct script *script = start_ranks("exec nohup frond run -n 1 sh -c 'echo ready; cat'", 1);
    assert_int_equal(kill(-script->pid, SIGHUP), 0);
    script_type(script, "alive\n");
    script_finish(script);
    assert_outcome(script, 0, NULL);
    assert_string_equal(script->out.text, "ready\nalive\n");
}

TEST(statuses_arrive_even_if_the_caller_ignores_sigchld)
{
    assert_outcome(script_run("actor ignore=17 exec frond run -n 1 false"), 1, "rank 0 exited");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sigterm_leaves_no_process),
        cmocka_unit_test(a_hangup_leaves_no_process),
        cmocka_unit_test(sigkill_leaves_no_process),
        cmocka_unit_test(killing_the_supervisor_leaves_no_process),
        cmocka_unit_test(killing_both_processes_of_the_launcher_leaves_no_rank),
        cmocka_unit_test(ctrl_c_reaches_each_rank_once),
        cmocka_unit_test(ctrl_c_blames_no_rank_and_reaches_other_sessions),
        cmocka_unit_test(a_rank_can_clean_up_and_print_after_sigterm),
        cmocka_unit_test(sigusr1_goes_past_a_wrapper_to_the_rank),
        cmocka_unit_test(a_job_under_nohup_survives_a_hangup),
        cmocka_unit_test(statuses_arrive_even_if_the_caller_ignores_sigchld),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
