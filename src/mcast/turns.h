#ifndef FROND_MCAST_TURNS_H
#define FROND_MCAST_TURNS_H

#include <stddef.h>
#include <stdint.h>

/* The order in which to serve a list: higher priorities first, and otherwise as listed. Entries for
 * one rank keep their order, since they must match in it, so an urgent one brings forward those
 * before it. The caller frees *turns, which is NULL if the list is in that order already. */
int turns_by_priority(const int *dests, const int *priorities, size_t count, uint32_t **turns);

#endif
