/* How a process finds its job, and the exchange between ranks. */
#include "script.h"

#include "base/compiler.h"
#include "boot/board.h"

#include <frond/error.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct script *run_with(const char *variables, const char *command)
{
    char text[256];
    snprintf(text, sizeof text, "%s %s", variables, command);
    return script_run(text);
}

TEST(a_program_with_no_launcher_is_a_job_of_one)
{
    struct script *script = script_run("actor join introduce leave open exchange=3 intact close");
    assert_outcome(script, 0, NULL);
    assert_string_equal(script->out.text, "0 of 1\n");
}

TEST(each_rank_gets_its_own_number)
{
    struct script *script = script_run("frond run -n 3 actor join introduce leave | sort");
    assert_outcome(script, 0, NULL);
    assert_string_equal(script->out.text, "0 of 3\n1 of 3\n2 of 3\n");
}

TEST(exchanges_in_quick_succession_gather_the_right_bytes)
{
    assert_outcome(script_run("frond run -n 7 actor open exchange=1100 intact close"), 0, NULL);
}

TEST(one_of_many_under_another_launcher_is_told_what_to_do)
{
    static const char *const launches[] = {
        "OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_RANK=0 PMIX_RANK=0",
        "PMI_SIZE=2 PMI_RANK=0",
        "PMI_ID=0",
        "PMIX_RANK=0",
        "PALS_RANKID=0",
        "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0",
        "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1 OMPI_COMM_WORLD_SIZE=4",
        "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1 PMIX_RANK=3",
    };
    for (size_t i = 0; i < COUNT_OF(launches); i++)
        assert_outcome(run_with(launches[i], "actor join"), FROND_ERR_LAUNCH, "frond run -n N");
}

TEST(a_batch_script_or_a_launch_of_one_is_a_job_of_one)
{
    static const char *const launches[] = {
        "SLURM_JOB_ID=7 SLURM_NTASKS=16 SLURM_PROCID=0",
        "SLURM_NTASKS=16 SLURM_STEP_ID=4294967290 SLURM_STEP_NUM_TASKS=16",
        "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0",
        "OMPI_COMM_WORLD_SIZE=1 PMIX_RANK=0 SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4",
        "PMI_SIZE=1 PMI_RANK=0",
    };
    for (size_t i = 0; i < COUNT_OF(launches); i++)
        assert_string_equal(run_with(launches[i], "actor join introduce")->out.text, "0 of 1\n");
}

TEST(frond_run_works_inside_another_launcher)
{
    struct script *script = run_with("SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=4 PMI_SIZE=4",
                                     "frond run -n 2 actor join 1:introduce leave");
    assert_outcome(script, 0, NULL);
    assert_string_equal(script->out.text, "1 of 2\n");
}

TEST(a_rank_can_run_a_job_of_its_own)
{
    struct script *script = script_run(
        "frond run -n 2 actor join '0:system=frond run -n 3 actor join 2:introduce leave' leave");
    assert_outcome(script, 0, NULL);
    assert_string_equal(script->out.text, "2 of 3\ncommand gave 0\n");
}

TEST(a_wrapper_may_close_every_descriptor)
{
    assert_outcome(
        script_run("frond run -n 2 sh -c 'actor close-files=3 exec actor join leave; :'"), 0, NULL);
}

TEST(the_bootstrap_keeps_no_descriptor)
{
    assert_outcome(script_run("frond run -n 2 actor close-files=0 open meet no-files=0 close"), 0,
                   NULL);
}

TEST(ranks_inherit_none_of_the_launchers_descriptors)
{
    assert_outcome(script_run("actor close-files=3 exec frond run -n 3 actor no-files=3"), 0, NULL);
}

TEST(a_job_can_be_joined_again_after_finalizing)
{
    assert_outcome(script_run("frond run -n 3 actor join leave join leave"), 0, NULL);
    assert_outcome(script_run("frond run -n 3 sh -c 'actor join leave && actor join leave'"), 0,
                   NULL);
}

TEST(a_program_that_a_rank_starts_is_refused_and_does_no_harm)
{
    struct script *script = script_run(
        "frond run -n 2 actor join '1:system=actor join' leave '1:system=actor join' join leave");
    assert_outcome(script, 0, "rank 1 of this job is another process");
    assert_int_equal(count_in(&script->out, "command gave 8\n"), 2);
}

TEST(an_exchange_names_the_rank_that_gave_up)
{
    assert_outcome(
        script_run("frond run -n 2 actor open 1:give-up '1:system=sleep 0.05' 1:exit=0 meet"),
        FROND_ERR_PEER, "actor: rank 1 failed to start");
}

TEST(a_death_is_seen_without_an_exchange)
{
    struct script *script =
        script_run("frond run -n 2 --keep-going actor open intact meet 1:raise=9 await-loss close");
    assert_string_equal(script->out.text, "rank 1 ended without calling frond_finalize\n");
}

TEST(variables_that_outlived_their_job_are_an_error)
{
    assert_outcome(script_run("env $(frond run -n 1 env | grep ^FROND_BOOT_) actor join"),
                   FROND_ERR_LAUNCH, "cannot reach `frond run`");
    assert_outcome(script_run("FROND_BOOT_BOARD=what actor join"), FROND_ERR_LAUNCH, "not set by");
    assert_outcome(script_run("frond run -n 1 env FROND_BOOT_RANK=1 actor join"), FROND_ERR_LAUNCH,
                   "not a rank of this job");
}

