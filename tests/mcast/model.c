/* How good the choices are is judged in the simulator. */
#include "mcast/model.h"

#include "support/check.h"
#include "support/payload.h"
#include "support/unit.h"

#define CHUNK_MAX (64 * KIB)

static struct workload workload_of(size_t size, uint32_t nodes)
{
    return (struct workload){size, nodes, 32 * (size_t)(nodes - 1), size <= 16 * KIB, CHUNK_MAX};
}

static struct plan choose(struct network_figures network, size_t size, uint32_t nodes)
{
    struct workload workload = workload_of(size, nodes);
    return model_complete((struct plan){0}, &network, &workload);
}

/* As likely to be small as large, and often 0. */
static size_t random_magnitude(uint64_t *random, unsigned bits)
{
    return random_below(random, (size_t)1 << random_below(random, bits + 1));
}

static void check_completion(struct plan asked, struct plan plan, const struct workload *workload)
{
    assert_in_range(plan.tree.kind, FROND_TREE_FLAT, FROND_TREE_TWO_TREE);
    assert_in_range(plan.chunk, 1, workload->chunk_max);
    assert_false(workload->is_whole && tree_parts(plan.tree) > 1);
    if (asked.tree.kind == FROND_TREE_TWO_TREE && workload->is_whole)
        assert_int_equal(plan.tree.kind, FROND_TREE_BINARY);
    else if (asked.tree.kind != FROND_TREE_AUTO)
        assert_int_equal(plan.tree.kind, asked.tree.kind);
    if (plan.tree.kind == FROND_TREE_KARY || plan.tree.kind == FROND_TREE_KNOMIAL)
        assert_in_range(plan.tree.radix, 2, FROND_RADIX_MAX);
    if (asked.tree.radix && asked.tree.kind != FROND_TREE_AUTO)
        assert_int_equal(plan.tree.radix, asked.tree.radix);
    if (asked.chunk && asked.chunk <= workload->chunk_max)
        assert_int_equal(plan.chunk, asked.chunk);
    if (!asked.chunk)
        assert_true(plan.chunk >= 4 * KIB || plan.chunk == workload->chunk_max);
}

static void a_plan_is_complete_and_keeps_what_was_asked_whatever_the_figures(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (int round = 0; round < 50000; round++) {
        struct network_figures network = {(double)random_magnitude(&random, 30),
                                          (double)random_magnitude(&random, 24),
                                          (double)random_magnitude(&random, 20) / 1000};
        struct workload workload =
            workload_of(random_magnitude(&random, 40), 2 + (uint32_t)random_magnitude(&random, 24));
        workload.chunk_max = 1 + random_magnitude(&random, 24);
        struct plan asked = {{(frond_tree)random_below(&random, FROND_TREE_TWO_TREE + 1)}};
        if (random_below(&random, 2))
            asked.tree.radix = 2 + (unsigned)random_magnitude(&random, 15);
        if (random_below(&random, 2))
            asked.chunk = random_magnitude(&random, 24);
        check_completion(asked, model_complete(asked, &network, &workload), &workload);
    }
}

static void a_few_bytes_for_a_few_distant_hosts_are_sent_directly(void **state)
{
    (void)state;
    struct network_figures distant = {50000, 1000, 0.8};
    assert_int_equal(choose(distant, 8, 16).tree.kind, FROND_TREE_FLAT);
    assert_int_not_equal(choose(distant, 8, 4096).tree.kind, FROND_TREE_FLAT);
}

static void bulk_data_leaves_each_host_once_on_any_ethernet(void **state)
{
    (void)state;
    for (int latency = 7000; latency <= 600000; latency *= 3)
        for (int per_message = 3000; per_message <= 90000; per_message *= 3)
            for (int per_byte = 4; per_byte <= 240; per_byte *= 3) {
                struct network_figures network = {latency, per_message, per_byte};
                frond_tree kind = choose(network, 4 * MIB, 16).tree.kind;
                assert_true(kind == FROND_TREE_CHAIN || kind == FROND_TREE_TWO_TREE);
            }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plan_is_complete_and_keeps_what_was_asked_whatever_the_figures),
        cmocka_unit_test(a_few_bytes_for_a_few_distant_hosts_are_sent_directly),
        cmocka_unit_test(bulk_data_leaves_each_host_once_on_any_ethernet),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
