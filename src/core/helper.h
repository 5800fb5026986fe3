/* The threads that keep a rank moving while its program is elsewhere, in a job of several hosts.
 *
 * One sleeps on the network's descriptor. If the host has other ranks, a second sleeps on the
 * doorbell, since no system call waits for both. They run no notifier. While a thread of the
 * program polls, they stand by, and no message wakes them. */
#ifndef FROND_CORE_HELPER_H
#define FROND_CORE_HELPER_H

#include "core/endpoint.h"

/* With no lock held. All but the first do nothing if there are no helpers. */
int helpers_start(struct endpoint *endpoint);
void helpers_stop(struct endpoint *endpoint);
void helpers_destroy(struct endpoint *endpoint);
/* In a forked child. Async-signal-safe. */
void helpers_abandon(struct endpoint *endpoint);

/* These go round the time that a thread of the program spends awake in a wait. */
void helpers_enter_wait(struct helpers *helpers);
void helpers_leave_wait(struct helpers *helpers);
/* Within that time: sleeps on the endpoint's doorbell, while they watch the network. */
void helpers_cover_sleep(struct helpers *helpers, uint32_t setting, uint64_t timeout);
/* A thread of the program stops polling, so unless another waits, they must take over now. */
void helpers_call(struct helpers *helpers);

/* With the endpoint's lock held; these too do nothing if there are no helpers. The first says that
 * there is work of which no message will tell. The second follows each poll. */
void helpers_alert(struct endpoint *endpoint);
void helpers_note_poll(struct endpoint *endpoint, bool moved);

#endif