TEST(a_launcher_of_another_version_is_an_error)
{
    struct board *board = NULL;
    int file = -1;
    char address[BOARD_ADDRESS_MAX];
    assert_int_equal(board_create(1, &board, &file, address), FROND_OK);
    snprintf(board->version, sizeof board->version, "99.0.0");
    struct board *attached = NULL;
    assert_int_equal(board_attach(address, 0, &attached), FROND_ERR_LAUNCH);
    assert_non_null(strstr(frond_error_detail(), "version 99.0.0"));
    board_detach(board);
    close(file);
}

TEST(ranks_that_disagree_on_a_setting_all_fail_to_start)
{
    struct script *script = script_run("frond run -n 3 actor 1:env=FROND_TRANSPORTS=shm join");
    assert_outcome(script, FROND_ERR_SETTING, "setting transports must be the same on all ranks");
}

TEST(the_cause_is_printed_when_one_rank_has_a_bad_setting)
{
    struct script *script = script_run("frond run -n 3 actor 1:env=FROND_LOG=loud join");
    assert_outcome(script, FROND_ERR_SETTING, "frond: rank 1 exited");
    assert_int_equal(count_in(&script->err, "actor: FROND_LOG"), 1);
}

TEST(a_job_shares_no_memory_that_could_outlive_it)
{
    struct script *script =
        script_run("frond run -n 2 actor join barrier 'system=grep rw-s /proc/$PPID/maps' leave");
    assert_outcome(script, 0, NULL);
    assert_true(count_in(&script->out, "rw-s") > 0);
    assert_int_equal(count_in(&script->out, "rw-s"), count_in(&script->out, " /memfd:"));
}

TEST(the_board_has_no_name_and_is_private)
{
    struct script *script =
        script_run("frond run -n 1 sh -c 'stat -L -c \"%h %a\" ${FROND_BOOT_BOARD#*:}'");
    assert_string_equal(script->out.text, "0 600\n");
}

TEST(another_user_cannot_join)
{
    if (geteuid() != 0) {
        print_message("only root can become another user\n");
        skip();
    }
    assert_outcome(script_run("frond run -n 1 actor nobody open"), FROND_ERR_LAUNCH,
                   "Permission denied");
}

/* Under a sanitizer, opening the transports of so many ranks would take as long as all else. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define CROWD_STEPS "open exchange=1 say=done close"
#else
#define CROWD_STEPS "join barrier say=done leave"
#endif

TEST(hundreds_of_ranks_run_under_a_hard_limit_of_1024_files)
{
    struct script *script = script_run("ulimit -n 1024; frond run -n 400 actor " CROWD_STEPS);
    assert_outcome(script, 0, NULL);
    assert_int_equal(count_in(&script->out, "done\n"), 400);
}

TEST(more_ranks_than_files_allow_are_refused_with_a_number_that_works)
{
    struct script *script = script_run("ulimit -n 1024; frond run -n 600 echo started");
    assert_outcome(script, 125, "ulimit -Hn");
    assert_int_equal(script->out.size, 0);
    assert_outcome(script_run("ulimit -n 64; frond run -n $(frond run -n 99 true 2>&1 |"
                              "sed 's/.*at most //; s/ ranks//') true"),
                   0, NULL);
}

TEST(a_low_soft_limit_on_files_is_raised)
{
    assert_outcome(script_run("ulimit -Sn 32; frond run -n 40 true"), 0, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_with_no_launcher_is_a_job_of_one),
        cmocka_unit_test(each_rank_gets_its_own_number),
        cmocka_unit_test(exchanges_in_quick_succession_gather_the_right_bytes),
        cmocka_unit_test(one_of_many_under_another_launcher_is_told_what_to_do),
        cmocka_unit_test(a_batch_script_or_a_launch_of_one_is_a_job_of_one),
        cmocka_unit_test(frond_run_works_inside_another_launcher),
        cmocka_unit_test(a_rank_can_run_a_job_of_its_own),
        cmocka_unit_test(a_wrapper_may_close_every_descriptor),
        cmocka_unit_test(the_bootstrap_keeps_no_descriptor),
        cmocka_unit_test(ranks_inherit_none_of_the_launchers_descriptors),
        cmocka_unit_test(a_job_can_be_joined_again_after_finalizing),
        cmocka_unit_test(a_program_that_a_rank_starts_is_refused_and_does_no_harm),
        cmocka_unit_test(an_exchange_names_the_rank_that_gave_up),
        cmocka_unit_test(a_death_is_seen_without_an_exchange),
        cmocka_unit_test(variables_that_outlived_their_job_are_an_error),
        cmocka_unit_test(a_launcher_of_another_version_is_an_error),
        cmocka_unit_test(ranks_that_disagree_on_a_setting_all_fail_to_start),
        cmocka_unit_test(the_cause_is_printed_when_one_rank_has_a_bad_setting),
        cmocka_unit_test(a_job_shares_no_memory_that_could_outlive_it),
        cmocka_unit_test(the_board_has_no_name_and_is_private),
        cmocka_unit_test(another_user_cannot_join),
        cmocka_unit_test(hundreds_of_ranks_run_under_a_hard_limit_of_1024_files),
        cmocka_unit_test(more_ranks_than_files_allow_are_refused_with_a_number_that_works),
        cmocka_unit_test(a_low_soft_limit_on_files_is_raised),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
