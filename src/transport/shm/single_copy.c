#include "transport/shm/single_copy.h"

#include "base/error.h"

#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/uio.h>
#include <unistd.h>

/* One call moves less than 2 GiB. */
#define PIECE ((size_t)1 << 30)

void single_copy_offer(struct station *mine, _Atomic uint64_t *token, int launcher_pid)
{
    if (getrandom(&mine->token, sizeof mine->token, GRND_NONBLOCK) != sizeof mine->token)
        return;
    mine->token |= 1;
    atomic_store(token, mine->token);
    mine->token_address = (uintptr_t)token;
    mine->pid = getpid();
    /* Under Yama this admits the launcher's descendants only. Without Yama it fails, harmlessly. */
    if (launcher_pid)
        prctl(PR_SET_PTRACER, (unsigned long)launcher_pid, 0UL, 0UL, 0UL);
}

static struct iovec span(uint64_t address, size_t size)
{
    return (struct iovec){(void *)(uintptr_t)address, size};
}

/* A process id can be reused, or belong to another namespace. Reading the token last shows that
 * the bytes came from the member, before it gave up the job. */
static bool read_with_token(const struct station *peer, uint64_t remote, char *local, size_t size)
{
    uint64_t token = 0;
    struct iovec to[] = {span((uintptr_t)local, size), {&token, sizeof token}};
    struct iovec from[] = {span(remote, size), span(peer->token_address, sizeof token)};
    return peer->pid &&
           process_vm_readv(peer->pid, to, 2, from, 2, 0) == (ssize_t)(size + sizeof token) &&
           token == peer->token;
}

static int bad_address(void)
{
    return FAIL(FROND_ERR_ARG, "the kernel cannot copy to or from that address");
}

int single_copy_get(const struct station *peer, uint64_t remote, void *local, size_t size)
{
    for (size_t done = 0; done < size; done += PIECE)
        if (!read_with_token(peer, remote + done, (char *)local + done,
                             min_size(size - done, PIECE)))
            return read_with_token(peer, 0, NULL, 0) ? bad_address() : FROND_ERR_UNSUPPORTED;
    return FROND_OK;
}

int single_copy_put(const struct station *peer, uint64_t remote, const void *local, size_t size)
{
    if (!read_with_token(peer, 0, NULL, 0))
        return FROND_ERR_UNSUPPORTED;
    for (size_t done = 0; done < size; done += PIECE) {
        struct iovec from = span((uintptr_t)local + done, min_size(size - done, PIECE));
        struct iovec to = span(remote + done, from.iov_len);
        ssize_t written = process_vm_writev(peer->pid, &from, 1, &to, 1, 0);
        if (written != (ssize_t)from.iov_len)
            return written < 0 && errno != EFAULT ? FROND_ERR_UNSUPPORTED : bad_address();
    }
    return FROND_OK;
}
