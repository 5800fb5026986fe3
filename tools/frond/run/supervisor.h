/* Runs a job from its start until none of its processes is left and its output is written. */
#ifndef FROND_TOOL_RUN_SUPERVISOR_H
#define FROND_TOOL_RUN_SUPERVISOR_H

#include "run/plan.h"

#include <signal.h>

#define SIGNAL_GUARDIAN_DIED SIGRTMIN

/* Returns the job's status, and leaves its own resources to the exit that must follow. The caller
 * has blocked `signals`: SIGUSR1 and SIGUSR2 go on to the ranks, and the others end the job. */
int supervisor_run(const struct plan *plan, const sigset_t *signals);

#endif
