/* A send keeps its host's link busy for per_message, and per_byte for each byte. The first chunk
 * then reaches the last node after the sends and flights on the tree's slowest path, and each
 * further chunk one turn of the busiest node later. */
#include "mcast/model.h"

#include "base/compiler.h"

#include <float.h>

/* Below this, a chunk costs every relay more processor time than a probe of an idle link shows. */
#define CHUNK_MIN ((size_t)4 << 10)

/* How many times faster a choice must look, to be preferred to one that asks less of the hosts. */
#define SMALLER_CHUNK_MARGIN 1.03
#define RELAYS_MARGIN        1.05 /* over FLAT */
#define TWO_TREE_MARGIN      1.1  /* over CHAIN: two flows share a real link unevenly */

/* In nanoseconds, for one message. */
struct costs {
    double send, flight;
};

struct shape {
    double fanout; /* children of the busiest node */
    double routes; /* how many times the whole route's size is sent on the slowest path */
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

/* The largest sum of digits among the numbers up to `last`. */
static uint32_t largest_digit_sum(uint32_t last, uint32_t radix)
{
    uint32_t sum = 0;
    uint32_t full_sum = 0;
    for (; last >= radix; last /= radix) {
        sum += last % radix;
        full_sum += radix - 1;
    }
    return last + (full_sum > sum ? full_sum - 1 : sum);
}

/* The slowest node is the last of the last full level, or one of the level below that. */
static double kary_path(uint32_t radix, uint32_t nodes, struct costs costs)
{
    uint64_t width = radix;
    uint32_t rest = nodes - 1;
    uint32_t full_levels = 0;
    for (; rest >= width; width *= radix, full_levels++)
        rest -= (uint32_t)width;
    double time = full_levels * (costs.flight + radix * costs.send);
    if (!rest)
        return time;
    return larger(time, (full_levels + 1) * (costs.flight + costs.send) +
                            largest_digit_sum(rest - 1, radix) * costs.send);
}

/* Each digit of a node's number is a round, in which its ancestor either is served as that digit's
 * child or serves all its own. The slowest node is the last, or has one digit less than the last
 * has and the largest digits below that. */
static double knomial_path(uint32_t radix, uint32_t nodes, struct costs costs)
{
    double round = (radix - 1) * costs.send;
    double slowest = 0; /* with low digits up to those of the last node */
    double full = 0;    /* with any low digits */
    for (uint32_t last = nodes - 1; last; last /= radix) {
        uint32_t digit = last % radix;
        double served = costs.flight + digit * costs.send;
        double lower = larger(last < radix ? 0 : round, digit > 1 ? served - costs.send : 0);
        slowest = digit ? larger(slowest + served, full + lower) : slowest + round;
        full += costs.flight + round;
    }
    return slowest;
}

static uint32_t knomial_fanout(uint32_t radix, uint32_t nodes)
{
    uint32_t fanout = 0;
    uint32_t last = nodes - 1;
    for (; last >= radix; last /= radix)
        fanout += radix - 1;
    return fanout + last;
}

static uint32_t radix_of(struct tree tree)
{
    return tree.kind == FROND_TREE_KARY || tree.kind == FROND_TREE_KNOMIAL ? tree.radix : 2;
}

/* When the last node has one message for each part. */
static double path_time(struct tree tree, uint32_t nodes, struct costs costs)
{
    switch (tree.kind) {
    case FROND_TREE_CHAIN:
        return (nodes - 1) * (costs.send + costs.flight);
    case FROND_TREE_BINARY:
    case FROND_TREE_KARY:
        return kary_path(radix_of(tree), nodes, costs);
    case FROND_TREE_BINOMIAL:
    case FROND_TREE_KNOMIAL:
        return knomial_path(radix_of(tree), nodes, costs);
    case FROND_TREE_TWO_TREE:
        return 2 * costs.send + costs.flight + kary_path(2, nodes - 1, costs);
    default:
        return (nodes - 1) * costs.send + costs.flight;
    }
}

static struct shape shape_of(struct tree tree, uint32_t nodes)
{
    uint32_t radix = radix_of(tree);
    switch (tree.kind) {
    case FROND_TREE_CHAIN:
        return (struct shape){1, nodes / 2.0};
    case FROND_TREE_BINARY:
    case FROND_TREE_KARY:
        return (struct shape){radix < nodes ? radix : nodes - 1, radix / (radix - 1.0)};
    case FROND_TREE_BINOMIAL:
    case FROND_TREE_KNOMIAL:
        return (struct shape){knomial_fanout(radix, nodes), 1};
    case FROND_TREE_TWO_TREE:
        return (struct shape){2, 4};
    default:
        return (struct shape){nodes - 1, 1};
    }
}

static double send_time(const struct network_figures *network, size_t size)
{
    return network->per_message + (double)size * network->per_byte;
}

static double total_time(const struct search *search, struct tree tree, struct shape shape,
                         size_t chunks, size_t chunk)
{
    const struct network_figures *network = search->network;
    const struct workload *workload = search->workload;
    struct costs costs = {send_time(network, chunk),
                          larger(network->latency - network->per_message, 0)};
    double routes = shape.routes * (double)workload->route_size * network->per_byte +
                    (workload->is_whole ? 0 : shape.fanout * network->per_message);
    return routes + path_time(tree, workload->nodes, costs) +
           (double)(chunks - 1) * shape.fanout * costs.send;
}

static size_t divide_up(size_t size, size_t divisor)
{
    return (size + divisor - 1) / divisor;
}

/* Large chunks are slow to fill the pipeline, and small ones cost the busiest node more sends. */
static struct estimate estimate(const struct search *search, struct tree tree, struct shape shape)
{
    const struct workload *workload = search->workload;
    size_t part = max_size(divide_up(workload->size, tree_parts(tree)), 1);
    size_t most = search->chunk ? search->chunk : max_size(workload->chunk_max, 1);
    size_t chunks = workload->is_whole ? 1 : divide_up(part, most);
    struct estimate best = {{tree, most},
                            total_time(search, tree, shape, chunks, divide_up(part, chunks))};
    for (double last = best.time; !search->chunk && !workload->is_whole;) {
        chunks += divide_up(chunks, 2);
        size_t chunk = round_up(divide_up(part, chunks), CACHE_LINE);
        double time = total_time(search, tree, shape, chunks, chunk);
        if (chunk < CHUNK_MIN || chunk > most || time >= last)
            break;
        if (time * SMALLER_CHUNK_MARGIN < best.time)
            best = (struct estimate){{tree, chunk}, time};
        last = time;
    }
    return best;
}

static double margin_over(frond_tree best, frond_tree other)
{
    if (best == FROND_TREE_CHAIN && other == FROND_TREE_TWO_TREE)
        return TWO_TREE_MARGIN;
    return best == FROND_TREE_FLAT ? RELAYS_MARGIN : 1;
}

/* False if the root's own sends rule the tree out. */
static bool consider(struct search *search, frond_tree kind, unsigned radix)
{
    struct tree tree = {kind, radix};
    struct shape shape = shape_of(tree, search->workload->nodes);
    double to_beat = search->best.time / margin_over(search->best.plan.tree.kind, kind);
    if (shape.fanout * send_time(search->network, search->workload->size / tree_parts(tree)) >=
        to_beat)
        return false;
    struct estimate other = estimate(search, tree, shape);
    if (other.time < to_beat)
        search->best = other;
    return true;
}

/* A larger radix hardly ever gives the root less to do, and from `nodes` on the tree is flat. */
static void consider_radixes(struct search *search, frond_tree kind)
{
    for (unsigned radix = 2; radix <= FROND_RADIX_MAX; radix += 1 + radix / 4)
        if (!consider(search, kind, radix) || radix >= search->workload->nodes)
            return;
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
    consider_radixes(search, FROND_TREE_KNOMIAL);
    consider_radixes(search, FROND_TREE_KARY);
}

struct plan model_complete(struct plan asked, const struct network_figures *network,
                           const struct workload *workload)
{
    struct tree tree = asked.tree;
    if (tree.kind == FROND_TREE_TWO_TREE && workload->is_whole)
        tree.kind = FROND_TREE_BINARY;
    size_t chunk = min_size(asked.chunk, workload->chunk_max);
    struct search search = {network, workload, chunk, {.time = DBL_MAX}};

    if (tree.kind == FROND_TREE_AUTO)
        consider_all(&search);
    else if (!radix_of(tree))
        consider_radixes(&search, tree.kind);
    else
        consider(&search, tree.kind, tree.radix);
    return search.best.plan;
}
