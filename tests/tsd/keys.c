/* Keys, blocks and callbacks, as one thread sees them. */
#include "fixture.h"

#include <limits.h>
#include <string.h>

static void nothing_works_before_init(void **state)
{
    (void)state;
    frond_tsd_fini();
    frond_tsd_release();
    assert_null(frond_tsd_get(1));
    assert_int_equal(frond_tsd_allocate(), FROND_ERR_STATE);
    assert_int_equal(frond_tsd_create_key(8, NULL, NULL), FROND_TSD_INVALID_KEY);
    assert_non_null(strstr(frond_error_detail(), "frond_tsd_init"));
}

static void only_the_last_fini_ends_the_module(void **state)
{
    (void)state;
    assert_int_equal(frond_tsd_init(), FROND_OK);
    frond_tsd_key key = create_counted_key();
    assert_int_equal(frond_tsd_allocate(), FROND_OK);
    frond_tsd_fini();
    assert_true(is_live(frond_tsd_get(key)));
    frond_tsd_fini();
    assert_null(frond_tsd_get(key));
    assert_int_equal(finis, 1);
}

static void a_thread_has_blocks_only_while_allocated(void **state)
{
    (void)state;
    frond_tsd_key key = create_counted_key();
    assert_null(frond_tsd_get(key));
    assert_int_equal(frond_tsd_allocate(), FROND_OK);
    assert_true(is_live(frond_tsd_get(key)));
    frond_tsd_release();
    assert_null(frond_tsd_get(key));
    assert_int_equal(finis, 1);
}

static void allocating_twice_is_allocating_once(void **state)
{
    (void)state;
    frond_tsd_key key = create_counted_key();
    assert_int_equal(frond_tsd_allocate(), FROND_OK);
    void *block = frond_tsd_get(key);
    assert_int_equal(frond_tsd_allocate(), FROND_OK);
    assert_ptr_equal(frond_tsd_get(key), block);
    assert_int_equal(inits, 1);
    frond_tsd_release();
    assert_null(frond_tsd_get(key));
}

static void invalid_keys_have_no_blocks(void **state)
{
    (void)state;
    frond_tsd_key key = create_counted_key();
    assert_int_equal(frond_tsd_allocate(), FROND_OK);
    frond_tsd_key invalid[] = {FROND_TSD_INVALID_KEY, key + 1, FROND_TSD_KEYS_MAX + 1, UINT_MAX};
    for (size_t i = 0; i < sizeof invalid / sizeof *invalid; i++) {
        assert_null(frond_tsd_get(invalid[i]));
        assert_int_equal(count_blocks(invalid[i]), 0);
        frond_tsd_delete_key(invalid[i]);
    }
    frond_tsd_visit(key, NULL, NULL);
    assert_int_equal(finis, 0);
}

static void blocks_start_zeroed_on_a_cache_line(void **state)
{
    (void)state;
    static const char zeros[300];
    assert_int_equal(frond_tsd_allocate(), FROND_OK);
    for (size_t size = 0; size <= sizeof zeros; size++) {
        frond_tsd_key key = frond_tsd_create_key(size, NULL, NULL);
        char *block = frond_tsd_get(key);
        assert_non_null(block);
        assert_int_equal((uintptr_t)block % 64, 0);
        assert_memory_equal(block, zeros, size);
        /* To the end of the last line, so that AddressSanitizer checks that it is ours. */
        memset(block, 0xff, (size + 63) / 64 * 64);
        frond_tsd_delete_key(key);
    }
}

static void an_oversized_block_is_refused(void **state)
{
    (void)state;
    assert_int_equal(frond_tsd_create_key(SIZE_MAX, NULL, NULL), FROND_TSD_INVALID_KEY);
    assert_int_equal(frond_tsd_create_key(FROND_TSD_SIZE_MAX + 1, NULL, NULL),
                     FROND_TSD_INVALID_KEY);
    assert_int_not_equal(frond_tsd_create_key(FROND_TSD_SIZE_MAX, NULL, NULL),
                         FROND_TSD_INVALID_KEY);
}

static void keys_work_up_to_the_limit_and_are_reused(void **state)
{
    (void)state;
    assert_int_equal(frond_tsd_allocate(), FROND_OK);
    frond_tsd_key key = FROND_TSD_INVALID_KEY;
    for (unsigned i = 0; i < FROND_TSD_KEYS_MAX; i++) {
        key = create_counted_key();
        struct counted *block = frond_tsd_get(key);
        assert_true(is_live(block));
        assert_int_equal(block->value++, 0);
    }
    assert_int_equal(create_counted_key(), FROND_TSD_INVALID_KEY);
    assert_non_null(strstr(frond_error_detail(), "4096"));
    frond_tsd_delete_key(key);
    assert_null(frond_tsd_get(key));
    assert_int_equal(create_counted_key(), key);
    assert_int_equal(((struct counted *)frond_tsd_get(key))->value, 0);
}

static frond_tsd_key older, newer;
static int views;

static void see_only_the_older_key(void *block)
{
    (void)block;
    faults += !is_live(frond_tsd_get(older)) || frond_tsd_get(newer) != NULL;
    views++;
}

static void callbacks_can_use_the_blocks_of_older_keys(void **state)
{
    (void)state;
    /* The newer key gets the lower value, so that age and value disagree. */
    frond_tsd_key gap = create_counted_key();
    older = create_counted_key();
    frond_tsd_delete_key(gap);
    newer = frond_tsd_create_key(1, see_only_the_older_key, see_only_the_older_key);
    assert_int_equal(frond_tsd_allocate(), FROND_OK);
    frond_tsd_release();
    assert_int_equal(frond_tsd_allocate(), FROND_OK);
    frond_tsd_fini();
    assert_int_equal(views, 4);
}

static void call_everything(void *block)
{
    (void)block;
    faults += frond_tsd_init() != FROND_ERR_STATE;
    faults += frond_tsd_allocate() != FROND_ERR_STATE;
    faults += create_counted_key() != FROND_TSD_INVALID_KEY;
    faults += count_blocks(older) != 0;
    frond_tsd_delete_key(older);
    frond_tsd_release();
    frond_tsd_fork_child();
    frond_tsd_fini();
    views++;
}

static void call_everything_in_visit(void *block, void *arg)
{
    (void)arg;
    call_everything(block);
}

static void calls_from_a_callback_are_refused(void **state)
{
    (void)state;
    views = 0;
    older = create_counted_key();
    assert_int_equal(frond_tsd_allocate(), FROND_OK);
    frond_tsd_key key = frond_tsd_create_key(1, call_everything, call_everything);
    frond_tsd_visit(key, call_everything_in_visit, NULL);
    frond_tsd_delete_key(key);
    assert_int_equal(views, 3);
    assert_true(is_live(frond_tsd_get(older)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nothing_works_before_init),
        TSD_TEST(only_the_last_fini_ends_the_module),
        TSD_TEST(a_thread_has_blocks_only_while_allocated),
        TSD_TEST(allocating_twice_is_allocating_once),
        TSD_TEST(invalid_keys_have_no_blocks),
        TSD_TEST(blocks_start_zeroed_on_a_cache_line),
        TSD_TEST(an_oversized_block_is_refused),
        TSD_TEST(keys_work_up_to_the_limit_and_are_reused),
        TSD_TEST(callbacks_can_use_the_blocks_of_older_keys),
        TSD_TEST(calls_from_a_callback_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
