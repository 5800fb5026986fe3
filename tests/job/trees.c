/* Choosing a tree. Its shape shows in how many bytes each rank puts on the network. */
#include "job/harness/traffic.h"
#include "support/sockets.h"

enum { RANKS = 7 };
#define SIZE (256 * KIB)

static const struct shape {
    frond_mcast_opts opts;
    int halves[RANKS]; /* of the payload, that each rank sends when rank 0 is the root */
} shapes[] = {
    [FROND_TREE_FLAT] = {{.tree = FROND_TREE_FLAT}, {12}},
    [FROND_TREE_CHAIN] = {{.tree = FROND_TREE_CHAIN}, {2, 2, 2, 2, 2, 2}},
    [FROND_TREE_BINARY] = {{.tree = FROND_TREE_BINARY}, {4, 4, 4}},
    [FROND_TREE_KARY] = {{.tree = FROND_TREE_KARY, .radix = 3}, {6, 6}},
    [FROND_TREE_BINOMIAL] = {{.tree = FROND_TREE_BINOMIAL}, {6, 4, 2}},
    [FROND_TREE_KNOMIAL] = {{.tree = FROND_TREE_KNOMIAL, .radix = 3}, {8, 2, 2}},
    [FROND_TREE_TWO_TREE] = {{.tree = FROND_TREE_TWO_TREE}, {2, 2, 2, 2, 2, 1, 1}},
};

#define FIRST_SHAPE   (shapes + FROND_TREE_FLAT)
#define END_OF_SHAPES (shapes + LENGTH(shapes))

/* Multicasts from rank 0 to the others, and gives the halves of a payload that this rank moved. */
static struct sockets spread(frond_comm *comm, const frond_mcast_opts *opts)
{
    static char data[SIZE];
    struct sockets before = sockets_count();
    meet();
    payload_fill(data, SIZE, (uint64_t)me);
    CHECK_OK(me ? frond_recv(comm, 0, 1, data, SIZE, NULL)
                : frond_mcast(comm, everyone() + 1, (size_t)ranks - 1, 1, data, SIZE, opts));
    payload_check(data, SIZE, 0);
    meet();
    struct sockets after = sockets_count();
    return (struct sockets){.sent = (after.sent - before.sent) / (int64_t)(SIZE / 2),
                            .received = (after.received - before.received) / (int64_t)(SIZE / 2)};
}

static void check_shape(frond_comm *comm, const frond_mcast_opts *opts, const struct shape *shape)
{
    check_context("tree %d", shape->opts.tree);
    CHECK_EQUAL(spread(comm, opts).sent, shape->halves[me]);
}

JOB_TEST(a_call_chooses_its_tree_over_the_communicators_and_the_jobs, .ranks = RANKS,
         .hosts = OWN_HOSTS, .settings = A_HOST_EACH "mcast_tree=flat")
{
    CHECK_OK(frond_mcast_set_default_tree(world, FROND_TREE_KARY, 5));
    for (const struct shape *shape = FIRST_SHAPE; shape < END_OF_SHAPES; shape++)
        check_shape(world, &shape->opts, shape);
}

JOB_TEST(a_communicator_chooses_its_own_tree_until_it_goes_back_to_the_jobs, .ranks = RANKS,
         .hosts = OWN_HOSTS, .settings = A_HOST_EACH "mcast_tree=binary")
{
    frond_comm *comm = NULL;
    CHECK_OK(frond_comm_dup(world, &comm));
    for (const struct shape *shape = FIRST_SHAPE; shape < END_OF_SHAPES; shape++) {
        if (me == 0)
            CHECK_OK(frond_mcast_set_default_tree(comm, shape->opts.tree, shape->opts.radix));
        check_shape(comm, NULL, shape);
    }
    check_shape(world, NULL, &shapes[FROND_TREE_BINARY]);
    CHECK_OK(frond_mcast_set_default_tree(comm, FROND_TREE_AUTO, 0));
    check_shape(comm, NULL, &shapes[FROND_TREE_BINARY]);
}

