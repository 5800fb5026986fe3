/* An intrusive priority queue: a pairing heap. Higher priorities come first, and equal ones in the
 * order added. Adding takes constant time, and removing any entry logarithmic time on average. */
#ifndef FROND_BASE_RANKING_H
#define FROND_BASE_RANKING_H

#include <stdbool.h>
#include <stdint.h>

struct ranked {
    struct ranked *child, *sibling;
    struct ranked **place; /* what points at this entry; NULL while it is in no ranking */
    uint64_t turn;
    int priority;
};

/* Starts zeroed, and must not move. */
struct ranking {
    struct ranked *first;
    uint64_t turns;
};

/* For an entry that keeps its place among equals as it moves between rankings. */
void ranking_add_in_turn(struct ranking *ranking, struct ranked *entry, int priority,
                         uint64_t turn);

static inline void ranking_add(struct ranking *ranking, struct ranked *entry, int priority)
{
    ranking_add_in_turn(ranking, entry, priority, ranking->turns++);
}

/* Does nothing if the entry is in no ranking. */
void ranking_remove(struct ranked *entry);

#endif
