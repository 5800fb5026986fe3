/* Picks a multicast's tree and chunk size from the network's figures. A pure function. */
#ifndef FROND_MCAST_MODEL_H
#define FROND_MCAST_MODEL_H

#include "core/gauge.h"
#include "mcast/tree.h"

struct workload {
    size_t size;
    uint32_t nodes;    /* the root, and the other hosts: at least 2 */
    size_t route_size; /* of the list of all destinations; each node gets its subtree's share */
    /* Whether the payload travels with the list, in one piece and so by one tree. */
    bool is_whole;
    size_t chunk_max;
};

struct plan {
    struct tree tree;
    size_t chunk; /* from 1 to chunk_max */
};

/* Keeps what `asked` has, and chooses the kind if it is AUTO and the radix and chunk if they are 0.
 * A whole payload that asks for TWO_TREE gets BINARY. */
struct plan model_complete(struct plan asked, const struct network_figures *network,
                           const struct workload *workload);

#endif
