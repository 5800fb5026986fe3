/* A node can start only once its route has come, must then push all its
 * children's bytes through its link, and the last of them must still go down some child's subtree.
 * That holds in whatever order it sends, and whatever windows and acknowledgements add. */
#include "sim/timing/race.h"

#include "mcast/route.h"
#include "support/check.h"

#include <stdlib.h>

struct node {
    uint32_t span, children;
    uint32_t height, least_child_height;
    double start;
};

struct cargo {
    size_t bytes, chunk;
    bool is_whole;
};

static double cost(size_t messages, size_t bytes)
{
    const struct medium *network = &machine.blueprint.network;
    return (double)(messages * network->per_message) + (double)bytes * network->per_byte;
}

/* Each node after its parent. */
static void sort_by_depth(const uint32_t *parents, uint32_t count, uint32_t *order)
{
    bool *is_placed = checked_calloc(count, sizeof *is_placed);
    is_placed[0] = true;
    for (uint32_t placed = 1; placed < count;)
        for (uint32_t node = 1; node < count; node++)
            if (!is_placed[node] && is_placed[parents[node]]) {
                is_placed[node] = true;
                order[placed++] = node;
            }
    free(is_placed);
}

static void add_child(struct node *parent, struct node *child)
{
    child->span++;
    parent->span += child->span;
    if (parent->children++ == 0 || child->height < parent->least_child_height)
        parent->least_child_height = child->height;
    if (child->height >= parent->height)
        parent->height = child->height + 1;
}

static double finish_below(const struct node *node, uint32_t stops, struct cargo cargo)
{
    double latency = (double)machine.blueprint.network.latency;
    size_t messages = cargo.is_whole ? 1 : 1 + (cargo.bytes + cargo.chunk - 1) / cargo.chunk;
    double busy =
        cost(node->children * messages, node->children * cargo.bytes + stops * sizeof(struct stop));
    return node->start + busy + latency + node->least_child_height * (latency + cost(1, 0));
}

static double bound_tree(const uint32_t *parents, uint32_t count, struct cargo cargo)
{
    struct node *nodes = checked_calloc(count, sizeof *nodes);
    uint32_t *order = checked_calloc(count, sizeof *order);
    sort_by_depth(parents, count, order);
    for (uint32_t i = count - 1; i; i--)
        add_child(&nodes[parents[order[i]]], &nodes[order[i]]);
    double latency = (double)machine.blueprint.network.latency;
    /* A flat tree of whole payloads is sent with no routes. */
    double bound = finish_below(nodes, nodes->height > 1 ? count - 1 : 0, cargo);
    for (uint32_t i = 1; i < count; i++) {
        struct node *node = &nodes[order[i]];
        size_t bytes = node->span * sizeof(struct stop) + (cargo.is_whole ? cargo.bytes : 0);
        node->start = nodes[parents[order[i]]].start + cost(1, bytes) + latency;
        double finish = node->children ? finish_below(node, node->span - 1, cargo) : 0;
        bound = finish > bound ? finish : bound;
    }
    free(order);
    free(nodes);
    return bound;
}

double lap_bound(struct plan plan, size_t size)
{
    uint32_t count = (uint32_t)machine.size;
    uint32_t *parents = checked_calloc(count, sizeof *parents);
    tree_parents(plan.tree, 0, count, parents);
    double bound =
        bound_tree(parents, count,
                   (struct cargo){size / tree_parts(plan.tree), plan.chunk, size <= WHOLE_MAX});
    free(parents);
    /* The clock drops fractions of a nanosecond. */
    return 0.99 * bound;
}
