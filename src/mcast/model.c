/* A send keeps its host's link busy for per_message, and per_byte for each byte. The first chunk
 * then reaches the last node after the sends and flights on the tree's slowest path, and each
 * further chunk one turn of the busiest node later. */
#include "mcast/model.h"

#include <float.h>

/* Below this, a chunk costs every relay more processor time than a probe of an idle link shows. */
#define CHUNK_MIN ((size_t)4 << 10)
/* How much slower a larger chunk may look and still be preferred, for the same reason. */
#define CHUNK_TOLERANCE 1.03

/* What the cost of a tree depends on. */
struct shape {
    double hops;   /* links on the slowest path */
    double sends;  /* on that path, counting those to siblings that are served first */
    double fanout; /* children of the busiest node */
    double routes; /* how many times the whole route's size is sent on that path */
};

struct estimate {
    struct plan plan;
    double time;
};

struct search {
    const struct network_figures *network;
    const struct workload *workload;
    size_t chunk; /* or 0, to choose */
    struct estimate best;
};

static double larger(double a, double b)
{
    return a > b ? a : b;
}

static struct shape flat_shape(uint32_t nodes)
{
    return (struct shape){1, nodes - 1, nodes - 1, 1};
}

static struct shape chain_shape(uint32_t nodes)
{
    return (struct shape){nodes - 1, nodes - 1, 1, nodes / 2.0};
}

/* The last level fills from the left, so the root's later children may not reach down to it. */
static struct shape kary_shape(uint32_t radix, uint32_t nodes)
{
    if (nodes - 1 <= radix)
        return flat_shape(nodes);
    uint64_t width = 1;
    uint32_t rest = nodes - 1, full_levels = 0;
    for (; rest > width * radix; full_levels++) {
        width *= radix;
        rest -= (uint32_t)width;
    }
    double sends = (double)full_levels * radix + (double)rest / (double)width;
    return (struct shape){full_levels + 1, sends, radix, radix / (radix - 1.0)};
}

/* A node is as deep as its number has nonzero digits. */
static struct shape knomial_shape(uint32_t radix, uint32_t nodes)
{
    uint64_t holders = 1, first_deepest = 1;
    uint32_t full_rounds = 0;
    for (; holders * radix < nodes; full_rounds++) {
        holders *= radix;
        first_deepest += holders;
    }
    uint32_t fanout = full_rounds * (radix - 1) + (nodes - 1) / (uint32_t)holders;
    return (struct shape){full_rounds + (first_deepest < nodes), fanout, fanout, 1};
}

/* A node's two sends of half the payload weigh as much as one send of all of it. */
static struct shape two_tree_shape(uint32_t nodes)
{
    struct shape below = nodes > 2 ? kary_shape(2, nodes - 1) : (struct shape){0};
    return (struct shape){below.hops + 1, below.sends + 2, 2, below.routes + 2};
}

static struct shape shape_of(struct tree tree, uint32_t nodes)
{
    switch (tree.kind) {
    case FROND_TREE_CHAIN:
        return chain_shape(nodes);
    case FROND_TREE_BINARY:
        return kary_shape(2, nodes);
    case FROND_TREE_KARY:
        return kary_shape(tree.radix, nodes);
    case FROND_TREE_BINOMIAL:
        return knomial_shape(2, nodes);
    case FROND_TREE_KNOMIAL:
        return knomial_shape(tree.radix, nodes);
    case FROND_TREE_TWO_TREE:
        return two_tree_shape(nodes);
    default:
        return flat_shape(nodes);
    }
}

/* What does not depend on the chunk: the flights, the route, and the busiest node's bytes. */
static double base_time(const struct search *search, const struct shape *shape, double part)
{
    const struct network_figures *network = search->network;
    double flight = larger(network->latency - network->per_message, 0);
    double bytes = shape->routes * (double)search->workload->route_size + shape->fanout * part;
    return shape->hops * flight + shape->sends * network->per_message + bytes * network->per_byte;
}

/* Large chunks are slow to fill the pipeline, and small ones cost the busiest node more sends. */
static double chunk_time(const struct search *search, const struct shape *shape, double part,
                         size_t chunk)
{
    const struct network_figures *network = search->network;
    bool is_whole = search->workload->is_whole;
    double piece = is_whole || part < (double)chunk ? part : (double)chunk;
    double chunks = is_whole ? 0 : larger(part / (double)chunk, 1);
    return (shape->sends - shape->fanout) * piece * network->per_byte +
           chunks * shape->fanout * network->per_message;
}

static void consider(struct search *search, frond_tree kind, unsigned radix)
{
    const struct workload *workload = search->workload;
    struct tree tree = {kind, radix};
    struct shape shape = shape_of(tree, workload->nodes);
    double part = (double)workload->size / tree_parts(tree);
    double base = base_time(search, &shape, part);
    if (base >= search->best.time)
        return;

    size_t chunk = search->chunk ? search->chunk : workload->chunk_max;
    double time = base + chunk_time(search, &shape, part, chunk);
    bool is_open = !search->chunk && !workload->is_whole;
    for (size_t smaller = chunk / 2; is_open && smaller >= CHUNK_MIN; smaller /= 2) {
        double other = base + chunk_time(search, &shape, part, smaller);
        if (other * CHUNK_TOLERANCE < time) {
            time = other;
            chunk = smaller;
        }
    }
    if (time < search->best.time)
        search->best = (struct estimate){{tree, chunk}, time};
}

/* A radix that makes the tree flat ends the search, as does one whose first turn takes too long. */
static void consider_radixes(struct search *search, frond_tree kind)
{
    const struct network_figures *network = search->network;
    double send = network->per_message + (double)search->workload->size * network->per_byte;
    for (unsigned radix = 2; radix <= FROND_RADIX_MAX; radix += 1 + radix / 4) {
        if ((radix - 1) * send >= search->best.time)
            return;
        consider(search, kind, radix);
        if (radix >= search->workload->nodes)
            return;
    }
}

/* The first of equals wins, so the simpler trees come first. */
static void consider_all(struct search *search)
{
    consider(search, FROND_TREE_FLAT, 0);
    if (search->workload->nodes <= 2)
        return;
    consider(search, FROND_TREE_CHAIN, 0);
    if (!search->workload->is_whole)
        consider(search, FROND_TREE_TWO_TREE, 0);
    consider_radixes(search, FROND_TREE_KARY);
    consider_radixes(search, FROND_TREE_KNOMIAL);
}

struct plan model_complete(struct plan asked, const struct network_figures *network,
                           const struct workload *workload)
{
    struct tree tree = asked.tree;
    if (tree.kind == FROND_TREE_TWO_TREE && workload->is_whole)
        tree.kind = FROND_TREE_BINARY;
    size_t chunk = asked.chunk < workload->chunk_max ? asked.chunk : workload->chunk_max;
    struct search search = {network, workload, chunk, {.time = DBL_MAX}};

    if (tree.kind == FROND_TREE_AUTO)
        consider_all(&search);
    else if (!tree.radix && (tree.kind == FROND_TREE_KARY || tree.kind == FROND_TREE_KNOMIAL))
        consider_radixes(&search, tree.kind);
    else
        consider(&search, tree.kind, tree.radix);
    return search.best.plan;
}
