/* A futex word that a rank's threads sleep on, and that its threads and its peers ring.
 *
 * A sleeper sets the bell, looks for work once more, and sleeps. A ringer publishes work and then
 * reads the bell, with no fence between: one would stall every send on another core's cache. So a
 * ringer can miss a bell that was set in the instant when its own store was still on the way, and
 * the first sleep after setting the bell must be short: DOORBELL_FIRST_SLEEP. */
#ifndef FROND_BASE_DOORBELL_H
#define FROND_BASE_DOORBELL_H

#include "base/clock.h"
#include "base/compiler.h"

#include <stdatomic.h>

#define DOORBELL_FIRST_SLEEP MILLISECOND

/* Odd while set. Ringing counts up, so a sleeper cannot take a later setting for its own. */
struct frond_doorbell {
    _Atomic uint32_t word;
};

void doorbell_wake(struct frond_doorbell *bell, uint32_t setting);

static inline void doorbell_ring(struct frond_doorbell *bell)
{
    atomic_signal_fence(memory_order_seq_cst);
    uint32_t word = atomic_load_explicit(&bell->word, memory_order_relaxed);
    if (UNLIKELY(word & 1))
        doorbell_wake(bell, word);
}

/* Returns the setting to sleep on. */
static inline uint32_t doorbell_set(struct frond_doorbell *bell)
{
    return atomic_fetch_or(&bell->word, 1) | 1;
}

/* Returns when the bell has rung since `setting`, after `timeout` nanoseconds, or on a signal. */
void doorbell_sleep(struct frond_doorbell *bell, uint32_t setting, uint64_t timeout);

#endif
