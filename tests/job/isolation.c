/* Nothing is left behind, and nobody else gets in. */
#include "job/harness/traffic.h"
#include "support/child.h"
#include "support/usage.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static void run_in_child(void (*run)(const void *arg), const void *arg)
{
    CHECK_EQUAL(child_wait(child_start(run, arg), 20), 0);
}

static void check_descriptor_is_nameless(int descriptor, const char *name)
{
    struct stat file;
    CHECK_EQUAL(fstat(descriptor, &file), 0);
    if (descriptor > STDERR_FILENO && S_ISREG(file.st_mode) && file.st_nlink > 0)
        CHECK_FAIL("%s has a name", name);
}

static void check_mapping_is_nameless(const char *range, const char *name)
{
    if (!strstr(name, "(deleted)") || strstr(name, "SYSV"))
        CHECK_FAIL("the mapping of %s at %s has a name", name, range);
}

JOB_TEST(nothing_has_a_name_that_could_outlive_a_kill, .ranks = 3)
{
    exchange_with_everyone();
    each_descriptor(check_descriptor_is_nameless);
    CHECK(each_shared_mapping(check_mapping_is_nameless) > 1);
}

static void check_descriptor_is_standard(int descriptor, const char *name)
{
    if (descriptor > STDERR_FILENO)
        CHECK_FAIL("descriptor %d is open on %s", descriptor, name);
}

static void check_mapping_is_the_scoreboards(const char *range, const char *name)
{
    if (!strstr(name, SCOREBOARD_NAME))
        CHECK_FAIL("%s is mapped at %s", name, range);
}

static void check_nothing_is_kept(const void *unused)
{
    (void)unused;
    each_descriptor(check_descriptor_is_standard);
    each_shared_mapping(check_mapping_is_the_scoreboards);
}

JOB_TEST(finalize_gives_back_every_descriptor_and_mapping, .ranks = 3)
{
    exchange_with_everyone();
    leave();
    check_nothing_is_kept(NULL);
}

JOB_TEST(the_job_never_takes_the_place_of_a_closed_standard_stream, .ranks = 2,
         .joins_itself = true, .hosts = ALSO_ACROSS)
{
    close(STDIN_FILENO);
    close(STDOUT_FILENO);
    join();
    exchange_with_everyone();
    for (int stream = STDIN_FILENO; stream <= STDOUT_FILENO; stream++) {
        /* Across hosts, a descriptor that is good for nothing keeps the place. */
        int flags = fcntl(stream, F_GETFL);
        CHECK(flags < 0 || flags & O_PATH);
    }
}

JOB_TEST(joining_installs_no_signal_handler, .ranks = 2, .joins_itself = true, .hosts = ALSO_ACROSS)
{
    struct sigaction before[SIGSYS + 1];
    for (int number = 1; number <= SIGSYS; number++)
        CHECK_EQUAL(sigaction(number, NULL, &before[number]), 0);
    join();
    exchange_with_everyone();
    for (int number = 1; number <= SIGSYS; number++) {
        struct sigaction after;
        CHECK_EQUAL(sigaction(number, NULL, &after), 0);
        CHECK(after.sa_handler == before[number].sa_handler);
    }
}

JOB_TEST(a_forked_child_keeps_no_descriptor_or_mapping_of_the_job, .ranks = 2, .hosts = ONE_HOST)
{
    exchange_with_everyone();
    run_in_child(check_nothing_is_kept, NULL);
}

static void call_in(const void *arg)
{
    frond_request *pending = ((const struct operation *)arg)->request;
    frond_comm *comm = NULL;
    int done = 0;
    check_calls_are_not_allowed(world);
    CHECK_CODE(frond_test(&pending, &done, NULL), FROND_ERR_STATE);
    CHECK_CODE(frond_wait(&pending, NULL), FROND_ERR_STATE);
    CHECK_CODE(frond_init(&comm), FROND_ERR_STATE);
    CHECK_DETAIL("fork");
    /* With exit handlers, which must not act for the rank either. */
    if (!SANITIZED)
        exit(EXIT_SUCCESS);
}

