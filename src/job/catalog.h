/* What this build of the library holds: its transports, its modules and its settings. */
#ifndef FROND_JOB_CATALOG_H
#define FROND_JOB_CATALOG_H

#include "base/module.h"
#include "base/settings.h"

#include <frond/transport.h>

enum catalog_transport { CATALOG_SELF, CATALOG_SHM, CATALOG_UCX, CATALOG_MPI };

/* Ended by NULL. The entry for `mpi` only describes it: a bootstrap supplies its operations. */
extern const frond_transport_ops *const catalog_transports[];

/* Those that the library can use, whether or not they were built. Ended by NULL. */
extern const struct module *const catalog_modules[];

/* Fills `settings` with every setting, at its default. */
void catalog_declare_settings(struct settings *settings);

/* Whether the setting `transports` allows catalog_transports[index]. */
bool catalog_transport_enabled(const struct settings *settings, size_t index);

/* The most ranks that the settings let one host have. */
int catalog_host_limit(const struct settings *settings);

#endif
