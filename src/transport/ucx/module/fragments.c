#include "transport/ucx/module/fragments.h"

#include <assert.h>

#define SLAB_SIZE ((size_t)64 << 10)

/* Control messages must flow though stalled peers hold the whole budget. Windows bound them. */
enum { UNBUDGETED_MAX = 256 };

/* The payload starts on the item's second line. */
static_assert(sizeof(struct fragment) <= CACHE_LINE, "a fragment's front must fit a line");

void fragments_init(struct fragments *fragments, size_t largest, size_t budget)
{
    *fragments = (struct fragments){.budget = budget};
    for (size_t i = FRAGMENT_CLASSES, room = largest; i--; room /= 4) {
        size_t size = CACHE_LINE + round_up(room, CACHE_LINE);
        freelist_init(&fragments->classes[i], size, SIZE_MAX, max_size(SLAB_SIZE / size, 1));
    }
}

void fragments_clear(struct fragments *fragments)
{
    for (size_t i = 0; i < FRAGMENT_CLASSES; i++)
        freelist_clear(&fragments->classes[i]);
}

int fragment_take(struct fragments *fragments, size_t size, frond_fragment **taken)
{
    if (fragments->in_use >= fragments->budget && size > UNBUDGETED_MAX)
        return FROND_ERR_AGAIN;
    struct freelist *home = fragments->classes;
    while (home->item_size < CACHE_LINE + size)
        home++;
    struct fragment *fragment = freelist_take(home);
    if (!fragment)
        return FROND_ERR_NOMEM;
    *fragment = (struct fragment){{(char *)fragment + CACHE_LINE, size}, home, 1};
    fragments->in_use += home->item_size;
    *taken = &fragment->public;
    return FROND_OK;
}

void fragment_unclaim(struct fragments *fragments, struct fragment *fragment)
{
    if (--fragment->claims)
        return;
    fragments->in_use -= fragment->home->item_size;
    freelist_give(fragment->home, fragment);
}
