#include "base/ranking.h"

#include <stddef.h>

static void put(struct ranked **place, struct ranked *entry)
{
    *place = entry;
    if (entry)
        entry->place = place;
}

/* Joins two heaps. The caller sets the sibling and place of the root that it gets. */
static struct ranked *meld(struct ranked *a, struct ranked *b)
{
    if (!a || !b)
        return a ? a : b;
    bool a_is_first = a->priority != b->priority ? a->priority > b->priority : a->turn < b->turn;
    struct ranked *root = a_is_first ? a : b;
    struct ranked *other = a_is_first ? b : a;
    put(&other->sibling, root->child);
    put(&root->child, other);
    return root;
}

/* In pairs from the left, and then all from the right. */
static struct ranked *meld_siblings(struct ranked *first)
{
    struct ranked *pairs = NULL;
    while (first) {
        struct ranked *second = first->sibling;
        struct ranked *rest = second ? second->sibling : NULL;
        struct ranked *pair = meld(first, second);
        pair->sibling = pairs;
        pairs = pair;
        first = rest;
    }
    struct ranked *root = NULL;
    while (pairs) {
        struct ranked *rest = pairs->sibling;
        root = meld(pairs, root);
        pairs = rest;
    }
    return root;
}

void ranking_add_in_turn(struct ranking *ranking, struct ranked *entry, int priority, uint64_t turn)
{
    *entry = (struct ranked){.turn = turn, .priority = priority};
    put(&ranking->first, meld(ranking->first, entry));
}

void ranking_remove(struct ranked *entry)
{
    if (!entry->place)
        return;
    struct ranked *heir = meld_siblings(entry->child);
    if (heir)
        put(&heir->sibling, entry->sibling);
    put(entry->place, heir ? heir : entry->sibling);
    entry->place = NULL;
}
