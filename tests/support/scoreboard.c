#include "support/scoreboard.h"

#include "support/check.h"
#include "support/usage.h"

#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

struct scoreboard {
    int ranks;
    atomic_int passed, died, tickets, arrivals;
    atomic_int flags[8];
    _Atomic pid_t pids[SCOREBOARD_RANKS_MAX];
};

int me = -1, ranks;

static struct scoreboard *scoreboard;
static int scoreboard_file = -1;

static void map(int file)
{
    scoreboard = mmap(NULL, sizeof *scoreboard, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    CHECK(scoreboard != MAP_FAILED);
}

void scoreboard_create(int rank_count)
{
    CHECK(rank_count <= SCOREBOARD_RANKS_MAX);
    scoreboard_file = memfd_create(SCOREBOARD_NAME, MFD_CLOEXEC);
    CHECK(scoreboard_file >= 0 && ftruncate(scoreboard_file, sizeof *scoreboard) == 0);
    map(scoreboard_file);
    ranks = scoreboard->ranks = rank_count;
}

const char *scoreboard_path(void)
{
    static char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), scoreboard_file);
    return path;
}

void scoreboard_destroy(void)
{
    munmap(scoreboard, sizeof *scoreboard);
    close(scoreboard_file);
}

int scoreboard_passed(void)
{
    return scoreboard->passed;
}

int scoreboard_died(void)
{
    return scoreboard->died;
}

void scoreboard_open(const char *path)
{
    int file = open(path, O_RDWR | O_CLOEXEC);
    CHECK(file >= 0);
    map(file);
    close(file);
    ranks = scoreboard->ranks;
}

void scoreboard_join(int rank)
{
    CHECK(rank >= 0 && rank < ranks);
    me = rank;
    pid_t before = atomic_exchange(&scoreboard->pids[rank], getpid());
    CHECK(before == 0 || before == getpid());
}

void scoreboard_pass(void)
{
    scoreboard->passed++;
}

static void await_count(const atomic_int *counter, int count)
{
    while (*counter < count)
        nanosleep(&(struct timespec){.tv_nsec = 50000L * ranks}, NULL);
}

pid_t pid_of(int rank)
{
    await_count(&scoreboard->pids[rank], 1);
    return scoreboard->pids[rank];
}

int take_ticket(void)
{
    return scoreboard->tickets++;
}

void meet(void)
{
    int round = scoreboard->arrivals++ / ranks;
    await_count(&scoreboard->arrivals, (round + 1) * ranks);
}

void flag_raise(int flag)
{
    scoreboard->flags[flag]++;
}

int flag_count(int flag)
{
    return scoreboard->flags[flag];
}

void flag_await(int flag, int count)
{
    await_count(&scoreboard->flags[flag], count);
}

void die(void)
{
    scoreboard->died++;
    for (;;)
        kill(getpid(), SIGKILL);
}

void await_death(int rank)
{
    for (char state; (state = process_state(pid_of(rank))) && state != 'Z';)
        sleep_ms(1);
}

void sleep_ms(int milliseconds)
{
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    while (nanosleep(&left, &left) != 0)
        continue;
}
