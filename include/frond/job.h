/* Joining and leaving a job. */
#ifndef FROND_JOB_H
#define FROND_JOB_H

#include <frond/comm.h>

FROND_BEGIN_DECLS

/* In every options struct, zero means the default, and a NULL pointer means all defaults. The
 * inline wrappers pass the struct's size, so that it can grow without breaking built programs. */
typedef struct frond_init_opts {
    /* "name=value" strings, ended by NULL. They take precedence over the environment. */
    const char *const *settings;
} frond_init_opts;

FROND_API int frond_init_sized(const frond_init_opts *opts, size_t opts_size, frond_comm **world);

/* Joins the job and returns the communicator of all its ranks. Collective. A program started with
 * no launcher is a job of one rank.
 *
 * FROND_ERR_SETTING  a setting is invalid, or differs between ranks that must agree on it
 * FROND_ERR_LAUNCH   the launcher is not one that frond can talk to, or ranks differ in version
 * FROND_ERR_PEER     another rank ended or failed before the job was complete
 * FROND_ERR_STATE    this process is in a job that it has not finalized, or is a forked child of
 *                    a rank */
static inline int frond_init_with(const frond_init_opts *opts, frond_comm **world)
{
    return frond_init_sized(opts, sizeof *opts, world);
}

FROND_API int frond_init(frond_comm **world);

/* Leaves the job. Collective, and it ends even if ranks have died.
 *
 * Receives that have not matched complete with FROND_ERR_CANCELLED, also those that other threads
 * are blocked in. Sends run on until their destination receives them, or finalizes without doing so
 * (FROND_ERR_PEER). Every notifier has run when the call returns; those that run meanwhile may
 * still send, so other ranks' receives from this one fail only after the last. Other threads must
 * start no new call while it runs.
 *
 * Afterwards, calls on the job's communicators return FROND_ERR_STATE. Requests that the program
 * still holds are complete, and a wait or test releases them. */
FROND_API int frond_finalize(frond_comm *world);

FROND_END_DECLS

#endif
