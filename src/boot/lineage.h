/* A process and its ancestors, in a form that another rank can compare with its own. */
#ifndef FROND_BOOT_LINEAGE_H
#define FROND_BOOT_LINEAGE_H

#include <stdbool.h>
#include <stdint.h>

#define LINEAGE_DEPTH 12

struct lineage {
    /* Where the process ids mean something. `pid_namespace` is 0 if that is unknown. */
    char kernel[40];
    uint64_t pid_namespace;
    /* The process, its parent, and so on up to but without init; then zeros. */
    int32_t pids[LINEAGE_DEPTH];
};

/* Of this process. What /proc does not tell is left out. */
void lineage_read(struct lineage *lineage);

/* Whether a process id means the same process to both. */
bool lineage_shares_pids(const struct lineage *one, const struct lineage *other);

/* The nearest ancestor of `all[me]` from which every other process that shares its ids descends
 * too. 0 if there is none but init, or no other such process. */
int lineage_common_ancestor(const struct lineage *all, int count, int me);

#endif
