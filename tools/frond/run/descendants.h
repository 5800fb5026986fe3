/* Every process below this one, which must be a subreaper. */
#ifndef FROND_TOOL_RUN_DESCENDANTS_H
#define FROND_TOOL_RUN_DESCENDANTS_H

#include <stdbool.h>
#include <sys/types.h>

/* Signals all but those in `spared_group`, which may be 0. One that is forked meanwhile can be
 * missed, so a caller that must end them all repeats this until none remains. */
void descendants_signal(int number, pid_t spared_group);

/* Whether a process is on its way out, or gone. */
bool descendant_is_dying(pid_t pid);

/* Reaps dead children, up to the first that `reaped_elsewhere`, which may be NULL, claims. Returns
 * whether any descendant remains. */
bool descendants_reap(bool (*reaped_elsewhere)(const void *context, pid_t pid),
                      const void *context);

#endif
