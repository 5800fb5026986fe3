#include "transport/shm/heap.h"

#include "base/error.h"

#include <limits.h>
#include <stdlib.h>

enum {
    /* A payload starts this far into its block. Users' buffers mostly start just after a page
     * boundary, and copying is slow when the target is a few bytes further into its page than the
     * source is. */
    SKEW = 256,
    COMMIT_UNITS = 64,
    KEPT_UNITS = 1024, /* never trimmed */
    /* Looking at a slot is a cache miss, worth it before a large copy but not a small one. */
    LARGE_UNITS = 16,
    /* How many blocks that are still held one search passes: usually, and when out of room. */
    FEW_HELD = 2,
    MANY_HELD = 64
};

int heap_init(struct heap *heap, const struct segment *segment, char *start, size_t span)
{
    *heap = (struct heap){.segment = segment, .size = span / HEAP_UNIT};
    heap->start = start;
    list_init(&heap->lent);
    freelist_init(&heap->blocks, sizeof(struct block), SIZE_MAX, 32);
    heap->used = calloc(heap->size / 64 + 1, sizeof *heap->used);
    return heap->used ? FROND_OK : FAIL_NOMEM("the map of a heap");
}

void heap_destroy(struct heap *heap)
{
    freelist_clear(&heap->blocks);
    free(heap->used);
}

/* The first unit in [from, end) whose bit is `used`, or `end`. */
static size_t scan(const struct heap *heap, size_t from, size_t end, bool used)
{
    while (from < end) {
        uint64_t bits = (used ? heap->used[from / 64] : ~heap->used[from / 64]) >> from % 64;
        if (bits)
            return min_size(from + (size_t)__builtin_ctzll(bits), end);
        from = round_up(from + 1, 64);
    }
    return end;
}

static void flip(struct heap *heap, size_t from, size_t units)
{
    while (units) {
        size_t count = min_size(units, 64 - from % 64);
        heap->used[from / 64] ^= UINT64_MAX >> (64 - count) << from % 64;
        from += count;
        units -= count;
    }
}

static bool find_room(struct heap *heap, size_t units, size_t *first)
{
    size_t start = heap->first_free = scan(heap, heap->first_free, heap->size, false);
    while (start + units <= heap->size) {
        size_t obstacle = scan(heap, start, start + units, true);
        if (obstacle == start + units) {
            *first = start;
            return true;
        }
        start = scan(heap, obstacle, heap->size, false);
    }
    return false;
}

static bool is_held(struct block *block)
{
    heap_slot *slots = heap_slots(block->public.data, block->public.size);
    for (; block->slots_cleared < block->slots_used; block->slots_cleared++) {
        /* Acquire: the reader has finished with the payload. */
        int reader = atomic_load_explicit(&slots[block->slots_cleared], memory_order_acquire);
        if (reader && segment_state(block->heap->segment, reader - 1) < FROND_RANK_DONE)
            return true;
    }
    return false;
}

/* Blocks that are still held go to the back, so that one lazy reader hides no free ones. */
static void reclaim(struct heap *heap, int held_to_pass)
{
    const struct list *first_held = NULL;
    while (held_to_pass && !list_empty(&heap->lent) && heap->lent.next != first_held) {
        struct block *block = CONTAINER_OF(heap->lent.next, struct block, link);
        if (is_held(block)) {
            first_held = first_held ? first_held : &block->link;
            list_move(&heap->lent, &block->link);
            held_to_pass--;
            continue;
        }
        list_remove(&block->link);
        flip(heap, block->first, block->units);
        heap->first_free = min_size(heap->first_free, block->first);
        freelist_give(&heap->blocks, block);
    }
}

static int commit_up_to(struct heap *heap, size_t top)
{
    heap->recent_top = max_size(heap->recent_top, top);
    if (top <= heap->committed)
        return FROND_OK;
    top = min_size(round_up(top, COMMIT_UNITS), heap->size);
    int error = segment_commit(heap->segment, heap->start + heap->committed * HEAP_UNIT,
                               (top - heap->committed) * HEAP_UNIT);
    if (!error)
        heap->committed = top;
    return error;
}

int heap_allocate(struct heap *heap, size_t size, size_t sends, struct block **allocated)
{
    size_t bytes = SKEW + round_up(size, CACHE_LINE) + max_size(sends, 1) * sizeof(heap_slot);
    size_t units = round_up(bytes, HEAP_UNIT) / HEAP_UNIT;
    if (units >= LARGE_UNITS)
        reclaim(heap, FEW_HELD);
    size_t first = 0;
    if (!find_room(heap, units, &first)) {
        /* Looking at every block again and again would make a flood quadratic. */
        reclaim(heap, heap->swept ? MANY_HELD : INT_MAX);
        heap->swept = true;
        if (!find_room(heap, units, &first))
            return FROND_ERR_AGAIN;
    }
    int error = commit_up_to(heap, first + units);
    if (error)
        return error;
    struct block *block = freelist_take(&heap->blocks);
    if (!block)
        return FROND_ERR_NOMEM;
    *block = (struct block){.public = {heap->start + first * HEAP_UNIT + SKEW, size},
                            heap,
                            .first = first,
                            .units = units};
    flip(heap, first, units);
    heap->swept = false;
    *allocated = block;
    return FROND_OK;
}

void heap_free(struct block *block)
{
    reclaim(block->heap, FEW_HELD);
    list_append(&block->heap->lent, &block->link);
}

void heap_trim(struct heap *heap)
{
    reclaim(heap, INT_MAX);
    size_t top = round_up(heap->committed, COMMIT_UNITS);
    size_t needed = max_size(heap->recent_top, KEPT_UNITS);
    while (top >= needed + COMMIT_UNITS && !heap->used[top / 64 - 1])
        top -= COMMIT_UNITS;
    if (top < heap->committed) {
        segment_decommit(heap->segment, heap->start + top * HEAP_UNIT,
                         (heap->committed - top) * HEAP_UNIT);
        heap->committed = top;
    }
    heap->recent_top = 0;
}
