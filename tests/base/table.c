#include "base/table.h"
#include "support/payload.h"
#include "support/unit.h"

enum { KEYS = 600, ENTRIES = 20000 };

/* Each entry's `spare` is its place in its key's queue. */
static struct table_entry entries[ENTRIES];
static uint32_t pushed[KEYS], popped[KEYS];
static struct table table;

/* Keys share ranks and share tags, and their tags differ only in high bits. */
static int rank_of(size_t key)
{
    return (int)(key % 3) - 1;
}

static uint64_t tag_of(size_t key)
{
    return (uint64_t)(key / 3) << 40;
}

static void pop_and_check(size_t key)
{
    struct table_entry **place = table_find(&table, rank_of(key), tag_of(key));
    const struct table_entry *oldest = table_oldest(place);
    assert_int_equal(oldest != NULL, popped[key] < pushed[key]);
    if (!oldest)
        return;
    assert_true(oldest->rank == rank_of(key) && oldest->tag == tag_of(key));
    assert_int_equal(oldest->spare, popped[key]++);
    assert_ptr_equal(table_pop(&table, place), oldest);
}

static void push_and_pop_at_random(void)
{
    uint64_t random = 1;
    memset(pushed, 0, sizeof pushed);
    memset(popped, 0, sizeof popped);
    table_init(&table);
    for (size_t i = 0; i < ENTRIES; i++) {
        size_t key = random_below(&random, KEYS);
        entries[i] =
            (struct table_entry){.tag = tag_of(key), .rank = rank_of(key), .spare = pushed[key]++};
        table_push(&table, &entries[i]);
        pop_and_check(random_below(&random, KEYS));
    }
}

static void each_key_is_a_queue_of_its_own_while_the_table_grows(void **state)
{
    (void)state;
    push_and_pop_at_random();
    for (size_t key = 0; key < KEYS; key++)
        while (popped[key] < pushed[key])
            pop_and_check(key);
    assert_int_equal(table.keys, 0);
    table_free(&table);
}

static void draining_gives_every_entry_once_and_each_queue_oldest_first(void **state)
{
    (void)state;
    push_and_pop_at_random();
    for (const struct table_entry *entry = table_drain(&table); entry; entry = entry->next)
        assert_int_equal(entry->spare,
                         popped[(entry->tag >> 40) * 3 + (size_t)(entry->rank + 1)]++);
    assert_memory_equal(popped, pushed, sizeof pushed);
    assert_null(table_drain(&table));
    table_free(&table);
}

static size_t longest_chain(void)
{
    size_t longest = 0;
    for (size_t i = 0; i <= table.mask; i++) {
        size_t length = 0;
        for (const struct table_entry *queue = table.buckets[i]; queue; queue = queue->chain)
            longest = max_size(longest, ++length);
    }
    return longest;
}

static void tags_that_count_in_any_bits_spread_over_the_buckets(void **state)
{
    (void)state;
    for (unsigned shift = 0; shift <= 49; shift++) {
        table_init(&table);
        for (uint64_t i = 0; i < ENTRIES; i++) {
            entries[i] = (struct table_entry){.tag = i << shift};
            table_push(&table, &entries[i]);
        }
        assert_in_range(longest_chain(), 1, 16);
        table_free(&table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_key_is_a_queue_of_its_own_while_the_table_grows),
        cmocka_unit_test(draining_gives_every_entry_once_and_each_queue_oldest_first),
        cmocka_unit_test(tags_that_count_in_any_bits_spread_over_the_buckets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
