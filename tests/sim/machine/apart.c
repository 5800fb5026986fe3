#include "sim/machine/apart.h"

#include "support/check.h"
#include "support/child.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

struct task {
    void (*run)(const void *arg);
    const void *arg;
    unsigned seconds;
};

/* The simulator never blocks, so processor time is what a hang uses up. */
static void run_task(const void *arg)
{
    const struct task *task = arg;
    CHECK_EQUAL(setrlimit(RLIMIT_CPU, &(struct rlimit){task->seconds, task->seconds}), 0);
    task->run(task->arg);
    fflush(stdout);
}

int run_apart(void (*run)(const void *arg), const void *arg, unsigned seconds)
{
    pid_t child = child_start(run_task, &(struct task){run, arg, seconds});
    int status = 0;
    CHECK_EQUAL(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
