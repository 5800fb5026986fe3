#include "run/placement.h"

#include <sched.h>
#include <stdlib.h>

#define PLUGINS_VARIABLE "HWLOC_PLUGINS_PATH"

/* hwloc's plugins find devices, and loading them takes longer than all the rest of a launch. */
static bool init_without_plugins(hwloc_topology_t *topology)
{
    bool hidden = !getenv(PLUGINS_VARIABLE) && !setenv(PLUGINS_VARIABLE, "", 0);
    bool ready = !hwloc_topology_init(topology);
    if (hidden)
        unsetenv(PLUGINS_VARIABLE);
    return ready;
}

static hwloc_topology_t discover(void)
{
    hwloc_topology_t topology = NULL;
    if (!init_without_plugins(&topology))
        return NULL;
    hwloc_topology_set_cache_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    /* Left to change the binding, discovery would visit every core in turn. */
    if (!hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM |
                                                HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING |
                                                HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING) &&
        !hwloc_topology_load(topology))
        return topology;
    hwloc_topology_destroy(topology);
    return NULL;
}

/* Hardware threads stand in for cores on a machine that reports none. */
static int core_depth(hwloc_topology_t topology)
{
    return hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
}

static unsigned count_cores(hwloc_topology_t topology)
{
    return hwloc_get_nbobjs_by_depth(topology, core_depth(topology));
}

/* Whether it is clear without discovery that ranks keep the launcher's own cores. */
static bool is_plainly_unbound(const struct plan *plan)
{
    cpu_set_t allowed;
    if (plan->binding == BIND_NONE || plan->size == 1)
        return true;
    return plan->binding == BIND_IF_ENOUGH_CORES &&
           !sched_getaffinity(0, sizeof allowed, &allowed) && CPU_COUNT(&allowed) < plan->size;
}

bool placement_open(struct placement *placement, const struct plan *plan)
{
    *placement = (struct placement){.size = plan->size};
    if (is_plainly_unbound(plan))
        return true;
    placement->topology = discover();
    if (plan->binding == BIND_CORE)
        return placement->topology != NULL;
    if (placement->topology && count_cores(placement->topology) < (unsigned)plan->size)
        placement_close(placement);
    return true;
}

bool placement_share(const struct placement *placement, int rank, hwloc_cpuset_t share)
{
    hwloc_topology_t topology = placement->topology;
    unsigned cores = count_cores(topology);
    unsigned core = (unsigned)rank * cores / (unsigned)placement->size;
    unsigned end = (unsigned)(rank + 1) * cores / (unsigned)placement->size;
    hwloc_bitmap_zero(share);
    do {
        hwloc_obj_t object = hwloc_get_obj_by_depth(topology, core_depth(topology), core);
        if (hwloc_bitmap_or(share, share, object->cpuset))
            return false;
    } while (++core < end);
    return true;
}

bool placement_enter(const struct placement *placement, int rank)
{
    if (!placement->topology)
        return true;
    hwloc_cpuset_t share = hwloc_bitmap_alloc();
    bool bound = share && placement_share(placement, rank, share) &&
                 !hwloc_set_cpubind(placement->topology, share, HWLOC_CPUBIND_THREAD);
    hwloc_bitmap_free(share);
    return bound;
}

void placement_close(struct placement *placement)
{
    hwloc_topology_t topology = placement->topology;
    if (!topology)
        return;
    hwloc_set_cpubind(topology, hwloc_topology_get_topology_cpuset(topology), HWLOC_CPUBIND_THREAD);
    hwloc_topology_destroy(topology);
    placement->topology = NULL;
}
