#include "base/wait.h"

#include <sched.h>
#include <unistd.h>

/* Reading the clock takes longer than a look. */
enum { LOOKS_PER_CLOCK = 64 };

/* Waking a sleeper takes tens of microseconds, which is small beside this. */
#define AWAKE_TIME MILLISECOND

/* Among many ranks one yield can outlast AWAKE_TIME while using almost no CPU. */
enum { LEAST_LOOKS = 32 };

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

enum wait_step waiter_pause(struct waiter *waiter, enum wait_company company)
{
    static const uint64_t spin_time[] = {
        [WAIT_ALONE] = 50 * MICROSECOND, [WAIT_AMONG_THREADS] = 2 * MICROSECOND};
    bool spinning = company != WAIT_CROWDED && waiter->idle < spin_time[company];
    if (++waiter->looks % (spinning ? LOOKS_PER_CLOCK : 4) == 0) {
        uint64_t now = clock_now();
        if (!waiter->started)
            waiter->started = now;
        waiter->idle = now - waiter->started;
    }
    if (spinning) {
        if (waiter->started)
            relax();
        return WAIT_SPUN;
    }
    if (waiter->idle >= AWAKE_TIME && waiter->looks >= LEAST_LOOKS)
        return WAIT_SHOULD_SLEEP;
    sched_yield();
    return WAIT_YIELDED;
}

void wait_back_off(unsigned tries)
{
    if (tries < 100)
        relax();
    else if (tries < 1000)
        sched_yield();
    else
        usleep(100);
}