static void be_killed(const void *unused)
{
    (void)unused;
    raise(SIGKILL);
}

JOB_TEST(a_forked_child_gets_errors_and_cannot_harm_the_job, .ranks = 2, .everywhere = true)
{
    struct operation sends[PATHS];
    struct operation receive = start_recv(next_rank(), PATHS, LARGE);
    for (size_t path = 0; path < PATHS; path++)
        sends[path] = start_send(next_rank(), path, path_sizes[path]);
    run_in_child(call_in, &receive);
    CHECK_EQUAL(child_wait(child_start(be_killed, NULL), 20), 128 + SIGKILL);
    send_message(next_rank(), PATHS, LARGE);
    finish_recv(receive, next_rank(), PATHS, LARGE);
    for (size_t path = 0; path < PATHS; path++)
        recv_message(next_rank(), path, path_sizes[path]);
    for (size_t path = 0; path < PATHS; path++)
        finish_send(sends[path]);
}

static void check_send_is_not_allowed(const void *unused)
{
    (void)unused;
    CHECK_CODE(frond_send(world, 0, 0, NULL, 0), FROND_ERR_STATE);
}

static void talk_or_fork(int thread)
{
    if (thread == 0)
        exchange_with_everyone();
    for (int i = 0; i < 10 && thread == 1; i++)
        run_in_child(check_send_is_not_allowed, NULL);
}

JOB_TEST(a_thread_may_fork_while_another_is_in_the_library, .ranks = 2)
{
    run_threads(2, talk_or_fork);
}

JOB_TEST(a_command_run_with_system_inherits_nothing_and_harms_nothing, .ranks = 2,
         .hosts = ALSO_ACROSS)
{
    struct operation send = start_send(next_rank(), 99, VAST);
    /* NOLINTNEXTLINE(cert-env33-c): this call is what is tested. */
    CHECK_EQUAL(system("! ls -l /proc/self/fd | grep -v ' [012] -> ' | grep -E 'memfd|socket'"), 0);
    recv_message(next_rank(), 99, VAST);
    finish_send(send);
}

static void linger(const void *unused)
{
    (void)unused;
    CHECK_EQUAL(prctl(PR_SET_PDEATHSIG, 0), 0);
    flag_raise(0);
    for (int64_t until = wall_ms() + 120000; !flag_count(1) && wall_ms() < until;)
        sleep_ms(1);
}

JOB_TEST(a_surviving_child_does_not_hide_its_ranks_death, .ranks = 2, .deaths = 1,
         .hosts = ALSO_ACROSS)
{
    if (me == 1) {
        child_start(linger, NULL);
        flag_await(0, 1);
        die();
    }
    CHECK_CODE(frond_recv(world, 1, 0, NULL, 0, NULL), FROND_ERR_PEER);
    flag_raise(1);
}

static void open_as_another_user(const void *path)
{
    become_another_user();
    if (open(path, O_RDONLY | O_CLOEXEC) >= 0)
        CHECK_FAIL("another user opened %s", (const char *)path);
}

static void check_only_we_open(const char *entry, const char *leaf)
{
    char path[128];
    snprintf(path, sizeof path, "/proc/%d/%s%s", getpid(), entry, leaf);
    CHECK_EQUAL(faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW), 0);
    run_in_child(open_as_another_user, path);
}

static void check_descriptor_is_private(int descriptor, const char *name)
{
    char number[16];
    snprintf(number, sizeof number, "%d", descriptor);
    check_context("%s", name);
    check_only_we_open("fd/", number);
}

static void check_mapping_is_private(const char *range, const char *name)
{
    check_context("%s", name);
    check_only_we_open("map_files/", range);
}

JOB_TEST(another_user_cannot_open_the_jobs_memory, .ranks = 2, .obstacle = if_not_root)
{
    exchange_with_everyone();
    check_only_we_open("mem", "");
    each_descriptor(check_descriptor_is_private);
    each_shared_mapping(check_mapping_is_private);
}
