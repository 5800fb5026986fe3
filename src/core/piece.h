/* A copy of a part of a payload, for a list of such. Each is freed with `free`. */
#ifndef FROND_CORE_PIECE_H
#define FROND_CORE_PIECE_H

#include "base/copy.h"
#include "base/list.h"

#include <stdlib.h>

struct piece {
    struct list link;
    size_t offset, size;
    char bytes[];
};

static inline struct piece *piece_at(struct list *link)
{
    return CONTAINER_OF(link, struct piece, link);
}

/* Counts what is around it, so that many tiny pieces cannot outgrow a budget. */
static inline size_t piece_charge(size_t size)
{
    return size + 256;
}

/* Adds a piece to the end of a list, and its charge to *used. False if that would pass `budget`, or
 * there is no memory. */
static inline bool piece_keep(struct list *pieces, size_t offset, const void *data, size_t size,
                              size_t *used, size_t budget)
{
    struct piece *piece =
        *used + piece_charge(size) <= budget ? malloc(sizeof *piece + size) : NULL;
    if (!piece)
        return false;
    piece->offset = offset;
    piece->size = size;
    copy_bytes(piece->bytes, data, size);
    list_append(pieces, &piece->link);
    *used += piece_charge(size);
    return true;
}

/* Drops the pieces at the start of a list that end by `offset`. */
static inline void pieces_drop(struct list *pieces, size_t offset, size_t *used)
{
    LIST_EACH (link, pieces) {
        struct piece *piece = piece_at(link);
        if (piece->offset + piece->size > offset)
            return;
        list_remove(link);
        *used -= piece_charge(piece->size);
        free(piece);
    }
}

#endif
