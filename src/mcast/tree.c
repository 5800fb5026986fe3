#include "mcast/tree.h"

/* Filled level by level. */
static void fill_kary(uint32_t radix, uint32_t nodes, uint32_t *parents)
{
    for (uint32_t node = 1; node < nodes; node++)
        parents[node] = (node - 1) / radix;
}

/* In each round, every node that has the payload serves radix - 1 more. */
static void fill_knomial(uint32_t radix, uint32_t nodes, uint32_t *parents)
{
    uint64_t holders = 1;
    for (uint32_t node = 1; node < nodes; node++) {
        if (node == holders * radix)
            holders = node;
        parents[node] = node % (uint32_t)holders;
    }
}

/* Part 0 lines up the odd nodes and then the even ones; part 1 the reverse. Only the first half of
 * a binary heap has children, so no node relays both parts. */
static uint32_t node_in_line(unsigned part, uint32_t nodes, uint32_t place)
{
    uint32_t leaders = (nodes - part) / 2;
    return place <= leaders ? 2 * place - 1 + part : 2 * (place - leaders) - part;
}

static void fill_two_tree(unsigned part, uint32_t nodes, uint32_t *parents)
{
    for (uint32_t place = 1; place < nodes; place++)
        parents[node_in_line(part, nodes, place)] =
            place == 1 ? 0 : node_in_line(part, nodes, place / 2);
}

void tree_parents(struct tree tree, unsigned part, uint32_t nodes, uint32_t *parents)
{
    switch (tree.kind) {
    case FROND_TREE_CHAIN:
        fill_kary(1, nodes, parents);
        break;
    case FROND_TREE_BINARY:
        fill_kary(2, nodes, parents);
        break;
    case FROND_TREE_KARY:
        fill_kary(tree.radix, nodes, parents);
        break;
    case FROND_TREE_BINOMIAL:
        fill_knomial(2, nodes, parents);
        break;
    case FROND_TREE_KNOMIAL:
        fill_knomial(tree.radix, nodes, parents);
        break;
    case FROND_TREE_TWO_TREE:
        fill_two_tree(part, nodes, parents);
        break;
    default:
        fill_kary(nodes, nodes, parents);
    }
}
