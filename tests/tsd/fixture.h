/* What the tests of thread-specific data share: a key that counts its callbacks, and threads that
 * run one function at a time on request. */
#ifndef FROND_TESTS_TSD_FIXTURE_H
#define FROND_TESTS_TSD_FIXTURE_H

#include <frond/tsd.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>

#include <cmocka.h>

enum { BLOCK_LIVE = 0x11fe };

struct counted {
    atomic_int state;
    atomic_int value;
};

/* `faults` counts callbacks that met a block in the wrong state. */
extern atomic_int inits, finis, faults;

frond_tsd_key create_counted_key(void);
bool is_live(const struct counted *block);
int count_blocks(frond_tsd_key key);

/* A test that runs with the module started, and must leave each `init` matched by one `fini`. */
#define TSD_TEST(name) cmocka_unit_test_setup_teardown(name, start_module, stop_module)
int start_module(void **state);
int stop_module(void **state);

struct worker {
    pthread_t thread;
    pthread_barrier_t turn;
    void (*task)(struct worker *);
    frond_tsd_key key;
    void *block;
    int error;
};

void worker_start(struct worker *worker);
void worker_stop(struct worker *worker);
int worker_allocate(struct worker *worker);
void *worker_get(struct worker *worker, frond_tsd_key key);

pthread_t start_thread(void *(*body)(void *), void *arg);
void *join_thread(pthread_t thread);

#endif
