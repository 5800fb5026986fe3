#include "base/lock.h"
#include "support/check.h"
#include "support/child.h"
#include "support/scoreboard.h"
#include "support/unit.h"

#include <sched.h>

/* More than any streak that earns the bias. */
enum { LONG_STREAK = 10000 };

static struct lock lock;
/* Volatile, so that an increment is a load and a store that another thread could come between. */
static volatile size_t counter;
static atomic_size_t expected;

static void increment(lock_user user, size_t times)
{
    for (size_t i = 0; i < times; i++) {
        if (i % 3 || !lock_try(&lock, user))
            lock_acquire(&lock, user);
        counter = counter + 1;
        lock_release(&lock, user);
    }
    expected += times;
}

static int reset(void **state)
{
    (void)state;
    lock_init(&lock);
    counter = 0;
    expected = 0;
    return 0;
}

static atomic_bool interruptions_done;

/* Thread 0 keeps earning the bias, and thread 1 keeps revoking it. */
static void work_or_interrupt(int thread)
{
    lock_user user = lock_user_create();
    while (thread == 0 && !interruptions_done)
        increment(user, LONG_STREAK);
    for (int i = 0; i < 200 && thread == 1; i++) {
        sleep_ms(i % 2);
        increment(user, 100);
    }
    interruptions_done = true;
    lock_user_destroy(user);
}

static void it_excludes_while_the_bias_is_revoked_from_a_busy_owner(void **state)
{
    (void)state;
    run_threads(2, work_or_interrupt);
    assert_int_equal(counter, expected);
}

enum { CROWD = LOCK_USERS + 10 };

static atomic_int arrived;

static void work_in_a_crowd(int thread)
{
    lock_user user = lock_user_create();
    for (arrived++; arrived < CROWD;)
        sched_yield();
    increment(user, LONG_STREAK + (size_t)thread);
    lock_user_destroy(user);
}

static void it_excludes_among_more_threads_than_it_can_tell_apart(void **state)
{
    (void)state;
    run_threads(CROWD, work_in_a_crowd);
    assert_int_equal(counter, expected);
}

static void a_try_fails_while_the_lock_is_held_without_bias(void **state)
{
    (void)state;
    lock_acquire(&lock, LOCK_USER_ANONYMOUS);
    assert_false(lock_try(&lock, LOCK_USER_ANONYMOUS));
    lock_release(&lock, LOCK_USER_ANONYMOUS);
    assert_true(lock_try(&lock, LOCK_USER_ANONYMOUS));
}

static atomic_int owner_step;

static void hold_biased_or_acquire(int thread)
{
    lock_user user = lock_user_create();
    if (thread == 0) {
        increment(user, LONG_STREAK);
        lock_acquire(&lock, user);
        owner_step = 1;
        sleep_ms(30);
        owner_step = 2;
    } else {
        while (!owner_step)
            sched_yield();
        lock_acquire(&lock, user);
        CHECK_EQUAL(owner_step, 2);
    }
    lock_release(&lock, user);
    lock_user_destroy(user);
}

static void a_thread_waits_for_an_owner_that_entered_by_its_bias(void **state)
{
    (void)state;
    run_threads(2, hold_biased_or_acquire);
}

static void living_users_differ_and_their_numbers_are_reused(void **state)
{
    (void)state;
    lock_user users[CROWD];
    for (size_t i = 0; i < CROWD; i++) {
        users[i] = lock_user_create();
        assert_in_range(users[i], 0, LOCK_USERS - 1);
        for (size_t j = 0; j < i; j++)
            assert_true(users[i] != users[j] || users[i] == LOCK_USER_ANONYMOUS);
    }
    lock_user_destroy(users[5]);
    assert_int_equal(lock_user_create(), users[5]);
    for (size_t i = 0; i < CROWD; i++)
        lock_user_destroy(users[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(it_excludes_while_the_bias_is_revoked_from_a_busy_owner, reset),
        cmocka_unit_test_setup(it_excludes_among_more_threads_than_it_can_tell_apart, reset),
        cmocka_unit_test_setup(a_try_fails_while_the_lock_is_held_without_bias, reset),
        cmocka_unit_test_setup(a_thread_waits_for_an_owner_that_entered_by_its_bias, reset),
        cmocka_unit_test(living_users_differ_and_their_numbers_are_reused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
