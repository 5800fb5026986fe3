/* Memory that a test's processes share, so that they can order their steps without the code under
 * test and without guessing at delays. */
#ifndef TESTS_SUPPORT_SCOREBOARD_H
#define TESTS_SUPPORT_SCOREBOARD_H

#include <stdbool.h>
#include <sys/types.h>

#define SCOREBOARD_RANKS_MAX 256
#define SCOREBOARD_NAME      "test-scoreboard"

/* This process's rank, or -1 before scoreboard_join, and the number of ranks. */
extern int me, ranks;

/* For the process that runs the test. Forked children inherit the scoreboard; other processes pass
 * scoreboard_path's result to scoreboard_open. */
void scoreboard_create(int rank_count);
const char *scoreboard_path(void);
void scoreboard_destroy(void);
/* How many ranks reached the end of the test, and how many died on purpose. */
int scoreboard_passed(void);
int scoreboard_died(void);

void scoreboard_open(const char *path);
void scoreboard_join(int rank);
void scoreboard_pass(void);
pid_t pid_of(int rank);

/* 0 for the first caller, then 1 and so on: tells processes apart before they have ranks. */
int take_ticket(void);

/* Returns once every rank has called it as often as this one. */
void meet(void);

/* Eight counters, which start at zero. */
void flag_raise(int flag);
int flag_count(int flag);
void flag_await(int flag, int count);

/* Planned deaths, by SIGKILL. await_death returns once the process has ended. */
_Noreturn void die(void);
void await_death(int rank);

void sleep_ms(int milliseconds);

#endif
