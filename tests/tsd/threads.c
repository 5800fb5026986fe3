/* Several threads, their exits, and signals. */
#include "fixture.h"

#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

static frond_tsd_key key;
static atomic_bool stop;

static void a_new_key_reaches_running_threads(void **state)
{
    (void)state;
    struct worker allocated, other;
    worker_start(&allocated);
    worker_start(&other);
    assert_int_equal(worker_allocate(&allocated), FROND_OK);
    assert_int_equal(frond_tsd_allocate(), FROND_OK);
    key = create_counted_key();
    assert_true(is_live(worker_get(&allocated, key)));
    assert_ptr_not_equal(allocated.block, frond_tsd_get(key));
    assert_null(worker_get(&other, key));
    assert_int_equal(count_blocks(key), 2);
    worker_stop(&allocated);
    worker_stop(&other);
    assert_int_equal(count_blocks(key), 1);
}

static void deleting_a_key_ends_its_block_in_every_thread(void **state)
{
    (void)state;
    struct worker worker;
    worker_start(&worker);
    key = create_counted_key();
    frond_tsd_key kept = create_counted_key();
    assert_int_equal(worker_allocate(&worker), FROND_OK);
    assert_int_equal(frond_tsd_allocate(), FROND_OK);
    frond_tsd_delete_key(key);
    assert_int_equal(finis, 2);
    assert_null(worker_get(&worker, key));
    assert_true(is_live(worker_get(&worker, kept)));
    worker_stop(&worker);
}

static void a_thread_can_outlive_the_module_and_join_it_again(void **state)
{
    (void)state;
    struct worker worker;
    worker_start(&worker);
    key = create_counted_key();
    assert_int_equal(worker_allocate(&worker), FROND_OK);
    frond_tsd_fini();
    assert_int_equal(finis, 1);
    assert_null(worker_get(&worker, key));
    assert_int_equal(frond_tsd_init(), FROND_OK);
    key = create_counted_key();
    assert_null(worker_get(&worker, key));
    assert_int_equal(worker_allocate(&worker), FROND_OK);
    assert_true(is_live(worker_get(&worker, key)));
    frond_tsd_fini();
    worker_stop(&worker);
}

static void *allocate_and_exit(void *arg)
{
    (void)arg;
    faults += frond_tsd_allocate() != FROND_OK || !is_live(frond_tsd_get(key));
    return frond_tsd_table;
}

static bool is_mapped(void *address)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    unsigned char resident;
    return mincore((char *)address - (uintptr_t)address % page, 1, &resident) == 0;
}

static void thousands_of_short_threads_leave_nothing(void **state)
{
    (void)state;
    enum { THREADS = 2000 };
    key = create_counted_key();
    int tables_left = 0;
    for (int i = 0; i < THREADS; i++)
        tables_left += is_mapped(join_thread(start_thread(allocate_and_exit, NULL)));
    assert_int_equal(finis, THREADS);
    /* A sanitizer now and then maps memory of its own where a table was. */
    assert_in_range(tables_left, 0, THREADS / 20);
}

static pthread_key_t late_key;
static atomic_int rounds, rounds_with_block, refusals;

/* Stays out of the very last round, in which ThreadSanitizer has already forgotten the thread. */
static void use_blocks_in_destructor(void *value)
{
    refusals += frond_tsd_allocate() == FROND_ERR_STATE;
    rounds_with_block += is_live(frond_tsd_get(key));
    if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS - 1)
        pthread_setspecific(late_key, value);
}

static void *exit_through_destructor(void *allocate_first)
{
    if (*(bool *)allocate_first)
        faults += frond_tsd_allocate() != FROND_OK;
    pthread_setspecific(late_key, &late_key);
    return NULL;
}

static void check_use_from_destructor(bool allocate_first)
{
    rounds = rounds_with_block = refusals = 0;
    key = create_counted_key();
    assert_int_equal(pthread_key_create(&late_key, use_blocks_in_destructor), 0);
    join_thread(start_thread(exit_through_destructor, &allocate_first));
    pthread_key_delete(late_key);
    assert_true(rounds_with_block >= 1);
    assert_true(refusals >= 1);
    assert_int_equal(inits, 1);
    assert_int_equal(finis, 1);
}

static void other_destructors_find_the_same_blocks(void **state)
{
    (void)state;
    check_use_from_destructor(true);
}

static void a_thread_allocated_by_a_destructor_is_released(void **state)
{
    (void)state;
    check_use_from_destructor(false);
}

static void reach_cancellation_point(void *block)
{
    (void)block;
    pthread_cancel(pthread_self());
    pthread_testcancel();
}

static void *allocate_until_cancelled(void *arg)
{
    faults += frond_tsd_allocate() != FROND_OK;
    pthread_testcancel();
    return arg;
}

static void a_thread_cancelled_in_a_callback_is_released(void **state)
{
    (void)state;
    frond_tsd_create_key(1, reach_cancellation_point, NULL);
    key = create_counted_key();
    assert_ptr_equal(join_thread(start_thread(allocate_until_cancelled, NULL)), PTHREAD_CANCELED);
    assert_int_equal(finis, 1);
}

static void *come_and_go(void *arg)
{
    while (!stop) {
        allocate_and_exit(NULL);
        frond_tsd_release();
    }
    return arg;
}

static void visits_and_new_keys_meet_only_live_blocks(void **state)
{
    (void)state;
    enum { THREADS = 3 };
    pthread_t threads[THREADS];
    key = create_counted_key();
    stop = false;
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(come_and_go, NULL);
    for (int seen = 0; seen < 2000; seen += count_blocks(key))
        frond_tsd_delete_key(create_counted_key());
    stop = true;
    for (int i = 0; i < THREADS; i++)
        join_thread(threads[i]);
    assert_int_equal(count_blocks(key), 0);
}

static atomic_int signals;

static void check_block_in_handler(int signal)
{
    (void)signal;
    struct counted *block = frond_tsd_get(key);
    faults += block && !is_live(block);
    signals++;
}

static void a_signal_handler_gets_a_live_block_or_none(void **state)
{
    (void)state;
    key = create_counted_key();
    stop = false;
    struct sigaction action = {.sa_handler = check_block_in_handler};
    assert_int_equal(sigaction(SIGUSR1, &action, NULL), 0);
    pthread_t thread = start_thread(come_and_go, NULL);
    while (signals < 300 || finis < 300) {
        pthread_kill(thread, SIGUSR1);
        usleep(20);
    }
    stop = true;
    join_thread(thread);
    assert_int_equal(faults, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TSD_TEST(a_new_key_reaches_running_threads),
        TSD_TEST(deleting_a_key_ends_its_block_in_every_thread),
        TSD_TEST(a_thread_can_outlive_the_module_and_join_it_again),
        TSD_TEST(thousands_of_short_threads_leave_nothing),
        TSD_TEST(other_destructors_find_the_same_blocks),
        TSD_TEST(a_thread_allocated_by_a_destructor_is_released),
        TSD_TEST(a_thread_cancelled_in_a_callback_is_released),
        TSD_TEST(visits_and_new_keys_meet_only_live_blocks),
        TSD_TEST(a_signal_handler_gets_a_live_block_or_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
