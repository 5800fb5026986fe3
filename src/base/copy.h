/* Copying payloads. */
#ifndef FROND_BASE_COPY_H
#define FROND_BASE_COPY_H

#include "base/compiler.h"

#include <string.h>

/* As memcpy, with no call for a word or two, and NULL allowed with size 0. */
static ALWAYS_INLINE void copy_bytes(void *to, const void *from, size_t size)
{
    if (size >= 8 && size <= 16) {
        memcpy(to, from, 8);
        memcpy((char *)to + size - 8, (const char *)from + size - 8, 8);
    } else if (size) {
        memcpy(to, from, size);
    }
}

#endif
