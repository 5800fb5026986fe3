/* An intrusive, circular, doubly linked list. A link that is in no list points at itself. */
#ifndef FROND_BASE_LIST_H
#define FROND_BASE_LIST_H

#include "base/compiler.h"

#include <stdbool.h>

struct list {
    struct list *next, *previous;
};

/* The body may remove `link`, but no other. */
#define LIST_EACH(link, head)                                                                      \
    for (struct list * (link) = (head)->next, *link##_next = (link)->next; (link) != (head);       \
         (link) = link##_next, link##_next = (link)->next)

static inline void list_init(struct list *list)
{
    list->next = list->previous = list;
}

static inline bool list_empty(const struct list *list)
{
    return list->next == list;
}

/* Puts `link` before `place`, which is the end of the list if `place` is its head. */
static inline void list_append(struct list *place, struct list *link)
{
    link->next = place;
    link->previous = place->previous;
    place->previous->next = link;
    place->previous = link;
}

static inline void list_remove(struct list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

static inline void list_move(struct list *place, struct list *link)
{
    list_remove(link);
    list_append(place, link);
}

#endif
