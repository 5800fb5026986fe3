/* A program started with no launcher. */
#include "base/error.h"
#include "boot/methods.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

static int alone_exchange(struct boot *boot, const void *mine, size_t size, void *all)
{
    (void)boot;
    assert(size <= BOOT_EXCHANGE_MAX);
    if (size)
        memmove(all, mine, size);
    return FROND_OK;
}

static int alone_intact(struct boot *boot)
{
    (void)boot;
    return FROND_OK;
}

static void alone_close(struct boot *boot, bool finalized)
{
    (void)finalized;
    free(boot);
}

static void alone_abandon(struct boot *boot)
{
    (void)boot;
}

static const struct boot_ops alone_ops = {
    .name = "no launcher",
    .exchange = alone_exchange,
    .intact = alone_intact,
    .close = alone_close,
    .abandon = alone_abandon,
};

int boot_open_alone(struct boot **boot)
{
    struct boot *alone = malloc(sizeof *alone);
    if (!alone)
        return FAIL_NOMEM("the bootstrap");
    *alone = (struct boot){.ops = &alone_ops, .rank = 0, .size = 1};
    *boot = alone;
    return FROND_OK;
}
