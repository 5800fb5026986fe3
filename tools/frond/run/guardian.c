#include "run/guardian.h"

#include "command.h"
#include "run/descendants.h"
#include "run/supervisor.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#define KILL_ATTEMPTS    200
#define KILL_INTERVAL_MS 10

#ifdef __SANITIZE_THREAD__
/* ThreadSanitizer would add a second to every job, sleeping at exit beside libuv's idle threads. */
const char *__tsan_default_options(void);
const char *__tsan_default_options(void)
{
    return "atexit_sleep_ms=0";
}
#endif

static bool under_nohup(void)
{
    struct sigaction action;
    return !sigaction(SIGHUP, NULL, &action) && action.sa_handler == SIG_IGN;
}

static void choose_signals(sigset_t *signals)
{
    static const int relayed[] = {SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigemptyset(signals);
    for (size_t i = 0; i < COUNT_OF(relayed); i++)
        sigaddset(signals, relayed[i]);
    if (!under_nohup())
        sigaddset(signals, SIGHUP);
}

static _Noreturn void become_supervisor(const struct plan *plan, pid_t guardian, sigset_t signals)
{
    sigdelset(&signals, SIGCHLD);
    sigaddset(&signals, SIGNAL_GUARDIAN_DIED);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    prctl(PR_SET_PDEATHSIG, SIGNAL_GUARDIAN_DIED);
    if (getppid() != guardian)
        _exit(STATUS_LAUNCHER_FAILED);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* Under another name, `pkill -9 frond` leaves this process to clean up. */
    uv_set_process_title("rank supervisor");
    /* libuv starts ranks with no signal ignored, so they must be out of the hangup's reach. */
    if (under_nohup())
        setsid();
    signal(SIGPIPE, SIG_IGN);
    /* exit would wait for libuv's threads, one of which may be stuck on an unread output. */
    _exit(supervisor_run(plan, &signals));
}

/* Returns the supervisor's wait status, and adds the signals passed on to `received`. */
static int relay_signals(pid_t supervisor, const sigset_t *signals, sigset_t *received)
{
    int status = 0;
    while (waitpid(supervisor, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(signals, NULL);
        if (number > 0 && number != SIGCHLD) {
            sigaddset(received, number);
            kill(supervisor, number);
        }
    }
    return status;
}

static void kill_orphans(void)
{
    for (int attempt = 0; attempt < KILL_ATTEMPTS && descendants_reap(NULL, NULL); attempt++) {
        descendants_signal(SIGKILL, 0);
        uv_sleep(KILL_INTERVAL_MS);
    }
}

/* A shell stops its script on Ctrl-C only if the command died of the signal. */
static void die_of(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    signal(number, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    raise(number);
}

static int conclude(int wait_status, const sigset_t *received)
{
    if (WIFSIGNALED(wait_status)) {
        kill_orphans();
        return REFUSE(STATUS_SIGNAL_BASE + WTERMSIG(wait_status),
                      "the ranks' supervisor was killed by signal %d (%s)", WTERMSIG(wait_status),
                      strsignal(WTERMSIG(wait_status)));
    }
    int number = WEXITSTATUS(wait_status) - STATUS_SIGNAL_BASE;
    if (number > 0 && number != SIGQUIT && sigismember(received, number) == 1)
        die_of(number);
    return WEXITSTATUS(wait_status);
}

int guardian_run(const struct plan *plan)
{
    sigset_t signals;
    choose_signals(&signals);
    sigaddset(&signals, SIGCHLD);
    signal(SIGCHLD, SIG_DFL); /* if it was inherited as ignored, there would be no statuses */
    sigprocmask(SIG_BLOCK, &signals, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t guardian = getpid();
    pid_t supervisor = fork();
    if (supervisor < 0)
        return REFUSE(STATUS_LAUNCHER_FAILED, "cannot start a process: %s", strerror(errno));
    if (supervisor == 0)
        become_supervisor(plan, guardian, signals);
    sigset_t received;
    sigemptyset(&received);
    return conclude(relay_signals(supervisor, &signals, &received), &received);
}
