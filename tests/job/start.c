/* Joining a job, with good and bad settings. */
#include "job/harness/traffic.h"

#include <stdlib.h>

static int try_join_with(const char *setting)
{
    return try_join(&(frond_init_opts){(const char *[]){setting, NULL}});
}

JOB_TEST(a_program_with_no_launcher_is_a_job_of_one_rank, .ranks = 1, .alone = true)
{
    CHECK_EQUAL(frond_rank(world), 0);
    CHECK_OK(frond_barrier(world));
    exchange_with_everyone();
}

JOB_TEST(one_rank_needs_only_the_self_transport, .ranks = 1, .settings = "transports=self")
{
    exchange_with_everyone();
}

JOB_TEST(zeroed_options_mean_the_defaults, .ranks = 2, .joins_itself = true)
{
    CHECK_OK(try_join(&(frond_init_opts){0}));
    exchange_with_everyone();
}

JOB_TEST(a_process_is_in_one_job_at_a_time, .ranks = 2, .joins_itself = true)
{
    frond_comm *again = NULL;
    CHECK_CODE(frond_init(NULL), FROND_ERR_ARG);
    join();
    CHECK_CODE(frond_init(&again), FROND_ERR_STATE);
    CHECK(!again);
    CHECK_OK(frond_barrier(world));
}

JOB_TEST(a_process_may_join_again_and_finds_nothing_of_the_old_job, .ranks = 3)
{
    for (int life = 0; life < 3; life++) {
        frond_comm *old = world;
        send_message(me, 0, 1);
        struct operation unmatched = start_send(next_rank(), 1, VAST);
        leave();
        join();
        CHECK_CODE(frond_barrier(old), FROND_ERR_STATE);
        CHECK_CODE(finish(unmatched, NULL), FROND_ERR_PEER);
        exchange_with_everyone();
    }
}

JOB_TEST(settings_in_code_take_precedence_over_the_environment, .ranks = 2,
         .settings = "unmatched_budget=0", .joins_itself = true)
{
    CHECK_OK(try_join_with("unmatched_budget=1M"));
    send_message(next_rank(), 1, TINY);
    recv_message(next_rank(), 1, TINY);
}

JOB_TEST(a_bad_setting_in_code_fails_the_start_and_is_named, .ranks = 1, .alone = true,
         .joins_itself = true)
{
    CHECK_CODE(try_join_with("eager_limit=lots"), FROND_ERR_SETTING);
    CHECK_DETAIL("eager_limit");
    CHECK_CODE(try_join_with("eagre_limit=1k"), FROND_ERR_SETTING);
    CHECK_DETAIL("'eager_limit'");
    CHECK_CODE(try_join_with("eager_limit"), FROND_ERR_SETTING);
    CHECK(!world);
    CHECK_OK(try_join_with("eager_limit=1k"));
}

JOB_TEST(a_bad_setting_in_the_environment_fails_the_start_and_is_named, .ranks = 2,
         .joins_itself = true)
{
    setenv("FROND_SELF_FREE_LIST_MAX", "-4", 1);
    CHECK_CODE(try_join(NULL), FROND_ERR_SETTING);
    CHECK_DETAIL("self_free_list_max");
}

JOB_TEST(one_ranks_bad_setting_does_not_leave_the_others_waiting, .ranks = 3, .joins_itself = true)
{
    bool bad = take_ticket() == 1;
    CHECK_CODE(try_join_with(bad ? "log=loud" : "log=warning"),
               bad ? FROND_ERR_SETTING : FROND_ERR_PEER);
    /* The bad rank stays, so it is not its exit that tells the others. */
    meet();
}

static void check_disagreement(const char *odd_setting, const char *name)
{
    CHECK_CODE(try_join_with(take_ticket() == 1 ? odd_setting : "log=warning"), FROND_ERR_SETTING);
    CHECK_DETAIL(name);
    meet();
}

JOB_TEST(ranks_that_disagree_on_transports_all_fail, .ranks = 3, .joins_itself = true)
{
    check_disagreement("transports=shm", "transports");
}

JOB_TEST(ranks_that_disagree_on_the_budget_all_fail, .ranks = 3, .joins_itself = true)
{
    check_disagreement("unmatched_budget=1M", "unmatched_budget");
}

JOB_TEST(ranks_may_differ_in_settings_of_their_own, .ranks = 3, .joins_itself = true)
{
    static const char *const settings[] = {"self_free_list_max=2", "log=nothing", "eager_limit=1k"};
    CHECK_OK(try_join_with(settings[take_ticket()]));
    exchange_with_everyone();
}

JOB_TEST(a_peer_that_no_allowed_transport_reaches_fails_the_start, .ranks = 2,
         .settings = "transports=self", .joins_itself = true)
{
    CHECK_CODE(try_join(NULL), FROND_ERR_SETTING);
    CHECK_DETAIL("transports");
    meet();
}

JOB_TEST(an_unknown_variable_is_reported_with_the_nearest_setting, .ranks = 1, .alone = true,
         .joins_itself = true, .says = "the nearest is 'eager_limit'")
{
    setenv("FROND_EAGER_LIMT", "1k", 1);
    join();
}

JOB_TEST(with_log_info_a_rank_says_which_transports_it_chose, .ranks = 2, .settings = "log=info",
         .says = "shm", .hosts = ONE_HOST)
{
    CHECK_OK(frond_barrier(world));
}

JOB_TEST(a_launcher_that_we_cannot_talk_to_gets_advice_not_a_job_of_one, .ranks = 1, .alone = true,
         .joins_itself = true)
{
    setenv("PMI_SIZE", "4", 1);
    setenv("PMI_RANK", "2", 1);
    CHECK_CODE(try_join(NULL), FROND_ERR_LAUNCH);
    CHECK_DETAIL("frond run");
}
