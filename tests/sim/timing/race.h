/* Times one multicast from rank 0 to every other host, until the last of them holds it. */
#ifndef TESTS_SIM_RACE_H
#define TESTS_SIM_RACE_H

#include "mcast/model.h"
#include "sim/machine/machine.h"

struct lap {
    struct plan plan; /* as the model completed it */
    uint64_t time;
};

struct race {
    struct lap chosen, best;
    unsigned entrants, runners;
};

/* On the running machine, which has one rank on each host. Zeroes in the plan are left to AUTO. */
struct lap lap_run(struct plan plan, size_t size);

/* A time that no schedule of the plan's messages can beat on the machine's network. */
double lap_bound(struct plan plan, size_t size);

/* AUTO against every fixed plan. Those whose bound rules them out are not run. */
struct race race_run(size_t size);

/* AUTO's longest time, when any one of the figures that it was given is `factor` times too high or
 * too low. */
uint64_t race_misled(size_t size, double factor);

#endif
