/* The shapes of multicast trees, as pure functions.
 *
 * Node 0 is the root, and the others are hosts in order of priority, so lower numbers sit nearer
 * the root. A node serves its children in the order of their numbers. */
#ifndef FROND_MCAST_TREE_H
#define FROND_MCAST_TREE_H

#include <frond/mcast.h>

#define TREE_PARTS_MAX 2

struct tree {
    frond_tree kind;
    unsigned radix;
};

/* Into how many equal parts the payload is cut. Each has a tree of its own over all the nodes. */
static inline unsigned tree_parts(struct tree tree)
{
    return tree.kind == FROND_TREE_TWO_TREE ? 2 : 1;
}

/* Fills in parents[1] to parents[nodes - 1]. The kind is not AUTO, and a radix that counts is set.
 */
void tree_parents(struct tree tree, unsigned part, uint32_t nodes, uint32_t *parents);

#endif
