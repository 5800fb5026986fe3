/* What a forked child keeps. */
#include "fixture.h"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static frond_tsd_key key;

static void expect_success(pid_t child)
{
    int status = -1;
    assert_true(child > 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

/* Ends a child with the number of the first promise that fails. */
static _Noreturn void check_child(int own_blocks)
{
    alarm(30);
    int finis_at_fork = finis;
    if (is_live(frond_tsd_get(key)) != own_blocks)
        _exit(1);
    if (count_blocks(key) != own_blocks)
        _exit(2);
    if (frond_tsd_allocate() != FROND_OK || !is_live(frond_tsd_get(create_counted_key())))
        _exit(3);
    frond_tsd_fini();
    _exit(finis - finis_at_fork == 2 && faults == 0 ? 0 : 4);
}

static void check_fork_beside_a_worker(pid_t (*make_child)(void), int own_blocks)
{
    struct worker worker;
    worker_start(&worker);
    key = create_counted_key();
    assert_int_equal(worker_allocate(&worker), FROND_OK);
    if (own_blocks)
        assert_int_equal(frond_tsd_allocate(), FROND_OK);
    pid_t child = make_child();
    if (child == 0)
        check_child(own_blocks);
    expect_success(child);
    assert_int_equal(count_blocks(key), own_blocks + 1);
    worker_stop(&worker);
}

static void a_child_keeps_only_the_forking_threads_blocks(void **state)
{
    (void)state;
    check_fork_beside_a_worker(fork, 1);
}

static void the_child_of_an_unallocated_thread_can_allocate(void **state)
{
    (void)state;
    check_fork_beside_a_worker(fork, 0);
}

static pid_t fork_and_reset(void)
{
    pid_t child = fork();
    frond_tsd_fork_child();
    return child;
}

static void fork_child_is_harmless_after_fork_and_in_the_parent(void **state)
{
    (void)state;
    check_fork_beside_a_worker(fork_and_reset, 1);
}

static pid_t clone_and_reset(void)
{
    pid_t child = (pid_t)syscall(SYS_clone, (long)SIGCHLD, 0L, 0L, 0L, 0L);
    if (child == 0)
        frond_tsd_fork_child();
    return child;
}

static void fork_child_serves_a_child_that_ran_no_handlers(void **state)
{
    (void)state;
    check_fork_beside_a_worker(clone_and_reset, 1);
}

static void fork_once(void *block, void *arg)
{
    (void)block;
    pid_t *child = arg;
    if (*child < 0)
        *child = fork();
}

static pid_t fork_in_visit(void)
{
    pid_t child = -1;
    frond_tsd_visit(key, fork_once, &child);
    return child;
}

static void a_callback_can_fork(void **state)
{
    (void)state;
    check_fork_beside_a_worker(fork_in_visit, 1);
}

static atomic_int visits;
static atomic_bool forked;

static void linger(void *block, void *arg)
{
    (void)block;
    (void)arg;
    visits++;
    usleep(50 * 1000);
}

/* Outlives the fork, or ThreadSanitizer would blame the child for not joining it. */
static void *visit_slowly(void *arg)
{
    frond_tsd_visit(key, linger, NULL);
    while (!forked)
        usleep(100);
    return arg;
}

static void a_child_does_not_inherit_a_held_lock(void **state)
{
    (void)state;
    key = create_counted_key();
    assert_int_equal(frond_tsd_allocate(), FROND_OK);
    pthread_t thread = start_thread(visit_slowly, NULL);
    while (visits == 0)
        usleep(100);
    pid_t child = fork();
    if (child == 0)
        check_child(1);
    forked = true;
    expect_success(child);
    join_thread(thread);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TSD_TEST(a_child_keeps_only_the_forking_threads_blocks),
        TSD_TEST(the_child_of_an_unallocated_thread_can_allocate),
        TSD_TEST(fork_child_is_harmless_after_fork_and_in_the_parent),
        TSD_TEST(fork_child_serves_a_child_that_ran_no_handlers),
        TSD_TEST(a_callback_can_fork),
        TSD_TEST(a_child_does_not_inherit_a_held_lock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
