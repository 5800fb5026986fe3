/* `frond run` is two processes, so that if either is killed the other ends the job. The guardian is
 * the one that the user started. Its child, the supervisor, starts the ranks.
 *
 * Both adopt orphans, so whatever a rank starts remains their descendant. That lets ranks stay in
 * the caller's process group and session, where the terminal treats them as any other program, and
 * where the scheduler does not weigh each as a group of its own. */
#ifndef FROND_TOOL_RUN_GUARDIAN_H
#define FROND_TOOL_RUN_GUARDIAN_H

#include "run/plan.h"

/* Runs the job and returns its status, or dies of the signal that ended it. */
int guardian_run(const struct plan *plan);

#endif
