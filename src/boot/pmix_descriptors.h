/* Keeping PMIx's descriptors from a rank's children. PMIx does not say which they are, so they are
 * found as those that appear while it connects. */
#ifndef FROND_BOOT_PMIX_DESCRIPTORS_H
#define FROND_BOOT_PMIX_DESCRIPTORS_H

#include <stdbool.h>
#include <stddef.h>

struct descriptor_census {
    int *open; /* NULL if they could not be listed */
    size_t count;
    bool has_one_thread;
};

struct descriptor_census pmix_descriptors_census(void);

/* Frees the census, remembers what PMIx has opened since, and has exec close it. If another thread
 * could have opened something meanwhile, only the socket to the launcher is known to be PMIx's. */
void pmix_descriptors_adopt(struct descriptor_census before);

/* In a forked child, closes them. Async-signal-safe. */
void pmix_descriptors_abandon(void);

#endif
