/* The ucx transport over loopback: the conformance suite, and how it behaves in its process. */
#include "transport/ucx/ucx.h"

#include "base/settings.h"
#include "support/child.h"
#include "support/usage.h"
#include "transport/conformance/host.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

enum { VICTIM = RANKS - 1 };

static int connections, listeners, inheritable;
static int last_listener;

static bool is_tcp(int descriptor)
{
    int protocol = 0;
    getsockopt(descriptor, SOL_SOCKET, SO_PROTOCOL, &protocol, &(socklen_t){sizeof protocol});
    return descriptor > STDERR_FILENO && protocol == IPPROTO_TCP;
}

static void count_socket(int descriptor, const char *name)
{
    (void)name;
    if (!is_tcp(descriptor))
        return;
    int listens = 0;
    getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens});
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

static void a_rank_with_no_free_descriptor_blames_itself(void)
{
    struct rlimit old;
    if (me != 0)
        return;
    /* UCX rightly warns, which elsewhere is a failure. */
    int errors = dup(STDERR_FILENO);
    CHECK(!getrlimit(RLIMIT_NOFILE, &old) && dup2(open("/dev/null", O_WRONLY), STDERR_FILENO) >= 0);
    /* Room for the standard streams, which are open. */
    CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){STDERR_FILENO + 1, old.rlim_max}));
    int result = ops->send_inline(transport, 1, (frond_header){{0}}, NULL, 0);
    CHECK(!setrlimit(RLIMIT_NOFILE, &old) && dup2(errors, STDERR_FILENO) >= 0 &&
          result == FROND_OK);
    await_state(me, FROND_RANK_DEAD);
    CHECK(strstr(links[me].cause, "ulimit -n") && links[1].state == FROND_RANK_ACTIVE);
}

static void drop_packets(int descriptor, const char *name)
{
    struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
    struct sock_fprog filter = {1, &drop};
    (void)name;
    if (!is_tcp(descriptor))
        return;
    /* Its own retransmissions would be signs of life. */
    for (int unacknowledged = 0; !ioctl(descriptor, SIOCOUTQ, &unacknowledged) && unacknowledged;)
        sleep_ms(1);
    CHECK(!setsockopt(descriptor, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter));
}

/* Returns true in rank 0, once the last rank's host is silent and rank 1 is stopped. */
static bool silence_one_and_stop_another(void)
{
    if (me == VICTIM)
        each_descriptor(drop_packets);
    meet();
    if (me == 1)
        raise(SIGSTOP);
    while (me == 0 && process_state(pid_of(1)) != 'T')
        sleep_ms(1);
    return me == 0;
}

/* The setting is at its least, a second. */
static void check_only_the_silent_one_died(int64_t start, const char *cause)
{
    CHECK(wall_ms() - start >= 800 && strstr(links[VICTIM].cause, cause));
    CHECK_EQUAL(links[1].state, FROND_RANK_ACTIVE);
    CHECK(!kill(pid_of(1), SIGCONT));
}

static void a_sleeper_gives_up_connecting_to_a_silent_host_but_not_to_a_stopped_peer(void)
{
    if (!silence_one_and_stop_another())
        return;
    CHECK_OK(try_send_inline(1, 1));
    int64_t start = wall_ms();
    CHECK_OK(try_send_inline(VICTIM, 1));
    for (int wakings = 0; links[VICTIM].state != FROND_RANK_DEAD; wakings++) {
        CHECK(sleep_on_descriptor(20000));
        CHECK_BELOW(wakings, 50);
    }
    check_only_the_silent_one_died(start, "cannot connect to rank 2");
}

static void a_host_that_falls_silent_is_lost_but_not_a_stopped_peer_with_a_full_link(void)
{
    greet_each();
    if (!silence_one_and_stop_another())
        return;
    fill_link(1);
    int64_t start = wall_ms();
    CHECK_OK(try_send_inline(VICTIM, 1));
    for (; links[VICTIM].state != FROND_RANK_DEAD; sleep_ms(5))
        progress();
    check_only_the_silent_one_died(start, "its host has not answered");
}

static const struct conformance_test usual_tests[] = {
    CONFORMANCE_TEST(only_ranks_that_talk_are_connected, NULL),
    CONFORMANCE_TEST(a_forked_child_keeps_the_programs_sockets_and_none_of_ours, NULL),
    CONFORMANCE_TEST(a_program_that_a_rank_starts_inherits_no_socket, NULL),
    CONFORMANCE_TEST(a_rank_with_no_free_descriptor_blames_itself, NULL),
    CONFORMANCE_TEST(the_program_keeps_its_signals, NULL),
    CONFORMANCE_TEST(ucx_shares_no_memory_though_its_variable_allows_that, NULL),
    {0},
};

static const struct conformance_test minimal_tests[] = {
    CONFORMANCE_TEST(a_sleeper_gives_up_connecting_to_a_silent_host_but_not_to_a_stopped_peer,
                     NULL),
    CONFORMANCE_TEST(a_host_that_falls_silent_is_lost_but_not_a_stopped_peer_with_a_full_link,
                     NULL),
    {0},
};

static int run(const char *label, const struct settings *settings,
               const struct conformance_test *own_tests)
{
    return conformance_run(&(struct subject){label, &ucx_transport, settings->values,
                                             .network = true, .own_tests = own_tests});
}

/* Under a sanitizer there is one pass, without the tests that wait for seconds. */
int main(void)
{
    setenv("UCX_NET_DEVICES", "lo", 1);
    setenv("UCX_TLS", "tcp,sm", 1);
    struct settings settings = {0};
    settings_declare(&settings, ucx_transport.settings);
    int failures = SANITIZED ? 0 : run("ucx", &settings, usual_tests);
    for (size_t i = 0; i < settings.count; i++)
        settings.values[i] = settings.rows[i]->min;
    return failures + run("ucx (minimal)", &settings, SANITIZED ? usual_tests : minimal_tests) != 0;
}
