/* The ucx transport over loopback: the conformance suite, and how it behaves in its process. */
#include "transport/ucx/ucx.h"

#include "base/settings.h"
#include "support/child.h"
#include "support/usage.h"
#include "transport/conformance/host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { VICTIM = RANKS - 1 };

static int connections, listeners, inheritable;
static int last_listener;

static void count_socket(int descriptor, const char *name)
{
    (void)name;
    int protocol = 0;
    int listens = 0;
    getsockopt(descriptor, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){sizeof protocol});
    getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
    if (descriptor <= STDERR_FILENO || protocol != IPPROTO_TCP)
        return;
    connections += !listens;
    listeners += listens;
    inheritable += !(fcntl(descriptor, F_GETFD) & FD_CLOEXEC);
    last_listener = listens ? descriptor : last_listener;
}

static void count_sockets(void)
{
    connections = listeners = inheritable = 0;
    each_descriptor(count_socket);
}

/* Rank 0 sends to rank 1, and the last rank is left out. */
static void connect_one_pair(void)
{
    if (me == 0)
        CHECK_OK(try_send_fragment(1, transport->max_fragment));
    while (me == 1 && !links[0].received)
        progress();
    meet_polling();
}

static void only_ranks_that_talk_are_connected(void)
{
    count_sockets();
    CHECK_EQUAL(connections, 0);
    meet();
    connect_one_pair();
    count_sockets();
    CHECK_EQUAL(connections, me != VICTIM);
    meet();
}

static void abandon_and_count(const void *own_listener)
{
    ops->abandon(transport);
    count_sockets();
    CHECK_EQUAL(connections, 0);
    CHECK(listeners == 1 && last_listener == *(const int *)own_listener);
}

static void a_forked_child_keeps_the_programs_sockets_and_none_of_ours(void)
{
    int own = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in loopback = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    CHECK(own >= 0 && !bind(own, (struct sockaddr *)&loopback, sizeof loopback) && !listen(own, 1));
    connect_one_pair();
    CHECK_EQUAL(child_wait(child_start(abandon_and_count, &own), 20), 0);
    close(own);
}

static void a_program_that_a_rank_starts_inherits_no_socket(void)
{
    connect_one_pair();
    for (count_sockets(); inheritable; count_sockets())
        progress();
    CHECK(listeners == 1 && connections == (me != VICTIM));
    meet();
}

static void the_program_keeps_its_signals(void)
{
    static const int signals[] = {SIGILL, SIGSEGV, SIGBUS, SIGFPE, SIGHUP};
    for (size_t i = 0; i < LENGTH(signals); i++) {
        struct sigaction action;
        Dl_info owner = {.dli_fname = ""};
        void *handler = NULL;
        CHECK(!sigaction(signals[i], NULL, &action));
        memcpy(&handler, &action.sa_handler, sizeof handler);
        CHECK(!dladdr(handler, &owner) || !strstr(owner.dli_fname, "libucs"));
    }
    /* If UCX's thread did not block it, the signal would end the process there. */
    sigset_t user;
    sigemptyset(&user);
    sigaddset(&user, SIGUSR1);
    CHECK(!pthread_sigmask(SIG_BLOCK, &user, NULL) && !kill(getpid(), SIGUSR1));
    sleep_ms(20);
    CHECK_EQUAL(sigwaitinfo(&user, NULL), SIGUSR1);
}

static void refuse_segment(const char *range, const char *name)
{
    (void)range;
    CHECK(!strstr(name, "/dev/shm/ucx") && !strstr(name, "SYSV"));
}

static void ucx_shares_no_memory_though_its_variable_allows_that(void)
{
    connect_one_pair();
    each_shared_mapping(refuse_segment);
}

static void drop_packets_to_listener(void)
{
    struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
    struct sock_fprog filter = {1, &drop};
    count_sockets();
    CHECK(!setsockopt(last_listener, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter));
}

/* The setting is at its least. Rank 1 stays stopped while rank 0 sleeps until it gives up. */
static void a_peer_whose_host_is_silent_is_dead_but_a_stopped_one_is_not(void)
{
    if (me == VICTIM)
        drop_packets_to_listener();
    meet();
    if (me == 1)
        raise(SIGSTOP);
    if (me != 0)
        return;
    while (process_state(pid_of(1)) != 'T')
        sleep_ms(1);
    CHECK_OK(try_send_inline(1, 1));
    int64_t start = wall_ms();
    CHECK_OK(try_send_inline(VICTIM, 1));
    CHECK_BELOW(wall_ms() - start, 900);
    for (int wakings = 0; links[VICTIM].state != FROND_RANK_DEAD; wakings++) {
        CHECK(sleep_on_descriptor(20000));
        CHECK_BELOW(wakings, 50);
    }
    CHECK(wall_ms() - start >= 1000 && strstr(links[VICTIM].cause, "cannot connect to rank 2"));
    CHECK_EQUAL(links[1].state, FROND_RANK_ACTIVE);
    CHECK(!kill(pid_of(1), SIGCONT));
}

static const struct conformance_test usual_tests[] = {
    CONFORMANCE_TEST(only_ranks_that_talk_are_connected, NULL),
    CONFORMANCE_TEST(a_forked_child_keeps_the_programs_sockets_and_none_of_ours, NULL),
    CONFORMANCE_TEST(a_program_that_a_rank_starts_inherits_no_socket, NULL),
    CONFORMANCE_TEST(the_program_keeps_its_signals, NULL),
    CONFORMANCE_TEST(ucx_shares_no_memory_though_its_variable_allows_that, NULL),
    {0},
};

static const struct conformance_test minimal_tests[] = {
    CONFORMANCE_TEST(a_peer_whose_host_is_silent_is_dead_but_a_stopped_one_is_not, NULL),
    {0},
};

static int run(const char *label, const struct settings *settings,
               const struct conformance_test *own_tests)
{
    return conformance_run(&(struct subject){label, &ucx_transport, settings->values,
                                             .network = true, .own_tests = own_tests});
}

int main(void)
{
    setenv("UCX_NET_DEVICES", "lo", 1);
    setenv("UCX_TLS", "tcp,sm", 1);
    struct settings settings = {0};
    settings_declare(&settings, ucx_transport.settings);
    int failures = run("ucx", &settings, usual_tests);
    for (size_t i = 0; i < settings.count; i++)
        settings.values[i] = settings.rows[i]->min;
    return failures + run("ucx (minimal)", &settings, minimal_tests) != 0;
}
