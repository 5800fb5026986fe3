#include "boot/given.h"

#include "base/options.h"

static const frond_bootstrap *bootstrap_of(struct boot *boot)
{
    return &CONTAINER_OF(boot, struct given_boot, boot)->bootstrap;
}

static int given_exchange(struct boot *boot, const void *mine, size_t size, void *all)
{
    return bootstrap_of(boot)->exchange(bootstrap_of(boot)->arg, mine, size, all);
}

static int given_intact(struct boot *boot)
{
    return bootstrap_of(boot)->intact(bootstrap_of(boot)->arg);
}

static void given_close(struct boot *boot, bool finalized)
{
    bootstrap_of(boot)->close(bootstrap_of(boot)->arg, finalized);
}

/* Whatever it has open is the program's. */
static void given_abandon(struct boot *boot)
{
    (void)boot;
}

int boot_open_given(struct given_boot *given, const frond_bootstrap *bootstrap, size_t size)
{
    frond_bootstrap copy = {0};
    int error = options_read(&copy, sizeof copy, bootstrap, size);
    if (error)
        return error;
    if (!copy.name || !copy.exchange || !copy.intact || !copy.close)
        return FAIL(FROND_ERR_ARG, "a bootstrap needs a name, exchange, intact and close");
    if (copy.rank < 0 || copy.rank >= copy.size)
        return FAIL(FROND_ERR_ARG, "the bootstrap gives rank %d of %d", copy.rank, copy.size);
    if (copy.transport && copy.transport->settings)
        return FAIL(FROND_ERR_ARG, "a bootstrap's transport cannot have settings");
    *given = (struct given_boot){.boot = {&given->ops, copy.rank, copy.size,
                                          .transport = copy.transport, .transport_arg = copy.arg},
                                 .ops = {.name = copy.name,
                                         .exchange = given_exchange,
                                         .intact = given_intact,
                                         .close = given_close,
                                         .abandon = given_abandon},
                                 .bootstrap = copy};
    return FROND_OK;
}
