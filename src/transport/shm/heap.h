/* Blocks in a part of the segment that one member writes and others read.
 *
 * All bookkeeping is private to the owner. After a block's payload comes a slot for each time that
 * it was sent, naming the reader, who clears it when done. So readers share no counter, and the
 * owner can take back what a dead reader held. */
#ifndef FROND_TRANSPORT_SHM_HEAP_H
#define FROND_TRANSPORT_SHM_HEAP_H

#include "base/freelist.h"
#include "base/list.h"
#include "transport/shm/segment.h"

#define HEAP_UNIT 1024U

/* A member's number plus one, or zero. */
typedef _Atomic uint16_t heap_slot;

struct heap {
    const struct segment *segment;
    char *start;
    uint64_t *used; /* a bit for each unit */
    /* In units. */
    size_t size, first_free, committed, recent_top;
    struct list lent; /* blocks that only readers still need, oldest first */
    bool swept;       /* all were looked at, and nothing has been allocated since */
    struct freelist blocks;
};

struct block {
    frond_fragment public;
    struct heap *heap;
    struct list link;
    size_t first, units;
    uint32_t slots_used, slots_cleared;
};

/* How much of the segment a heap needs to hold a payload of `capacity` bytes. */
static inline size_t heap_span(size_t capacity)
{
    return capacity ? round_up(capacity, 4096) + 4096 : 0;
}

int heap_init(struct heap *heap, const struct segment *segment, char *start, size_t span);
void heap_destroy(struct heap *heap);

/* The lowest place that fits, which is the likeliest to be in cache. FROND_ERR_AGAIN if none. */
int heap_allocate(struct heap *heap, size_t size, size_t sends, struct block **allocated);

/* The block returns to the heap once its slots are clear. */
void heap_free(struct block *block);

/* Gives the kernel back the memory that has not been needed since the last call. */
void heap_trim(struct heap *heap);

static inline heap_slot *heap_slots(void *data, size_t size)
{
    return (heap_slot *)(void *)((char *)data + round_up(size, CACHE_LINE));
}

#endif
