/* A rank that does what its arguments say, in order. A step that fails prints the cause and exits
 * with the error code. */
#include "base/compiler.h"
#include "boot/board.h"
#include "support/steps.h"

#include <fcntl.h>
#include <frond/frond.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY 65534

/* A step uses the whole library, or the bootstrap alone. */
static frond_comm *world;
static struct boot *boot;

static int number(const char *text)
{
    return text ? (int)strtol(text, NULL, 10) : 0;
}

static int own_rank(void)
{
    return number(getenv(BOARD_RANK_VARIABLE));
}

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "actor: expected %s\n", what);
    _exit(EXIT_FAILURE);
}

static void say(const char *text)
{
    dprintf(STDOUT_FILENO, "%s\n", text);
}

static void check(int error)
{
    if (!error)
        return;
    fprintf(stderr, "actor: %s\n", frond_error_detail());
    if (boot)
        boot->ops->close(boot, false);
    _exit(error);
}

static void open_boot(void)
{
    check(boot_open(&boot));
}

static void close_boot(void)
{
    boot->ops->close(boot, true);
    boot = NULL;
}

static void give_up(void)
{
    boot->ops->close(boot, false);
    boot = NULL;
}

static void meet(void)
{
    check(boot->ops->exchange(boot, NULL, 0, NULL));
}

static void join(void)
{
    check(frond_init(&world));
}

static void leave(void)
{
    check(frond_finalize(world));
}

static void introduce(void)
{
    dprintf(STDOUT_FILENO, "%d of %d\n", frond_rank(world), frond_size(world));
}

static void barrier(void)
{
    check(frond_barrier(world));
}

static void set_variable(const char *assignment)
{
    require(!putenv((char *)assignment), "to set a variable");
}

static unsigned char pattern(int rank, int round, size_t index)
{
    return (unsigned char)((size_t)(rank * 31 + round * 7) + index);
}

/* The first round is the largest. */
static void exchange(const char *rounds)
{
    static unsigned char all[BOOT_LOCAL_RANKS_MAX * BOOT_EXCHANGE_MAX];
    for (int round = 0; round < number(rounds); round++) {
        unsigned char mine[BOOT_EXCHANGE_MAX];
        size_t size = BOOT_EXCHANGE_MAX - (size_t)round * 97 % (BOOT_EXCHANGE_MAX + 1);
        for (size_t i = 0; i < size; i++)
            mine[i] = pattern(boot->rank, round, i);
        check(boot->ops->exchange(boot, mine, size, all));
        for (size_t i = 0; i < size * (size_t)boot->size; i += 61)
            require(all[i] == pattern((int)(i / size), round, i % size), "every rank's bytes");
    }
}

static void check_intact(void)
{
    check(boot->ops->intact(boot));
}

static void await_loss(void)
{
    while (boot->ops->intact(boot) == FROND_OK)
        usleep(1000);
    say(frond_error_detail());
}

static void hang(void)
{
    for (;;)
        pause();
}

static void exit_with(const char *status)
{
    _exit(number(status));
}

static void raise_signal(const char *signal_number)
{
    raise(number(signal_number));
}

static void ignore_signal(const char *signal_number)
{
    signal(number(signal_number), SIG_IGN);
}

static volatile sig_atomic_t signals_caught;

static void on_signal(int signal_number)
{
    (void)signal_number;
    signals_caught++;
}

/* Says how often the signal came, given time for a second one. */
static void count_signal(const char *signal_number)
{
    usleep(1); /* ThreadSanitizer can lose a signal that comes during a thread's first sleep */
    signal(number(signal_number), on_signal);
    say("ready");
    while (!signals_caught)
        usleep(1000);
    usleep(150000);
    dprintf(STDOUT_FILENO, "caught %d\n", signals_caught);
}

static void run_command(const char *command)
{
    int status = system(command); // NOLINT(cert-env33-c): what a rank might do
    dprintf(STDOUT_FILENO, "command gave %d\n", WEXITSTATUS(status));
}

static void fork_and_hang(void)
{
    if (fork() == 0)
        hang();
}

static void close_files_from(const char *first)
{
    for (int file = number(first); file < 1024; file++)
        close(file);
}

static void require_no_files_from(const char *first)
{
    for (int file = number(first); file < 1024; file++)
        require(fcntl(file, F_GETFD) < 0, "no open file");
}

static void become_nobody(void)
{
    require(!setgid(NOBODY) && !setuid(NOBODY), "to change user");
}

/* "COUNT,LENGTH": lines of this rank's letter, written in pieces that ignore their ends. Odd ranks
 * use standard error. */
static void write_lines(const char *shape)
{
    size_t length = (size_t)number(strchr(shape, ',') + 1) + 1;
    size_t total = (size_t)number(shape) * length;
    int rank = own_rank();
    char piece[3001];
    for (size_t done = 0; done < total; done += sizeof piece) {
        size_t size = min_size(sizeof piece, total - done);
        memset(piece, 'a' + rank, size);
        for (size_t end = length - 1 - done % length; end < size; end += length)
            piece[end] = '\n';
        require(write(STDOUT_FILENO + rank % 2, piece, size) == (ssize_t)size, "to write");
    }
}

#ifdef __SANITIZE_THREAD__
/* Otherwise a rank that exits beside the library's helper thread takes a second to do so. */
const char *__tsan_default_options(void);
const char *__tsan_default_options(void)
{
    return "atexit_sleep_ms=0";
}
#endif

static const struct step steps[] = {
    {"join", join},
    {"leave", leave},
    {"introduce", introduce},
    {"barrier", barrier},
    {"env", NULL, set_variable},
    {"open", open_boot},
    {"close", close_boot},
    {"give-up", give_up},
    {"meet", meet},
    {"exchange", NULL, exchange},
    {"intact", check_intact},
    {"await-loss", await_loss},
    {"hang", hang},
    {"exit", NULL, exit_with},
    {"raise", NULL, raise_signal},
    {"ignore", NULL, ignore_signal},
    {"count-signal", NULL, count_signal},
    {"system", NULL, run_command},
    {"fork", fork_and_hang},
    {"close-files", NULL, close_files_from},
    {"no-files", NULL, require_no_files_from},
    {"nobody", become_nobody},
    {"say", NULL, say},
    {"lines", NULL, write_lines},
};

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "exec")) /* the remaining arguments are a command */
            return execvp(argv[i + 1], argv + i + 1);
        require(step_perform(steps, COUNT_OF(steps), argv[i], own_rank), "a known step");
    }
    /* With hundreds of ranks, the sanitizers' checks at exit would take most of the time. */
    _exit(EXIT_SUCCESS);
}
