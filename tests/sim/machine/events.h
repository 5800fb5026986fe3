/* Virtual time. The library reads it too, because clock_gettime is wrapped at link time. */
#ifndef TESTS_SIM_EVENTS_H
#define TESTS_SIM_EVENTS_H

#include "base/clock.h"

#include <stdbool.h>
#include <stddef.h>

struct event {
    void (*fire)(struct event *event);
    size_t place; /* in the queue; 0 while it is not due */
};

/* In nanoseconds. */
extern uint64_t virtual_now;

/* Moves the event if it is already due. Those of equal time fire in the order of these calls. */
void event_schedule(struct event *event, uint64_t time);
/* The same, unless it is already due no later. */
void event_hasten(struct event *event, uint64_t time);
void event_cancel(struct event *event);

/* Fires the next event, if one is due by `deadline`. */
bool events_step(uint64_t deadline);

#endif
