/* Finding this thread's data: frond's way and the C library's, in the same loop. */
#include "case.h"

#include <frond/tsd.h>
#include <pthread.h>

/* Several lookups for each turn of the loop keep its own cost out of the figure. */
enum { LOOKUPS = 8 };

static frond_tsd_key tsd_key;
static pthread_key_t pthread_key;
static void *block;

/* The compiler must assume that the key and all memory have changed, and that the result is used,
 * so it can neither hoist nor drop any part of a lookup. */
#define REPEAT_LOOKUP(lookup, key, found)                                                          \
    _Pragma("GCC unroll 8") for (int turn = 0; turn < LOOKUPS; turn++)                             \
    {                                                                                              \
        __asm__ volatile("" : "+r"(key) : : "memory");                                             \
        (found) = lookup(key);                                                                     \
        __asm__ volatile("" : : "r"(found));                                                       \
    }

static void check_found(const void *found)
{
    if (found != block)
        fail("corrupt data: a lookup returned the wrong block");
}

static void setup_tsd(struct job *job)
{
    lib_check(frond_tsd_init());
    tsd_key = frond_tsd_create_key(sizeof(uint64_t), NULL, NULL);
    lib_check(frond_tsd_allocate());
    block = frond_tsd_get(tsd_key);
    if (!block)
        fail("cannot create a frond_tsd key");
    job->operations = LOOKUPS;
}

static void run_tsd(const struct job *job, struct batch batch)
{
    (void)job;
    frond_tsd_key key = tsd_key;
    for (uint64_t iteration = batch.first; iteration < batch.end; iteration++) {
        void *found = NULL;
        REPEAT_LOOKUP(frond_tsd_get, key, found)
        check_found(found);
    }
}

static void setup_getspecific(struct job *job)
{
    block = new_buffer(1, sizeof(uint64_t));
    if (pthread_key_create(&pthread_key, NULL) != 0 || pthread_setspecific(pthread_key, block) != 0)
        fail("cannot create a pthread key");
    job->operations = LOOKUPS;
}

static void run_getspecific(const struct job *job, struct batch batch)
{
    (void)job;
    pthread_key_t key = pthread_key;
    for (uint64_t iteration = batch.first; iteration < batch.end; iteration++) {
        void *found = NULL;
        REPEAT_LOOKUP(pthread_getspecific, key, found)
        check_found(found);
    }
}

const struct bench_case tsd_case = {
    .name = "tsd",
    .summary = "time for each frond_tsd_get",
    .no_payload = true,
    .setup = setup_tsd,
    .run = run_tsd,
    .teardown = frond_tsd_fini,
};

const struct bench_case getspecific_case = {
    .name = "getspecific",
    .summary = "time for each pthread_getspecific",
    .no_payload = true,
    .setup = setup_getspecific,
    .run = run_getspecific,
};
