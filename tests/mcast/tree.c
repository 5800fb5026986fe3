#include "mcast/tree.h"

#include "support/check.h"
#include "support/unit.h"

#include <stdlib.h>

#define UNSET UINT32_MAX

struct node {
    uint32_t depth, children;
    /* When it has the payload, if each send takes one step and flights take none. */
    uint32_t step;
};

struct built {
    struct tree tree;
    uint32_t count;
    uint32_t *parents;
    struct node *nodes;
};

static const struct tree trees[] = {
    {FROND_TREE_FLAT},
    {FROND_TREE_CHAIN},
    {FROND_TREE_BINARY},
    {FROND_TREE_BINOMIAL},
    {FROND_TREE_TWO_TREE},
    {FROND_TREE_KARY, 2},
    {FROND_TREE_KARY, 3},
    {FROND_TREE_KARY, 16},
    {FROND_TREE_KNOMIAL, 2},
    {FROND_TREE_KNOMIAL, 3},
    {FROND_TREE_KNOMIAL, 7},
    {FROND_TREE_KARY, FROND_RADIX_MAX},
    {FROND_TREE_KNOMIAL, FROND_RADIX_MAX},
};

/* Numbers each node among its siblings, then climbs from it to one whose depth is known. */
static void measure(struct built *built)
{
    struct node *nodes = built->nodes;
    for (uint32_t node = 1; node < built->count; node++) {
        assert_in_range(built->parents[node], 0, built->count - 1);
        nodes[node].step = ++nodes[built->parents[node]].children;
    }
    uint32_t *path = checked_calloc(built->count, sizeof *path);
    for (uint32_t node = 1; node < built->count; node++) {
        uint32_t length = 0;
        for (uint32_t at = node; at && !nodes[at].depth; at = built->parents[at]) {
            assert_true(length < built->count);
            path[length++] = at;
        }
        while (length--) {
            const struct node *parent = &nodes[built->parents[path[length]]];
            nodes[path[length]].depth = parent->depth + 1;
            nodes[path[length]].step += parent->step;
        }
    }
    free(path);
}

static struct built build(struct tree tree, unsigned part, uint32_t count)
{
    struct built built = {tree, count, checked_calloc(count + 1, sizeof(uint32_t)),
                          checked_calloc(count, sizeof(struct node))};
    memset(built.parents, 0xff, (count + 1) * sizeof(uint32_t));
    tree_parents(tree, part, count, built.parents);
    assert_true(built.parents[0] == UNSET && built.parents[count] == UNSET);
    measure(&built);
    return built;
}

static void discard(struct built built)
{
    free(built.parents);
    free(built.nodes);
}

static void for_each_tree(void (*check)(const struct built *))
{
    for (uint32_t count = 1; count < 5000; count += 1 + (count > 130 ? count / 3 : 0))
        for (size_t i = 0; i < LENGTH(trees); i++)
            for (unsigned part = 0; part < tree_parts(trees[i]); part++) {
                struct built built = build(trees[i], part, count);
                check(&built);
                discard(built);
            }
}

static bool is_nomial(struct tree tree)
{
    return tree.kind == FROND_TREE_BINOMIAL || tree.kind == FROND_TREE_KNOMIAL;
}

static uint32_t radix_of(const struct built *built)
{
    if (built->tree.kind == FROND_TREE_FLAT)
        return built->count;
    if (built->tree.kind == FROND_TREE_CHAIN)
        return 1;
    return built->tree.radix ? built->tree.radix : 2;
}

/* The fewest levels below the root that hold every node. */
static uint32_t levels_needed(const struct built *built)
{
    uint64_t radix = radix_of(built), held = 1;
    uint32_t levels = 0;
    if (built->tree.kind == FROND_TREE_TWO_TREE)
        for (; held < built->count; levels++)
            held *= 2;
    for (; held < built->count; levels++)
        held = held * radix + !is_nomial(built->tree);
    return levels;
}

static void check_bounds(const struct built *built)
{
    uint32_t levels = levels_needed(built), radix = radix_of(built);
    uint32_t arity = is_nomial(built->tree) ? levels * (radix - 1) : radix;
    for (uint32_t node = 0; node < built->count; node++) {
        assert_in_range(built->nodes[node].depth, node > 0, levels);
        assert_in_range(built->nodes[node].children, 0, arity);
    }
}

static void every_node_hangs_from_the_root_within_the_arity_and_the_least_depth(void **state)
{
    (void)state;
    for_each_tree(check_bounds);
}

/* In lockstep, all that hold the payload when a round begins send at each of its steps. */
static void check_turns(const struct built *built)
{
    uint32_t radix = radix_of(built), senders = 1, served = 1, step = 0;
    for (uint32_t node = 1; node < built->count; node++) {
        if (node == served) {
            if (step++ % (radix - 1) == 0)
                senders = served;
            served += senders;
        }
        assert_in_range(built->nodes[node].step, 1, step);
    }
}

/* Odd and even nodes take turns at relaying the two trees, so each is compared with its own. */
static void check_order(const struct built *built)
{
    uint32_t stride = tree_parts(built->tree);
    if (is_nomial(built->tree))
        check_turns(built);
    else
        for (uint32_t node = 1; node + stride < built->count; node++)
            assert_true(built->nodes[node].depth <= built->nodes[node + stride].depth);
}

static void a_lower_number_is_no_deeper_or_has_no_later_turn(void **state)
{
    (void)state;
    for_each_tree(check_order);
}

static void the_two_trees_share_no_relay_and_each_takes_one_send_of_the_root(void **state)
{
    (void)state;
    struct tree tree = {FROND_TREE_TWO_TREE};
    for (uint32_t count = 2; count < 300; count++) {
        struct built first = build(tree, 0, count), second = build(tree, 1, count);
        assert_int_equal(first.nodes[0].children, 1);
        assert_int_equal(second.nodes[0].children, 1);
        for (uint32_t node = 1; node < count; node++)
            assert_false(first.nodes[node].children && second.nodes[node].children);
        discard(first);
        discard(second);
    }
}

/* Quadratic work would take hours, far past the test's limit. */
static void a_million_nodes_take_linear_time(void **state)
{
    (void)state;
    for (size_t i = 0; i < LENGTH(trees); i++) {
        struct built built = build(trees[i], 0, SANITIZED ? 100000 : 1000000);
        check_bounds(&built);
        discard(built);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_node_hangs_from_the_root_within_the_arity_and_the_least_depth),
        cmocka_unit_test(a_lower_number_is_no_deeper_or_has_no_later_turn),
        cmocka_unit_test(the_two_trees_share_no_relay_and_each_takes_one_send_of_the_root),
        cmocka_unit_test(a_million_nodes_take_linear_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
