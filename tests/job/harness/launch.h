/* How a test becomes a job. Only launch.c knows the launcher. */
#ifndef TESTS_JOB_HARNESS_LAUNCH_H
#define TESTS_JOB_HARNESS_LAUNCH_H

#include "job/harness/job.h"

/* A rank is started as: PROGRAM --rank-of TEST SCOREBOARD */
#define RANK_OPTION "--rank-of"

struct outcome {
    int status; /* as child_wait */
    int passed, died;
    char output[1024], errors[16384];
};

/* Runs the job to its end. `settings` come before the test's own. */
void launch(const struct job_test *test, const char *settings, struct outcome *outcome);

/* The life of one rank. */
void run_rank(const struct job_test *test, const char *scoreboard);

#endif
