/* The table of the module boot-pmix: what start-up needs of PMIx, with none of its types.
 *
 * PMIx has one connection for each process, so there is no handle. One thread calls at a time.
 * Functions that return a string give NULL for success, or else PMIx's name for the error. */
#ifndef FROND_BOOT_PMIX_CLIENT_H
#define FROND_BOOT_PMIX_CLIENT_H

#include "base/module.h"

#include <stdbool.h>

#define PMIX_CLIENT_NAME "boot-pmix"

struct pmix_client {
    struct module_header header;

    /* Whether the process had a connection, ours or MPI's, and has ended it. */
    bool (*was_closed)(void);
    /* Counted, together with an MPI library's use of PMIx. Not to be tried again if it fails. */
    const char *(*connect)(int *rank, int *size);
    void (*disconnect)(void);

    /* Publishes bytes, and enters a fence of all ranks without waiting for them. */
    const char *(*give)(const char *key, const void *bytes, size_t size);
    /* Sleeps until that fence has ended, and sets `failure`; false if it has not in that time. */
    bool (*await)(uint64_t nanoseconds, const char **failure);
    /* After the fence: copies up to `*size` of the bytes that a rank gave, and sets the true size.
     * It does not wait for bytes that have not arrived. */
    const char *(*take)(int rank, const char *key, void *bytes, size_t *size);
};

#endif
