/* One rank's allocations fail, each in turn. Nobody may hang or get a wrong byte. */
#include "job/harness/traffic.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { RANKS = 3, VICTIM = 1, ALL_TRIED = 0 };

static _Atomic int countdown; /* the allocation that takes it to 0 fails */

/* The sanitizers have their own. */
#if !SANITIZED
/* UCX and the loader do not survive every failure of their own allocations. */
static bool is_in_frond(const void *code)
{
    Dl_info info;
    return dladdr(code, &info) &&
           (strstr(info.dli_fname, "/libfrond.") || strstr(info.dli_fname, "/transport-ucx."));
}

static bool is_refused(const void *caller)
{
    if (countdown <= 0 || !is_in_frond(caller) || --countdown != 0)
        return false;
    errno = ENOMEM;
    return true;
}

void *__libc_malloc(size_t size);
void *__libc_memalign(size_t alignment, size_t size);

void *malloc(size_t size)
{
    return is_refused(__builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return is_refused(__builtin_return_address(0)) ? NULL : __libc_memalign(alignment, size);
}

int fallocate(int fd, int mode, off_t offset, off_t len)
{
    return is_refused(__builtin_return_address(0))
               ? -1
               : (int)syscall(SYS_fallocate, fd, mode, offset, len);
}
#endif

static bool went_well(int error)
{
    if (error && (error != FROND_ERR_NOMEM || me != VICTIM))
        CHECK_CODE(error, FROND_ERR_PEER);
    return !error;
}

/* The root takes its own copy before it looks at how the multicast went. */
static bool multicast_from(int root, size_t size)
{
    static char out[3 * MIB];
    static char in[sizeof out];
    frond_mcast_opts opts = {.priorities = (int[RANKS]){1, 3, 2}};
    frond_request *request = NULL;
    if (me == root) {
        payload_fill(out, size, (uint64_t)root + size);
        if (!went_well(frond_imcast(world, (int[]){0, 1, 2}, RANKS, 1, out, size, &opts, &request)))
            return false;
    }
    bool received = went_well(frond_recv(world, root, 1, in, size, NULL));
    if (received)
        payload_check(in, size, (uint64_t)root + size);
    return received && went_well(frond_wait(&request, NULL));
}

static void exchange_until_an_error(void)
{
    static const size_t sizes[] = {TINY, SMALL, MEDIUM, 3 * MIB};
    for (size_t i = 0; i < LENGTH(sizes) * RANKS; i++)
        if (!multicast_from((int)(i % RANKS), sizes[i / RANKS]))
            return;
    frond_comm *copy = NULL;
    int error = frond_comm_dup(world, &copy);
    CHECK(!error || error == FROND_ERR_NOMEM || error == FROND_ERR_PEER);
}

JOB_TEST(a_failed_allocation_leaves_nobody_waiting, .ranks = RANKS, .joins_itself = true,
         .settings = "log=nothing", .obstacle = if_sanitized)
{
    int failing = 0;
    do {
        join();
        if (flag_count(ALL_TRIED))
            break;
        failing++;
        countdown = me == VICTIM ? failing : 0;
        exchange_until_an_error();
        if (countdown > 0)
            flag_raise(ALL_TRIED);
        countdown = 0;
        leave();
    } while (failing < 1000);
    CHECK(failing > 10 && failing < 1000);
}
