/* Options structs, whose size in a built program may differ from ours. */
#ifndef FROND_BASE_OPTIONS_H
#define FROND_BASE_OPTIONS_H

#include "base/error.h"

#include <string.h>

/* Fills `ours`, which starts zeroed. An option that we do not know must be at its default. */
static inline int options_read(void *ours, size_t our_size, const void *given, size_t given_size)
{
    if (!given)
        return FROND_OK;
    if (LIKELY(given_size == our_size)) {
        memcpy(ours, given, our_size);
        return FROND_OK;
    }
    for (size_t i = our_size; i < given_size; i++)
        if (((const char *)given)[i])
            return FAIL(FROND_ERR_ARG, "an option is set that frond %s lacks", FROND_VERSION);
    memcpy(ours, given, min_size(our_size, given_size));
    return FROND_OK;
}

#endif