JOB_TEST(a_setting_chooses_the_jobs_tree, .ranks = RANKS, .hosts = OWN_HOSTS,
         .settings = A_HOST_EACH "mcast_radix=3", .joins_itself = true)
{
    static const char *const settings[LENGTH(shapes)] = {
        [FROND_TREE_FLAT] = "mcast_tree=flat",         [FROND_TREE_CHAIN] = "mcast_tree=chain",
        [FROND_TREE_BINARY] = "mcast_tree=binary",     [FROND_TREE_KARY] = "mcast_tree=kary",
        [FROND_TREE_BINOMIAL] = "mcast_tree=binomial", [FROND_TREE_KNOMIAL] = "mcast_tree=knomial",
        [FROND_TREE_TWO_TREE] = "mcast_tree=two_tree"};
    const struct shape *first = SANITIZED ? &shapes[FROND_TREE_KNOMIAL] : FIRST_SHAPE;
    for (const struct shape *shape = first; shape < END_OF_SHAPES; shape++) {
        CHECK_OK(try_join(&(frond_init_opts){(const char *[]){settings[shape->opts.tree], NULL}}));
        check_shape(world, NULL, shape);
        leave();
    }
}

JOB_TEST(higher_priorities_sit_nearer_the_root, .ranks = RANKS, .hosts = OWN_HOSTS,
         .settings = A_HOST_EACH)
{
    frond_mcast_opts opts = {.tree = FROND_TREE_BINOMIAL, .priorities = (int[]){1, 2, 3, 4, 5, 6}};
    CHECK_EQUAL(spread(world, &opts).sent,
                shapes[FROND_TREE_BINOMIAL].halves[(RANKS - me) % RANKS]);
}

JOB_TEST(every_tree_brings_one_copy_to_a_host, .ranks = RANKS, .hosts = OWN_HOSTS,
         .settings = HOSTS_OF_TWO)
{
    for (frond_tree tree = FROND_TREE_AUTO; tree <= FROND_TREE_TWO_TREE; tree++) {
        int64_t halves[RANKS + 1] = {0};
        int64_t mine = spread(world, &(frond_mcast_opts){.tree = tree}).received;
        CHECK_OK(frond_allgather(world, &mine, sizeof mine, halves));
        check_context("tree %d", tree);
        CHECK_EQUAL(halves[me & ~1] + halves[me | 1], me < 2 ? 0 : 2);
    }
}

JOB_TEST(every_tree_delivers_every_size_from_every_root, .ranks = RANKS, .hosts = OWN_HOSTS,
         .settings = HOSTS_OF_TWO)
{
    static const size_t sizes[] = {0, 1, SMALL, 16 * KIB, 16 * KIB + 1, MEDIUM, LARGE};
    for (const struct shape *shape = FIRST_SHAPE; shape < END_OF_SHAPES; shape++) {
        for (size_t i = 0; i < LENGTH(sizes); i++) {
            int root = (int)((i + shape->opts.tree) % RANKS);
            check_context("tree %d, %zu bytes", shape->opts.tree, sizes[i]);
            struct operation receive = start_recv(root, i, sizes[i]);
            if (me == root)
                finish_send(start_mcast(everyone(), RANKS, i, sizes[i], &shape->opts));
            finish_recv(receive, root, i, sizes[i]);
        }
    }
}

static void check_refused(int tree, int radix, const char *detail)
{
    frond_mcast_opts opts = {.tree = (frond_tree)tree, .radix = radix};
    CHECK_CODE(frond_mcast(world, everyone(), (size_t)ranks, 1, NULL, 0, &opts), FROND_ERR_ARG);
    CHECK_DETAIL(detail);
    CHECK_CODE(frond_mcast_set_default_tree(world, opts.tree, radix), FROND_ERR_ARG);
    CHECK_DETAIL(detail);
}

JOB_TEST(a_bad_tree_or_radix_is_refused_and_has_no_effect, .ranks = RANKS, .hosts = OWN_HOSTS,
         .settings = A_HOST_EACH)
{
    CHECK_OK(frond_mcast_set_default_tree(world, FROND_TREE_KNOMIAL, 3));
    check_refused(-1, 0, "-1 is not a FROND_TREE");
    check_refused(FROND_TREE_TWO_TREE + 1, 0, "is not a FROND_TREE");
    check_refused(FROND_TREE_KARY, 1, "radix 1 ");
    check_refused(FROND_TREE_KARY, -2, "radix -2 ");
    check_refused(FROND_TREE_KNOMIAL, FROND_RADIX_MAX + 1, "radix 65537 ");
    check_shape(world, NULL, &shapes[FROND_TREE_KNOMIAL]);
    check_shape(world, &(frond_mcast_opts){.tree = FROND_TREE_KARY, .radix = FROND_RADIX_MAX},
                &shapes[FROND_TREE_FLAT]);
}

JOB_TEST(a_bad_tree_in_a_setting_fails_the_start, .ranks = 1, .joins_itself = true)
{
    CHECK_CODE(try_join(&(frond_init_opts){(const char *[]){"mcast_tree=oak", NULL}}),
               FROND_ERR_SETTING);
    CHECK_DETAIL("two_tree");
}
