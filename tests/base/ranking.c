#include "base/ranking.h"

#include "support/unit.h"

enum { ENTRIES = 200, STEPS = 20000 };

static struct ranked entries[ENTRIES];
static int added_at[ENTRIES]; /* 0 while it is out */

static struct ranked *first_by_search(void)
{
    int best = -1;
    for (int i = 0; i < ENTRIES; i++)
        if (added_at[i] &&
            (best < 0 || entries[i].priority > entries[best].priority ||
             (entries[i].priority == entries[best].priority && added_at[i] < added_at[best])))
            best = i;
    return best < 0 ? NULL : &entries[best];
}

static void the_first_is_the_oldest_of_the_highest_whatever_is_added_or_removed(void **state)
{
    (void)state;
    struct ranking ranking = {0};
    uint64_t random = 1;
    for (int step = 1; step <= STEPS; step++) {
        random = random * UINT64_C(6364136223846793005) + 1;
        size_t chosen = (random >> 33) % ENTRIES;
        if (random >> 62 == 0 && ranking.first)
            chosen = (size_t)(ranking.first - entries);
        ranking_remove(&entries[chosen]);
        added_at[chosen] = added_at[chosen] ? 0 : step;
        if (added_at[chosen])
            ranking_add(&ranking, &entries[chosen], (int)(random >> 20 & 7) - 4);
        assert_ptr_equal(ranking.first, first_by_search());
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_is_the_oldest_of_the_highest_whatever_is_added_or_removed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
