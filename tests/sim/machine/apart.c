#include "sim/machine/apart.h"

#include "support/check.h"
#include "support/child.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

struct task {
    void (*run)(const void *arg);
    const void *arg;
    unsigned seconds;
};

/* An alarm, since every clock that the parent could watch is virtual. */
static void run_task(const void *arg)
{
    const struct task *task = arg;
    alarm(task->seconds);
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
