#include "mcast/turns.h"

#include "base/error.h"

#include <stdbool.h>
#include <stdlib.h>

struct entry {
    int dest, priority;
    uint32_t index;
};

static int compare(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_dest(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    return a->dest != b->dest ? compare(a->dest, b->dest) : compare(a->index, b->index);
}

static int by_priority(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    return a->priority != b->priority ? compare(b->priority, a->priority)
                                      : compare(a->index, b->index);
}

static bool is_descending(const int *priorities, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (priorities[i] > priorities[i - 1])
            return false;
    return true;
}

static void sort(struct entry *entries, size_t count)
{
    qsort(entries, count, sizeof *entries, by_dest);
    for (size_t i = count - 1; i > 0; i--)
        if (entries[i - 1].dest == entries[i].dest && entries[i - 1].priority < entries[i].priority)
            entries[i - 1].priority = entries[i].priority;
    qsort(entries, count, sizeof *entries, by_priority);
}

int turns_by_priority(const int *dests, const int *priorities, size_t count, uint32_t **turns)
{
    if (count < 2 || is_descending(priorities, count)) {
        *turns = NULL;
        return FROND_OK;
    }
    struct entry *entries = malloc(count * sizeof *entries);
    uint32_t *order = entries ? malloc(count * sizeof *order) : NULL;
    if (order) {
        for (size_t i = 0; i < count; i++)
            entries[i] = (struct entry){dests[i], priorities[i], (uint32_t)i};
        sort(entries, count);
        for (size_t i = 0; i < count; i++)
            order[i] = entries[i].index;
        *turns = order;
    }
    free(entries);
    return order ? FROND_OK : FAIL_NOMEM("the list of destinations");
}
