/* The module boot-pmix: the only code that calls PMIx. */
#include "base/clock.h"
#include "base/compiler.h"
#include "boot/pmix_client.h"

#include <dlfcn.h>
#include <pmix.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* For a server that does not honour PMIX_IMMEDIATE. */
#define GET_SECONDS 10

static pmix_proc_t me;
static bool has_connected;
/* The process that has put off a PMIx_Finalize until it exits, or 0. */
static pid_t lingerer;

/* Static, since PMIx's thread may report a fence long after we have stopped waiting for it. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool ended;
    pmix_status_t status;
    pmix_proc_t everyone;
    pmix_info_t collect;
} fence = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static const char *failure_of(pmix_status_t status)
{
    return status == PMIX_SUCCESS ? NULL : PMIx_Error_string(status);
}

static pmix_proc_t process_of(pmix_rank_t rank)
{
    pmix_proc_t process = me;
    process.rank = rank;
    return process;
}

static void release(pmix_value_t *value)
{
    if (value)
        PMIX_VALUE_RELEASE(value);
}

static pmix_status_t get(pmix_rank_t rank, const char *key, pmix_data_type_t type,
                         pmix_value_t **value)
{
    pmix_info_t limits[2] = {0};
    PMIx_Info_load(&limits[0], PMIX_IMMEDIATE, &(bool){true}, PMIX_BOOL);
    PMIx_Info_load(&limits[1], PMIX_TIMEOUT, &(int){GET_SECONDS}, PMIX_INT);
    pmix_proc_t process = process_of(rank);
    pmix_status_t status = PMIx_Get(&process, key, limits, COUNT_OF(limits), value);
    return status == PMIX_SUCCESS && (*value)->type != type ? PMIX_ERR_TYPE_MISMATCH : status;
}

/* PMIx's thread inherits the mask, and so takes none of the program's signals. */
static pmix_status_t init_with_signals_blocked(void)
{
    sigset_t all;
    sigset_t old;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    pmix_status_t status = PMIx_Init(&me, NULL, 0);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    return status;
}

/* 1 or 0, or -1 if the program has no MPI. PMPI_Initialized and PMPI_Finalized may be called at any
 * time, and are the same in every MPI's ABI. */
static int ask_mpi(const char *question)
{
    int (*ask)(int *answer) = NULL;
    void *symbol = dlsym(RTLD_DEFAULT, question);
    memcpy(&ask, &symbol, sizeof ask);
    int answer = 0;
    return ask && !ask(&answer) ? answer != 0 : -1;
}

static bool client_was_closed(void)
{
    return !PMIx_Initialized() && (has_connected || ask_mpi("PMPI_Finalized") == 1);
}

static void finalize_at_exit(void)
{
    if (lingerer == getpid())
        PMIx_Finalize(NULL, 0);
}

/* PMIx 4.2 comes back from a last PMIx_Finalize without the data that MPI_Init needs. Only programs
 * that need it stay connected, since the launcher takes _exit or exec in that state for a failure.
 */
static void client_disconnect(void)
{
    if (!lingerer && ask_mpi("PMPI_Initialized") == 0 && !atexit(finalize_at_exit))
        lingerer = getpid();
    else
        PMIx_Finalize(NULL, 0);
}

/* Not PMIX_UNIV_SIZE, which counts the slots of the whole allocation. */
static pmix_status_t get_job_size(int *size)
{
    pmix_value_t *value = NULL;
    pmix_status_t status = get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32, &value);
    if (status == PMIX_SUCCESS && (value->data.uint32 > INT_MAX || me.rank >= value->data.uint32))
        status = PMIX_ERR_BAD_PARAM;
    if (status == PMIX_SUCCESS)
        *size = (int)value->data.uint32;
    release(value);
    return status;
}

static const char *client_connect(int *rank, int *size)
{
    pmix_status_t status = init_with_signals_blocked();
    /* A failed PMIx_Init can count all the same, but PMIx_Finalize would then crash. */
    if (status != PMIX_SUCCESS)
        return failure_of(status);
    has_connected = true;
    status = get_job_size(size);
    if (status == PMIX_SUCCESS)
        *rank = (int)me.rank;
    else
        client_disconnect();
    return failure_of(status);
}

static void end_fence(pmix_status_t status, void *unused)
{
    (void)unused;
    pthread_mutex_lock(&fence.lock);
    fence.status = status;
    fence.ended = true;
    pthread_cond_signal(&fence.changed);
    pthread_mutex_unlock(&fence.lock);
}

/* The caller keeps the time limit, since a server is free to ignore PMIX_TIMEOUT. */
static pmix_status_t begin_fence(void)
{
    fence.ended = false;
    fence.everyone = process_of(PMIX_RANK_WILDCARD);
    PMIx_Info_load(&fence.collect, PMIX_COLLECT_DATA, &(bool){true}, PMIX_BOOL);
    pmix_status_t status = PMIx_Fence_nb(&fence.everyone, 1, &fence.collect, 1, end_fence, NULL);
    if (status != PMIX_OPERATION_SUCCEEDED)
        return status;
    end_fence(PMIX_SUCCESS, NULL);
    return PMIX_SUCCESS;
}

static const char *client_give(const char *key, const void *bytes, size_t size)
{
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {(char *)bytes, size}};
    pmix_status_t status = PMIx_Put(PMIX_GLOBAL, key, &value);
    if (status == PMIX_SUCCESS)
        status = PMIx_Commit();
    return failure_of(status == PMIX_SUCCESS ? begin_fence() : status);
}

static bool client_await(uint64_t nanoseconds, const char **failure)
{
    uint64_t end = clock_now() + nanoseconds;
    struct timespec deadline = {(time_t)(end / SECOND), (long)(end % SECOND)};
    pthread_mutex_lock(&fence.lock);
    for (int late = 0; !fence.ended && !late;)
        late = pthread_cond_clockwait(&fence.changed, &fence.lock, CLOCK_MONOTONIC, &deadline);
    bool ended = fence.ended;
    if (ended)
        *failure = failure_of(fence.status);
    pthread_mutex_unlock(&fence.lock);
    return ended;
}

static const char *client_take(int rank, const char *key, void *bytes, size_t *size)
{
    pmix_value_t *value = NULL;
    pmix_status_t status = get((pmix_rank_t)rank, key, PMIX_BYTE_OBJECT, &value);
    if (status == PMIX_SUCCESS) {
        memcpy(bytes, value->data.bo.bytes, min_size(*size, value->data.bo.size));
        *size = value->data.bo.size;
    }
    release(value);
    return failure_of(status);
}

FROND_API const struct pmix_client frond_module = {
    .header = {FROND_VERSION, PMIX_CLIENT_NAME},
    .was_closed = client_was_closed,
    .connect = client_connect,
    .disconnect = client_disconnect,
    .give = client_give,
    .await = client_await,
    .take = client_take,
};
