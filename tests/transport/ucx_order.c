/* Active messages that overtake each other, which TCP's never do. */
#include "support/unit.h"
#include "transport/ucx/module/order.h"

#include <string.h>

enum { COUNT = 5 };

static uint32_t delivered;

static unsigned deliver(void *core, const frond_arrival *arrival)
{
    (void)core;
    uint32_t payload = 0;
    assert_int_equal(arrival->size, sizeof payload);
    memcpy(&payload, arrival->data, sizeof payload);
    assert_int_equal(payload, delivered);
    assert_int_equal(arrival->header.word[0], delivered++);
    return 0;
}

static bool take(struct order *order, uint32_t sequence)
{
    static const frond_transport_host host = {.deliver = deliver};
    static uint32_t payload;
    payload = sequence;
    return order_take(order, sequence, &(frond_arrival){0, {{sequence}}, &payload, sizeof payload},
                      &host) == FROND_OK;
}

static void take_permutation(struct order *order, unsigned permutation)
{
    uint32_t left[COUNT];
    for (uint32_t i = 0; i < COUNT; i++)
        left[i] = delivered + i;
    for (unsigned count = COUNT; count; permutation /= count--) {
        assert_true(take(order, left[permutation % count]));
        left[permutation % count] = left[count - 1];
    }
}

static void every_order_of_arrival_is_undone_even_where_numbers_wrap(void **state)
{
    (void)state;
    for (unsigned permutation = 0; permutation < 5 * 4 * 3 * 2; permutation++) {
        struct order order = {.expected = delivered = UINT32_MAX - 2};
        take_permutation(&order, permutation);
        take_permutation(&order, permutation);
        assert_int_equal(delivered, 2 * COUNT - 3);
        assert_null(order.first);
    }
}

static void a_number_that_comes_twice_is_refused(void **state)
{
    (void)state;
    struct order order = {.expected = delivered = 0};
    assert_true(take(&order, 0) && take(&order, 2));
    assert_false(take(&order, 0) || take(&order, 2));
    assert_int_equal(delivered, 1);
    order_clear(&order);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_order_of_arrival_is_undone_even_where_numbers_wrap),
        cmocka_unit_test(a_number_that_comes_twice_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
