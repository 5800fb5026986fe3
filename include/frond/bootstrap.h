/* Joining a job whose processes some other layer has started and can already reach.
 * <frond/mpi.h> is built on this. */
#ifndef FROND_BOOTSTRAP_H
#define FROND_BOOTSTRAP_H

#include <frond/job.h>
#include <frond/transport.h>

FROND_BEGIN_DECLS

/* A callback that fails says why with frond_error_describe. Only `keep_moving` is called outside
 * frond_init_from and frond_finalize. */
typedef struct frond_bootstrap {
    const char *name; /* for messages; must stay until `close` */
    int rank, size;
    void *arg;

    /* Collective: gathers `size` bytes, at most 1 KiB and possibly none, from every rank into `all`
     * in rank order. FROND_ERR_PEER if a rank has given up instead. */
    int (*exchange)(void *arg, const void *mine, size_t size, void *all);
    /* Does not block. FROND_ERR_PEER if a rank has given up since the last exchange. */
    int (*intact)(void *arg);
    /* The last call. Unless `finalized`, this rank gives up: the others' next exchange must fail.
     */
    void (*close)(void *arg, bool finalized);
    /* May be NULL. Called by any thread that waits with nothing to do, with no lock held, to move
     * the other layer's own operations along. Returns false if this thread may not do that. */
    bool (*keep_moving)(void *arg);
    /* May be NULL, on all ranks or on none. A network with no settings, for the ranks of other
     * hosts when `ucx` cannot be used. The setting `transports` knows it as `mpi`. It is closed
     * before `close` is called. */
    const frond_transport_ops *transport;
} frond_bootstrap;

FROND_API int frond_init_from_sized(const frond_bootstrap *bootstrap, size_t bootstrap_size,
                                    const frond_init_opts *opts, size_t opts_size,
                                    frond_comm **world);

/* As frond_init_with. The struct is copied. Unless it is itself invalid, its `close` is called
 * exactly once: by this call if it fails, and otherwise by frond_finalize. */
static inline int frond_init_from(const frond_bootstrap *bootstrap, const frond_init_opts *opts,
                                  frond_comm **world)
{
    return frond_init_from_sized(bootstrap, sizeof *bootstrap, opts, sizeof *opts, world);
}

FROND_END_DECLS

#endif
