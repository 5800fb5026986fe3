#include "job/catalog.h"

#include "base/log.h"
#include "boot/boot.h"
#include "core/endpoint.h"
#include "transport/self/self.h"
#include "transport/shm/shm.h"

const frond_transport_ops *const catalog_transports[] = {&self_transport, &shm_transport, NULL};

const struct module *const catalog_modules[] = {&boot_pmix_module, NULL};

/* In the order of catalog_transports. */
static const char *const transport_names[] = {"self", "shm", NULL};

static const frond_setting selection_settings[] = {
    {"transports", FROND_SETTING_SUBSET, "all", .choices = transport_names, .must_agree = true,
     .help = "The transports that may be used. For each peer, the one of highest priority that "
             "reaches it wins."},
    {0},
};

void catalog_declare_settings(struct settings *settings)
{
    settings->count = 0;
    settings_declare(settings, log_settings);
    settings_declare(settings, boot_settings);
    settings_declare(settings, selection_settings);
    settings_declare(settings, endpoint_settings);
    for (size_t i = 0; catalog_transports[i]; i++)
        settings_declare(settings, catalog_transports[i]->settings);
}

bool catalog_transport_enabled(const struct settings *settings, size_t index)
{
    return *settings_of(settings, selection_settings) >> index & 1;
}
