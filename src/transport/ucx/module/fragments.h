/* Buffers for payloads, in a few sizes. Each lives until its owner and its sends have let go. */
#ifndef FROND_TRANSPORT_UCX_FRAGMENTS_H
#define FROND_TRANSPORT_UCX_FRAGMENTS_H

#include "base/freelist.h"

#include <frond/transport.h>

#define FRAGMENT_CLASSES 6

struct fragment {
    frond_fragment public;
    struct freelist *home;
    size_t claims;
};

struct fragments {
    struct freelist classes[FRAGMENT_CLASSES]; /* from small to large */
    size_t in_use, budget;
};

void fragments_init(struct fragments *fragments, size_t largest, size_t budget);
void fragments_clear(struct fragments *fragments);

/* The caller has the one claim. FROND_ERR_AGAIN while the budget is used up. */
int fragment_take(struct fragments *fragments, size_t size, frond_fragment **taken);
void fragment_unclaim(struct fragments *fragments, struct fragment *fragment);

static inline struct fragment *fragment_of(frond_fragment *fragment)
{
    return CONTAINER_OF(fragment, struct fragment, public);
}

#endif
