/* Sharing out the cores that the launcher may use. */
#ifndef FROND_TOOL_RUN_PLACEMENT_H
#define FROND_TOOL_RUN_PLACEMENT_H

#include "run/plan.h"

#include <hwloc.h>

struct placement {
    hwloc_topology_t topology; /* of the allowed cores; NULL if ranks are not bound */
    int size;
};

/* False if the plan insists on binding and the cores cannot be found. */
bool placement_open(struct placement *placement, const struct plan *plan);

/* Moves this thread to a rank's cores, for the process that it starts next to inherit. */
bool placement_enter(const struct placement *placement, int rank);

/* Gives this thread all the allowed cores again. */
void placement_close(struct placement *placement);

/* A rank's share: neighbouring whole cores, as many as any other rank's to within one. With more
 * ranks than cores, neighbouring ranks share one. Returns false if out of memory. */
bool placement_share(const struct placement *placement, int rank, hwloc_cpuset_t share);

#endif
