#include "fixture.h"

atomic_int inits, finis, faults;

static void init_counted(void *memory)
{
    struct counted *block = memory;
    faults += atomic_exchange(&block->state, BLOCK_LIVE) != 0;
    inits++;
}

static void fini_counted(void *memory)
{
    struct counted *block = memory;
    faults += atomic_exchange(&block->state, -1) != BLOCK_LIVE;
    finis++;
}

frond_tsd_key create_counted_key(void)
{
    return frond_tsd_create_key(sizeof(struct counted), init_counted, fini_counted);
}

bool is_live(const struct counted *block)
{
    return block && block->state == BLOCK_LIVE;
}

static void count_block(void *block, void *count)
{
    faults += !is_live(block);
    ++*(int *)count;
}

int count_blocks(frond_tsd_key key)
{
    int count = 0;
    frond_tsd_visit(key, count_block, &count);
    return count;
}

int start_module(void **state)
{
    (void)state;
    inits = finis = faults = 0;
    return frond_tsd_init();
}

int stop_module(void **state)
{
    (void)state;
    frond_tsd_fini();
    assert_int_equal(finis, inits);
    assert_int_equal(faults, 0);
    return 0;
}

pthread_t start_thread(void *(*body)(void *), void *arg)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, body, arg), 0);
    return thread;
}

void *join_thread(pthread_t thread)
{
    void *result = NULL;
    assert_int_equal(pthread_join(thread, &result), 0);
    return result;
}

static void *serve(void *arg)
{
    struct worker *worker = arg;
    for (;;) {
        pthread_barrier_wait(&worker->turn);
        if (!worker->task)
            return NULL;
        worker->task(worker);
        pthread_barrier_wait(&worker->turn);
    }
}

static void run(struct worker *worker, void (*task)(struct worker *))
{
    worker->task = task;
    pthread_barrier_wait(&worker->turn);
    pthread_barrier_wait(&worker->turn);
}

void worker_start(struct worker *worker)
{
    pthread_barrier_init(&worker->turn, NULL, 2);
    worker->thread = start_thread(serve, worker);
}

void worker_stop(struct worker *worker)
{
    worker->task = NULL;
    pthread_barrier_wait(&worker->turn);
    join_thread(worker->thread);
    pthread_barrier_destroy(&worker->turn);
}

static void allocate(struct worker *worker)
{
    worker->error = frond_tsd_allocate();
}

int worker_allocate(struct worker *worker)
{
    run(worker, allocate);
    return worker->error;
}

static void get(struct worker *worker)
{
    worker->block = frond_tsd_get(worker->key);
}

void *worker_get(struct worker *worker, frond_tsd_key key)
{
    worker->key = key;
    run(worker, get);
    return worker->block;
}
