#include "base/freelist.h"
#include "support/payload.h"
#include "support/unit.h"

enum { MAX = 10 };

static void items_are_aligned_and_do_not_overlap(void **state)
{
    (void)state;
    static const size_t sizes[] = {1, 24, CACHE_LINE, 1000};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct freelist list;
        void *items[MAX];
        freelist_init(&list, sizes[i], MAX, 3);
        for (size_t item = 0; item < MAX; item++) {
            items[item] = freelist_take(&list);
            assert_non_null(items[item]);
            assert_int_equal((uintptr_t)items[item] % (sizes[i] == CACHE_LINE ? CACHE_LINE : 16),
                             0);
            payload_fill(items[item], sizes[i], item);
        }
        for (size_t item = 0; item < MAX; item++)
            payload_check(items[item], sizes[i], item);
        freelist_clear(&list);
    }
}

static void it_grows_by_its_increment_and_stops_at_its_maximum(void **state)
{
    (void)state;
    static const size_t counts[MAX] = {4, 4, 4, 4, 8, 8, 8, 8, MAX, MAX};
    struct freelist list;
    void *last = NULL;
    freelist_init(&list, 32, MAX, 4);
    assert_int_equal(list.count, 0);
    for (size_t i = 0; i < MAX; i++) {
        last = freelist_take(&list);
        assert_int_equal(list.count, counts[i]);
    }
    assert_int_equal(freelist_reserve(&list), FROND_ERR_AGAIN);
    assert_null(freelist_take(&list));
    freelist_give(&list, last);
    assert_ptr_equal(freelist_take(&list), last);
    freelist_clear(&list);
}

static void a_cleared_list_is_usable_again(void **state)
{
    (void)state;
    struct freelist list;
    freelist_init(&list, 32, 1, 1);
    for (int round = 0; round < 3; round++) {
        assert_non_null(freelist_take(&list));
        assert_null(freelist_take(&list));
        freelist_clear(&list);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_are_aligned_and_do_not_overlap),
        cmocka_unit_test(it_grows_by_its_increment_and_stops_at_its_maximum),
        cmocka_unit_test(a_cleared_list_is_usable_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
