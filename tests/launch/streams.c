/* Standard input, output and error. */
#include "script.h"

#include <poll.h>
#include <string.h>

/* Checks for `count` lines from each rank, each with `length` of the rank's letter. */
static void assert_whole_lines(const struct script *script, int ranks, size_t count, size_t length,
                               bool tagged)
{
    size_t seen[26] = {0};
    size_t tag_length = tagged ? strlen("[0] ") : 0;
    size_t line_length = tag_length + length + 1;
    assert_outcome(script, 0, NULL);
    assert_int_equal(script->out.size, (size_t)ranks * count * line_length);
    for (size_t at = 0; at < script->out.size; at += line_length) {
        const char *letters = script->out.text + at + tag_length;
        int rank = letters[0] - 'a';
        assert_in_range(rank, 0, ranks - 1);
        char tag[] = {'[', (char)('0' + rank), ']', ' '};
        assert_true(!memcmp(script->out.text + at, tag, tag_length));
        assert_true(!memcmp(letters, letters + 1, length - 1) && letters[length] == '\n');
        seen[rank]++;
    }
    for (int rank = 0; rank < ranks; rank++)
        assert_int_equal(seen[rank], count);
}

TEST(a_program_that_never_calls_frond_runs)
{
    struct script *script = script_run(
        "frond run -n 2 sh -c 'echo $FROND_BOOT_RANK/$FROND_BOOT_SIZE >/dev/stdout' | sort");
    assert_outcome(script, 0, NULL);
    assert_string_equal(script->out.text, "0/2\n1/2\n");
}

TEST(megabytes_of_binary_input_reach_rank_0_alone_and_come_out_unchanged)
{
    assert_outcome(script_run("file=$(mktemp); trap 'rm $file' EXIT;"
                              "head -c 8000000 /dev/urandom >$file;"
                              "cat $file | frond run -n 3 cat | cmp - $file"),
                   0, NULL);
    assert_string_equal(script_run("echo x | frond run -n 3 --tag-output cat")->out.text,
                        "[0] x\n");
}

TEST(output_and_error_stay_apart)
{
    struct script *script = script_run("frond run -n 2 actor lines=1,3");
    assert_string_equal(script->out.text, "aaa\n");
    assert_string_equal(script->err.text, "bbb\n");
}

TEST(no_line_is_torn_or_lost)
{
    assert_whole_lines(script_run("frond run -n 6 actor lines=5000,99 2>&1"), 6, 5000, 99, false);
}

TEST(lines_of_megabytes_are_not_torn)
{
    assert_whole_lines(script_run("frond run -n 4 actor lines=2,1500000 2>&1"), 4, 2, 1500000,
                       false);
}

TEST(each_line_gets_one_tag)
{
    assert_whole_lines(script_run("frond run -n 4 --tag-output actor lines=900,50 2>&1"), 4, 900,
                       50, true);
    assert_whole_lines(script_run("frond run -n 4 --tag-output actor lines=3,100000 2>&1"), 4, 3,
                       100000, true);
}

TEST(a_last_line_without_a_newline_is_kept_and_not_joined_to_another)
{
    assert_string_equal(script_run("frond run -n 1 printf end")->out.text, "end");
    assert_string_equal(script_run("frond run -n 3 printf end")->out.text, "end\nend\nend");
}

TEST(output_up_to_the_instant_of_a_crash_is_kept)
{
    struct script *script = script_run("frond run -n 1 actor lines=3000,99 raise=9");
    assert_outcome(script, 137, "killed by signal 9");
    assert_int_equal(script->out.size, 300000);
}

TEST(an_unfinished_long_line_does_not_deadlock_the_job)
{
    struct script *script =
        script_run("frond run -n 3 actor open '0:system=printf %0200000d 0' meet "
                   "2:lines=5000,99 meet close");
    assert_outcome(script, 0, NULL);
    assert_int_equal(count_in(&script->out, "c\n"), 5000);
}

