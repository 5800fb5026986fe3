#include "job/catalog.h"

#include "base/log.h"
#include "boot/boot.h"
#include "core/endpoint.h"
#include "mcast/relay.h"
#include "transport/self/self.h"
#include "transport/shm/shm.h"
#include "transport/ucx/ucx.h"

static const frond_transport_ops mpi_description = {
    .name = "mpi",
    .summary = "ranks on other hosts, through the program's MPI, after frond_init_mpi",
    .priority = 10,
};

const frond_transport_ops *const catalog_transports[] = {[CATALOG_SELF] = &self_transport,
                                                         [CATALOG_SHM] = &shm_transport,
                                                         [CATALOG_UCX] = &ucx_transport,
                                                         [CATALOG_MPI] = &mpi_description,
                                                         NULL};

const struct module *const catalog_modules[] = {&boot_pmix_module, &ucx_module, NULL};

/* In the order of catalog_transports. */
static const char *const transport_names[] = {"self", "shm", "ucx", "mpi", NULL};

enum { TRANSPORTS, SPLIT_HOSTS };
static const frond_setting selection_settings[] = {
    [TRANSPORTS] =
        {"transports", FROND_SETTING_SUBSET, "all", .choices = transport_names, .must_agree = true,
         .help = "The transports that may be used. For each peer, the one of highest priority that "
                 "reaches it wins. Without shm, every rank is a host of its own."},
    [SPLIT_HOSTS] =
        {"split_hosts", FROND_SETTING_COUNT, "0", 0, BOOT_LOCAL_RANKS_MAX,
         "Unless 0, cuts each host into pretend hosts of this many ranks, which talk through the "
         "network. For trying a cluster's behaviour on one machine.",
         .must_agree = true},
    {0},
};

void catalog_declare_settings(struct settings *settings)
{
    settings->count = 0;
    settings_declare(settings, log_settings);
    settings_declare(settings, boot_settings);
    settings_declare(settings, selection_settings);
    settings_declare(settings, endpoint_settings);
    settings_declare(settings, mcast_settings);
    for (size_t i = 0; catalog_transports[i]; i++)
        settings_declare(settings, catalog_transports[i]->settings);
}

bool catalog_transport_enabled(const struct settings *settings, size_t index)
{
    return settings_of(settings, selection_settings)[TRANSPORTS] >> index & 1;
}

int catalog_host_limit(const struct settings *settings)
{
    if (!catalog_transport_enabled(settings, CATALOG_SHM))
        return 1;
    int limit = (int)settings_of(settings, selection_settings)[SPLIT_HOSTS];
    return limit ? limit : INT_MAX;
}
