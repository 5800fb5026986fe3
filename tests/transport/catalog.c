/* Each transport within a host passes the conformance suite, with its defaults and with each of
 * its numbers at the minimum. */
#include "job/catalog.h"
#include "base/doorbell.h"
#include "transport/conformance/conformance.h"

#include <stdio.h>

static uint32_t setting;

static void set_doorbell(struct frond_doorbell *doorbell)
{
    setting = doorbell_set(doorbell);
}

static bool has_rung(struct frond_doorbell *doorbell)
{
    return doorbell->word != setting;
}

static int run(const frond_transport_ops *ops, const char *variant, const struct settings *settings)
{
    char label[64];
    snprintf(label, sizeof label, "%s%s", ops->name, variant);
    return conformance_run(&(struct subject){label, ops, settings_of(settings, ops->settings),
                                             set_doorbell, has_rung});
}

int main(void)
{
    struct settings defaults;
    catalog_declare_settings(&defaults);
    struct settings minimal = defaults;
    for (size_t i = 0; i < minimal.count; i++)
        if (minimal.rows[i]->max)
            minimal.values[i] = minimal.rows[i]->min;
    int failures = 0;
    for (size_t i = CATALOG_SELF; i <= CATALOG_SHM; i++)
        failures += run(catalog_transports[i], "", &defaults) +
                    run(catalog_transports[i], " (minimal)", &minimal);
    return failures != 0;
}
