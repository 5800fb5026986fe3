/* A rank of a job across hosts, which does what its arguments say, in order. With WITH_MPI it joins
 * from MPI_COMM_WORLD. */
#include "support/check.h"
#include "support/payload.h"
#include "support/scoreboard.h"
#include "support/sockets.h"
#include "support/steps.h"

#include <frond/frond.h>
#include <stdio.h>

#ifdef WITH_MPI
#include <frond/mpi.h>
#endif

#define SIZE MIB

static frond_comm *world;
static int everyone[SCOREBOARD_RANKS_MAX];
static char sent[SIZE], received[SIZE];

static int init(void)
{
#ifdef WITH_MPI
    return frond_init_mpi(MPI_COMM_WORLD, NULL, &world);
#else
    return frond_init(&world);
#endif
}

/* A failure does not end the program, so that the launcher has no cause to end the others. */
static void report(int error)
{
    if (error)
        printf("%d: error %d: %s\n", me, error, frond_error_detail());
}

static void try_to_join(void)
{
    report(init());
}

static void join(void)
{
    CHECK_OK(init());
    CHECK_EQUAL(frond_rank(world), me);
    ranks = frond_size(world);
    CHECK_BELOW(ranks, LENGTH(everyone));
    for (int rank = 0; rank < ranks; rank++)
        everyone[rank] = rank;
}

static void leave(void)
{
    CHECK_OK(frond_finalize(world));
    printf("%d of %d\n", me, ranks);
}

static void receive(int source, size_t size)
{
    CHECK_OK(frond_recv(world, source, 1, received, size, NULL));
    payload_check(received, size, (uint64_t)source);
}

/* All ranks multicast to all at once, by each tree in turn. */
static void talk(void)
{
    static const size_t sizes[] = {8, 5000, 100001};
    payload_fill(sent, SIZE, (uint64_t)me);
    for (frond_tree tree = FROND_TREE_AUTO; tree <= FROND_TREE_TWO_TREE; tree++) {
        size_t size = sizes[(tree + 2) % LENGTH(sizes)];
        frond_request *request = NULL;
        CHECK_OK(frond_imcast(world, everyone, (size_t)ranks, 1, sent, size,
                              &(frond_mcast_opts){.tree = tree}, &request));
        for (int source = 0; source < ranks; source++)
            receive(source, size);
        CHECK_OK(frond_wait(&request, NULL));
    }
}

static int64_t read_link_counter(const char *name)
{
    char text[64];
    snprintf(text, sizeof text, "/sys/class/net/eth0/statistics/%s", name);
    FILE *file = fopen(text, "re");
    CHECK(file && fgets(text, sizeof text, file));
    fclose(file);
    return strtoll(text, NULL, 10);
}

struct traffic {
    int64_t in, out;
};

/* This host's. Pretend hosts have no link, so there it is that of their ranks' sockets. */
static struct traffic measure_traffic(frond_comm *host)
{
    CHECK_OK(frond_barrier(world));
    struct sockets sockets = sockets_count();
    int64_t bytes[] = {sockets.received, sockets.sent};
    CHECK_OK(frond_allreduce(host, bytes, bytes, LENGTH(bytes), FROND_INT64, FROND_SUM));
    struct traffic traffic = {bytes[0], bytes[1]};
    if (!getenv("FROND_SPLIT_HOSTS"))
        traffic = (struct traffic){read_link_counter("rx_bytes"), read_link_counter("tx_bytes")};
    CHECK_OK(frond_barrier(world));
    return traffic;
}

/* Rank 0 multicasts to all, and each host says how many whole copies its link carried. */
static void count_copies(const char *ranks_per_host)
{
    frond_comm *host = NULL;
    int number = me / (int)strtol(ranks_per_host, NULL, 10);
    CHECK_OK(frond_comm_split(world, number, 0, &host));
    struct traffic before = measure_traffic(host);
    payload_fill(sent, SIZE, (uint64_t)me);
    if (me == 0)
        CHECK_OK(frond_mcast(world, everyone + 1, (size_t)ranks - 1, 1, sent, SIZE, NULL));
    else
        receive(0, SIZE);
    struct traffic after = measure_traffic(host);
    if (frond_rank(host) == 0)
        printf("host %d: %.2f copies in, %.2f out\n", number,
               (double)(after.in - before.in) / (double)SIZE,
               (double)(after.out - before.out) / (double)SIZE);
}

static void pass_round_a_ring(void)
{
    payload_fill(sent, 8, (uint64_t)me);
    CHECK_OK(frond_send(world, (me + 1) % ranks, 1, sent, 8));
    receive((me + ranks - 1) % ranks, 8);
}

/* One is to the launcher. */
static void count_connections(const char *label)
{
    printf("%s: %d connections\n", label, sockets_count().connections - 1);
}

static void try_to_send(const char *dest)
{
    report(frond_send(world, (int)strtol(dest, NULL, 10), 1, sent, SIZE));
}

static void try_to_receive(const char *source)
{
    report(frond_recv(world, (int)strtol(source, NULL, 10), 1, received, SIZE, NULL));
}

static void set_variable(const char *assignment)
{
    CHECK(!putenv((char *)assignment));
}

static const struct step steps[] = {
    {"try", try_to_join},
    {"join", join},
    {"leave", leave},
    {"talk", talk},
    {"ring", pass_round_a_ring},
    {"copies", NULL, count_copies},
    {"connections", NULL, count_connections},
    {"send", NULL, try_to_send},
    {"receive", NULL, try_to_receive},
    {"env", NULL, set_variable},
};

static int own_rank(void)
{
    return me;
}

int main(int argc, char **argv)
{
    const char *rank = getenv("PMIX_RANK");
    CHECK(rank);
    me = (int)strtol(rank, NULL, 10);
    setlinebuf(stdout);
#ifdef WITH_MPI
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
#endif
    for (int i = 1; i < argc; i++) {
        if (!step_perform(steps, LENGTH(steps), argv[i], own_rank))
            CHECK_FAIL("unknown step %s", argv[i]);
    }
#ifdef WITH_MPI
    MPI_Finalize();
#endif
    return 0;
}
