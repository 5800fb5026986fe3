/* The messages of spread_file. They match in the order sent, so none needs a number.
 *
 *   root to the chosen:   START (path of the copies, or empty), DATA..., END (struct digest)
 *   each chosen to root:  VERDICT (what went wrong, or empty)
 *   root to all others:   STOP, which is all that a rank that was not chosen ever hears */
#ifndef SPREAD_FILE_PROTOCOL_H
#define SPREAD_FILE_PROTOCOL_H

#include <frond/frond.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

enum { ROOT = 0, CHUNK_SIZE = 1 << 20, VERDICT_SIZE = PATH_MAX + 256 };
enum { TAG_START, TAG_DATA, TAG_END, TAG_VERDICT, TAG_STOP };

struct digest {
    uint64_t size;
    uint64_t crc;
};

static inline void digest_add(struct digest *digest, const void *data, size_t size)
{
    digest->size += size;
    digest->crc = crc32_z(digest->crc, data, size);
}

/* The launcher ends the whole job when one rank fails. */
static inline void check(int error)
{
    if (error) {
        fprintf(stderr, "spread_file: %s: %s\n", frond_strerror(error), frond_error_detail());
        exit(1);
    }
}

static inline void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory) {
        perror("spread_file");
        exit(1);
    }
    return memory;
}

#endif
