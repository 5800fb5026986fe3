/* The mpi transport under the conformance suite, but for the tests that kill a rank, since that
 * ends an MPI job. Starting one is slow, so a job of three ranks runs all tests in turn. */
#include "mpi/ledger.h"
#include "mpi/transport.h"
#include "transport/conformance/host.h"

#include <stdio.h>
#include <string.h>

static struct network_owner owner;

static int exchange(void *boot, const void *mine, size_t size, void *all)
{
    (void)boot;
    MPI_Allgather(mine, (int)size, MPI_BYTE, all, (int)size, MPI_BYTE, owner.comm);
    return FROND_OK;
}

/* The suite's own exchange needs ranks that were forked. */
static int open_as_bootstrap_would(const frond_transport_host *given, const uint64_t *values,
                                   frond_transport **opened)
{
    static frond_transport_host host;
    host = *given;
    host.exchange = exchange;
    host.bootstrap_arg = &owner;
    return network_transport.open(&host, values, opened);
}

/* MPI would take short messages without end, and keep them at the receiver. */
static void a_rank_that_does_not_poll_is_sent_a_bounded_amount(void)
{
    int found = 0;
    for (int idle = 0; me == 0 && idle < 50; idle++, poll_once())
        while (try_send_inline(1, 8) == FROND_OK)
            CHECK_BELOW(links[1].sent, 1000);
    if (me == 0)
        flag_raise(FLAG_FREE + 1);
    while (!flag_count(FLAG_FREE + 1))
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, owner.comm, &found, MPI_STATUS_IGNORE);
}

static void closing_with_full_links_leaves_nothing(void)
{
    for (size_t i = 0; i < peer_count; i++)
        while (try_send_fragment(peers[i], me ? transport->max_fragment : 1) == FROND_OK)
            continue;
    host_close_early();
}

static const struct conformance_test own_tests[] = {
    CONFORMANCE_TEST(a_rank_that_does_not_poll_is_sent_a_bounded_amount, NULL),
    CONFORMANCE_TEST(closing_with_full_links_leaves_nothing, NULL),
    {0},
};

static void run(const struct conformance_test *test, int rank)
{
    check_context("%s", test->name);
    memset(links, 0, sizeof links);
    peer_count = 0;
    on_arrival = NULL;
    host_open(rank);
    const char *exemption = test->deaths      ? "a death ends an MPI job"
                            : test->exemption ? test->exemption()
                                              : NULL;
    if (rank == 0)
        printf("%s%s%s\n", test->name, exemption ? ": does not apply, because " : "",
               exemption ? exemption : "");
    if (!exemption)
        test->run();
    meet_polling();
    if (transport)
        host_close_early();
    network_dismantle(&owner);
    CHECK(ledger.requests == 0 && ledger.communicators == 0);
}

static void share_scoreboard(int rank)
{
    char path[64] = "";
    if (rank == 0) {
        scoreboard_create(RANKS);
        snprintf(path, sizeof path, "%s", scoreboard_path());
    }
    MPI_Bcast(path, sizeof path, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (rank != 0)
        scoreboard_open(path);
}

int main(void)
{
    /* Flags are never lowered, and the first table needs one that the last raises. */
    const struct conformance_test *const tables[] = {network_tests, message_tests, peer_tests,
                                                     own_tests, memory_tests};
    int rank = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &(int){0});
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    setlinebuf(stdout);
    share_scoreboard(rank);
    owner.comm = MPI_COMM_WORLD;
    frond_transport_ops tested = network_transport;
    tested.open = open_as_bootstrap_would;
    host_prepare(&(struct subject){"mpi", &tested, .network = true});
    for (size_t i = 0; i < LENGTH(tables); i++)
        for (const struct conformance_test *test = tables[i]; test->name; test++)
            run(test, rank);
    MPI_Finalize();
    if (rank == 0)
        puts("all passed");
    return 0;
}
