#ifndef FROND_BOOT_GIVEN_H
#define FROND_BOOT_GIVEN_H

#include "boot/boot.h"

#include <frond/bootstrap.h>

/* A bootstrap that the program supplies. */
struct given_boot {
    struct boot boot;
    struct boot_ops ops;
    frond_bootstrap bootstrap;
};

/* Checks and copies `bootstrap`. Allocates nothing, so that once it succeeds, the other ranks can
 * be told of any failure. `given` must not move afterwards. */
int boot_open_given(struct given_boot *given, const frond_bootstrap *bootstrap, size_t size);

#endif
