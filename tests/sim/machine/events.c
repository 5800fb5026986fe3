#include "sim/machine/events.h"

#include "sim/machine/heap.h"

#include <string.h>

struct slot {
    uint64_t time, order;
    struct event *event;
};

uint64_t virtual_now = SECOND;

/* A binary heap, from index 1. */
static struct slot *queue;
static size_t count, capacity;
static uint64_t next_order;

int __wrap_clock_gettime(clockid_t clock, struct timespec *time);
int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    (void)clock;
    *time = (struct timespec){(time_t)(virtual_now / SECOND), (long)(virtual_now % SECOND)};
    return 0;
}

static bool is_before(const struct slot *a, const struct slot *b)
{
    return a->time != b->time ? a->time < b->time : a->order < b->order;
}

static void put(size_t place, struct slot slot)
{
    queue[place] = slot;
    slot.event->place = place;
}

static void settle(size_t place, struct slot slot)
{
    for (; place > 1 && is_before(&slot, &queue[place / 2]); place /= 2)
        put(place, queue[place / 2]);
    for (size_t child; (child = 2 * place) <= count; place = child) {
        child += child < count && is_before(&queue[child + 1], &queue[child]);
        if (!is_before(&queue[child], &slot))
            break;
        put(place, queue[child]);
    }
    put(place, slot);
}

static void grow(void)
{
    struct slot *old = queue;
    capacity = 2 * capacity + 1024;
    queue = uncounted_allocate(capacity * sizeof *queue);
    if (old)
        memcpy(queue, old, (count + 1) * sizeof *queue);
    uncounted_free(old);
}

void event_schedule(struct event *event, uint64_t time)
{
    if (count + 1 >= capacity)
        grow();
    settle(event->place ? event->place : ++count,
           (struct slot){time > virtual_now ? time : virtual_now, next_order++, event});
}

void event_hasten(struct event *event, uint64_t time)
{
    if (!event->place || time < queue[event->place].time)
        event_schedule(event, time);
}

void event_cancel(struct event *event)
{
    size_t place = event->place;
    if (!place)
        return;
    event->place = 0;
    if (place != count--)
        settle(place, queue[count + 1]);
}

bool events_step(uint64_t deadline)
{
    if (!count || queue[1].time > deadline)
        return false;
    struct event *event = queue[1].event;
    virtual_now = queue[1].time;
    event_cancel(event);
    event->fire(event);
    return true;
}
