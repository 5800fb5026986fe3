#ifndef FROND_CORE_SHUTDOWN_H
#define FROND_CORE_SHUTDOWN_H

#include "core/endpoint.h"

/* Brings every operation to an end, and returns when every other rank has done so or died. The
 * endpoint can then be destroyed. FROND_ERR_STATE if another thread has begun this. */
int shutdown_run(struct endpoint *endpoint, struct thread *thread);

/* The same in steps, for a caller that makes the progress itself. The second returns whether the
 * endpoint can be destroyed. */
int shutdown_begin(struct endpoint *endpoint, struct thread *thread);
bool shutdown_advance(struct endpoint *endpoint, struct thread *thread);

/* For a rank whose start has failed: drops what ranks that did start have sent it. */
void shutdown_abort(struct endpoint *endpoint);

#endif