TEST(a_reader_that_stalls_holds_the_ranks_back_and_loses_nothing)
{
    struct script *script = script_start("frond run -n 2 sh -c 'head -c 4000000 /dev/zero |"
                                         "tr \\\\0 \\\\n; echo done >&2'");
    /* Had the launcher taken it all in, the ranks would have said so by now. */
    assert_int_equal(poll(&(struct pollfd){script->err.file, POLLIN, 0}, 1, 400), 0);
    script_finish(script);
    assert_outcome(script, 0, "done\ndone\n");
    assert_int_equal(script->out.size, 8000000);
}

TEST(a_reader_that_stalls_does_not_keep_a_failure_from_ending_the_ranks)
{
    struct script *script =
        script_start("frond run -n 2 sh -c 'trap \"echo ended >&2; exit\" TERM;"
                     "actor 0:lines=1000000,99 \"system=sleep 0.1\" exit=5 & wait $!'");
    script_await(script, &script->err, "ended", 1);
    script_finish(script);
    assert_outcome(script, 5, "rank 1 exited with status 5");
}

TEST(a_reader_that_stalls_does_not_outlast_the_time_limit)
{
    struct script *script = script_start("frond run -n 2 --timeout 0.1 yes");
    script->ignores_output = true;
    script_finish(script);
    assert_outcome(script, 124, "time limit");
}

TEST(a_reader_that_leaves_ends_the_job_quietly)
{
    struct script *script = script_run("(frond run -n 3 yes; echo status $? >&2) | head -n 2");
    assert_string_equal(script->out.text, "y\ny\n");
    assert_string_equal(script->err.text, "status 141\n");
}

TEST(a_full_disk_is_an_error)
{
    assert_outcome(script_run("frond run -n 2 echo text >/dev/full"), 125, "No space left");
}

TEST(closed_streams_are_as_good_as_empty)
{
    assert_outcome(script_run("frond run -n 2 sh -c 'cat; echo; actor join leave' <&- >&- 2>&-"), 0,
                   NULL);
}

TEST(rank_0_can_prompt_and_read_on_a_terminal)
{
    struct script *script = script_start_on_terminal(
        "frond run -n 2 sh -c 'test -t 0 || exit 0; printf \"name? \"; read n; echo hello $n'");
    script_await(script, &script->out, "name? ", 1);
    script_type(script, "fern\n");
    script_finish(script);
    assert_int_equal(script->status, 0);
    assert_string_equal(script->out.text, "name? fern\r\nhello fern\r\n");
}

TEST(input_that_no_rank_reads_is_left_for_the_next_command)
{
    assert_string_equal(script_run("echo next | (frond run -n 2 true; cat)")->out.text, "next\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_that_never_calls_frond_runs),
        cmocka_unit_test(megabytes_of_binary_input_reach_rank_0_alone_and_come_out_unchanged),
        cmocka_unit_test(output_and_error_stay_apart),
        cmocka_unit_test(no_line_is_torn_or_lost),
        cmocka_unit_test(lines_of_megabytes_are_not_torn),
        cmocka_unit_test(each_line_gets_one_tag),
        cmocka_unit_test(a_last_line_without_a_newline_is_kept_and_not_joined_to_another),
        cmocka_unit_test(output_up_to_the_instant_of_a_crash_is_kept),
        cmocka_unit_test(an_unfinished_long_line_does_not_deadlock_the_job),
        cmocka_unit_test(a_reader_that_stalls_holds_the_ranks_back_and_loses_nothing),
        cmocka_unit_test(a_reader_that_stalls_does_not_keep_a_failure_from_ending_the_ranks),
        cmocka_unit_test(a_reader_that_stalls_does_not_outlast_the_time_limit),
        cmocka_unit_test(a_reader_that_leaves_ends_the_job_quietly),
        cmocka_unit_test(a_full_disk_is_an_error),
        cmocka_unit_test(closed_streams_are_as_good_as_empty),
        cmocka_unit_test(rank_0_can_prompt_and_read_on_a_terminal),
        cmocka_unit_test(input_that_no_rank_reads_is_left_for_the_next_command),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
