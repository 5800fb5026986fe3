/* The ways of starting that boot_open chooses from. */
#ifndef FROND_BOOT_METHODS_H
#define FROND_BOOT_METHODS_H

#include "boot/boot.h"

/* A job of one rank. */
int boot_open_alone(struct boot **boot);

/* A rank of `frond run`, given the values of its two variables. `rank` may be NULL. */
int boot_open_launched(const char *address, const char *rank, struct boot **boot);

/* A rank of a PMIx launcher, given the name of its job. */
int boot_open_pmix(const char *namespace, struct boot **boot);

/* The name of the job if a PMIx launcher started this process, perhaps as one of several; or NULL.
 */
const char *boot_find_pmix_launch(void);

/* FROND_ERR_LAUNCH if another launcher started this process as one of several. */
int boot_refuse_foreign_launch(void);

#endif
