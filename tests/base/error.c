#include "base/error.h"
#include "support/unit.h"

#include <limits.h>

static void each_code_has_a_description_of_its_own(void **state)
{
    (void)state;
#define CODE(name, value, text) name,
    static const int codes[] = {FROND_ERRORS(CODE) - 1};
#undef CODE
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        for (size_t j = 0; j < i; j++)
            assert_string_not_equal(frond_strerror(codes[i]), frond_strerror(codes[j]));
}

static void any_number_has_a_description(void **state)
{
    (void)state;
    static const int codes[] = {INT_MIN, -1, FROND_ERR_AGAIN + 100, INT_MAX};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        assert_contains(frond_strerror(codes[i]), "unknown");
}

static void the_detail_is_empty_before_any_error(void **state)
{
    (void)state;
    assert_string_equal(frond_error_detail(), "");
}

static void a_detail_can_be_wrapped_in_another(void **state)
{
    (void)state;
    assert_int_equal(FAIL(FROND_ERR_PEER, "rank %d died", 3), FROND_ERR_PEER);
    frond_error_describe("in a barrier: %s", frond_error_detail());
    assert_string_equal(frond_error_detail(), "in a barrier: rank 3 died");
}

static void a_long_detail_is_cut_short(void **state)
{
    (void)state;
    frond_error_describe("start%5000d", 1);
    assert_contains(frond_error_detail(), "start");
    assert_in_range(strlen(frond_error_detail()), 200, 1000);
}

static void a_failed_system_call_keeps_errno_and_names_it(void **state)
{
    (void)state;
    errno = EACCES;
    assert_int_equal(FAIL_ERRNO("open of %s", "a file"), FROND_ERR_SYSTEM);
    assert_int_equal(errno, EACCES);
    assert_string_equal(frond_error_detail(), "open of a file: Permission denied");
    errno = ENOMEM;
    assert_int_equal(FAIL_ERRNO("mmap"), FROND_ERR_NOMEM);
    errno = ENOSPC;
    assert_int_equal(FAIL_ERRNO("fallocate"), FROND_ERR_NOMEM);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_detail_is_empty_before_any_error),
        cmocka_unit_test(each_code_has_a_description_of_its_own),
        cmocka_unit_test(any_number_has_a_description),
        cmocka_unit_test(a_detail_can_be_wrapped_in_another),
        cmocka_unit_test(a_long_detail_is_cut_short),
        cmocka_unit_test(a_failed_system_call_keeps_errno_and_names_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
