#include "support/payload.h"

#include "support/check.h"

#include <stdlib.h>
#include <string.h>

#define GUARD_SIZE ((size_t)64)
#define GUARD_BYTE 0xA5
#define STRIDE     UINT64_C(0x9E3779B97F4A7C15)

static uint64_t scramble(uint64_t value)
{
    for (int round = 0; round < 3; round++)
        value = (value ^ value >> 29) * STRIDE + 1;
    return value ^ value >> 32;
}

size_t random_below(uint64_t *state, size_t bound)
{
    *state += STRIDE;
    return scramble(*state) % bound;
}

void payload_fill(void *data, size_t size, uint64_t seed)
{
    unsigned char *bytes = data;
    uint64_t word = scramble(seed);
    size_t at = 0;
    for (; at + sizeof word <= size; at += sizeof word, word += STRIDE)
        memcpy(bytes + at, &word, sizeof word);
    if (at < size)
        memcpy(bytes + at, &word, size - at);
}

void payload_check(const void *data, size_t size, uint64_t seed)
{
    const unsigned char *bytes = data;
    uint64_t word = scramble(seed);
    size_t at = 0;
    for (uint64_t found; at + sizeof word <= size; at += sizeof word, word += STRIDE) {
        memcpy(&found, bytes + at, sizeof found);
        if (found != word)
            break;
    }
    if (at < size && (size - at >= sizeof word || memcmp(bytes + at, &word, size - at) != 0))
        CHECK_FAIL("a payload of %zu bytes is wrong in the word at %zu", size, at);
}

struct buffer buffer_new(size_t size, size_t offset)
{
    size_t total = GUARD_SIZE + offset + size + GUARD_SIZE;
    unsigned char *block = malloc(total);
    CHECK(block);
    memset(block, GUARD_BYTE, total);
    return (struct buffer){block + GUARD_SIZE + offset, size, block};
}

static bool is_untouched(const unsigned char *from, const unsigned char *to)
{
    return *from == GUARD_BYTE && memcmp(from, from + 1, (size_t)(to - from) - 1) == 0;
}

void buffer_free(struct buffer buffer, size_t written)
{
    if (!is_untouched(buffer.block, buffer.data))
        CHECK_FAIL("bytes before a buffer of %zu were written", buffer.size);
    if (!is_untouched(buffer.data + written, buffer.data + buffer.size + GUARD_SIZE))
        CHECK_FAIL("bytes past the first %zu of a buffer of %zu were written", written,
                   buffer.size);
    explicit_bzero(buffer.data, written);
    free(buffer.block);
}
