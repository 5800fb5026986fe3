/* Thread-specific data: for each key, one block of memory in every allocated thread.
 *
 * It needs no job. Every call is thread-safe. frond_tsd_get takes no lock; the others share one
 * lock, and are not for signal handlers. A call that fails sets frond_error_detail.
 *
 * Callbacks (`init`, `fini` and `visit`) run one at a time with that lock held, and may run on
 * another thread than the block's owner. So a callback:
 *   - must return, and must not wait for a thread that may be calling into this header, forking or
 *     exiting. If it takes a lock of yours, do none of those while you hold that lock;
 *   - may call the C library, malloc included, and frond_tsd_get, which gives the blocks of the
 *     thread that runs the callback;
 *   - must call nothing else in frond. The other calls of this header refuse it rather than hang:
 *     they do nothing, and return FROND_ERR_STATE or FROND_TSD_INVALID_KEY if they return a value.
 *
 * A thread that exits is released. Its blocks outlast its C++ thread_local destructors and the
 * first round of its pthread key destructors, which may also be the first to allocate it. Ending
 * the process runs no `fini`.
 *
 * A forked child keeps the keys, the count of frond_tsd_init and the forking thread's blocks. Other
 * threads' blocks may have been half written, so the child frees them without running `fini`. */
#ifndef FROND_TSD_H
#define FROND_TSD_H

#include <frond/error.h>

FROND_BEGIN_DECLS

typedef unsigned frond_tsd_key;

/* Zero, so that a static key is invalid until it is created. */
#define FROND_TSD_INVALID_KEY 0U

/* The most keys that exist at once, the library's own included, and the largest block. */
#define FROND_TSD_KEYS_MAX 4096U
#define FROND_TSD_SIZE_MAX ((size_t)1 << 30)

/* Starts the module, or counts one more user of it. Allocates no thread.
 * FROND_ERR_SYSTEM or FROND_ERR_NOMEM if the process can have no more pthread keys or handlers. */
FROND_API int frond_tsd_init(void);

/* Undoes one frond_tsd_init; does nothing if there is none. The last deletes every key, newest
 * first, and releases every thread. */
FROND_API void frond_tsd_fini(void);

/* Does what fork does by itself, for a child of _Fork or clone, which run no fork handlers. Call
 * it first. The child of a program with threads is then as safe here as it is in malloc. Does
 * nothing anywhere else. */
FROND_API void frond_tsd_fork_child(void);

/* Gives this thread a block for every key, oldest first, and for every key created later. Does
 * nothing if the thread is allocated already: calls are not counted.
 *
 * FROND_ERR_STATE  the module is not started, or this thread has been released by its exit
 * FROND_ERR_NOMEM  the thread is not allocated; blocks made on the way have had their `fini` */
FROND_API int frond_tsd_allocate(void);

/* Runs `fini` on this thread's blocks, newest key first, and frees them. Does nothing if the thread
 * is not allocated. It can be allocated again, and then gets new blocks. */
FROND_API void frond_tsd_release(void);

/* Creates a key. When it returns, every allocated thread has a block of `size` bytes for it.
 *
 * A block starts zeroed, is aligned to 64 bytes and shares no cache line with anything else. `init`
 * runs on it once before frond_tsd_get can return it, and `fini` once after it no longer can.
 * Either may be NULL.
 *
 * Returns FROND_TSD_INVALID_KEY if the module is not started, a limit is passed or memory is short.
 * Pass the key to other threads as any other data, through a lock or a release store. */
FROND_API frond_tsd_key frond_tsd_create_key(size_t size, void (*init)(void *block),
                                             void (*fini)(void *block));

/* Runs `fini` on every block of the key and frees them, so no thread may still be using one. The
 * key gives NULL until frond_tsd_create_key reuses its value. Does nothing for an invalid key. */
FROND_API void frond_tsd_delete_key(frond_tsd_key key);

/* Calls `visit` on every thread's block for the key. No block is made or released meanwhile, but
 * the owners keep running: what both sides touch must be atomic or locked. Does nothing for an
 * invalid key or a NULL `visit`. */
FROND_API void frond_tsd_visit(frond_tsd_key key, void (*visit)(void *block, void *arg), void *arg);

/* Private to frond_tsd_get: this thread's blocks by key, or NULL. With the initial-exec model,
 * reaching it never calls the dynamic loader, which may call malloc. */
FROND_API extern __thread void **frond_tsd_table __attribute__((tls_model("initial-exec")));

/* This thread's block; NULL if the key is invalid or deleted, the thread is not allocated, or the
 * module is not started. Safe in a signal handler, whatever it interrupts. */
static inline void *frond_tsd_get(frond_tsd_key key)
{
    /* Relaxed: a block was made by this thread, or before the key was passed to it. */
    void **table = __atomic_load_n(&frond_tsd_table, __ATOMIC_RELAXED);
    if (__builtin_expect(!table || key > FROND_TSD_KEYS_MAX, 0))
        return NULL;
    return __atomic_load_n(&table[key], __ATOMIC_RELAXED);
}

FROND_END_DECLS

#endif
