#include "buffers.h"

#include <assert.h>
#include <stdlib.h>

static_assert(offsetof(struct buffer, prefix) + sizeof(struct prefix) == sizeof(struct buffer),
              "the prefix and the payload must be one piece");

static struct buffer **spare_for(struct buffers *buffers, size_t size)
{
    return &buffers->spare[size > SHORT_PAYLOAD_MAX];
}

static struct buffer *make(struct buffers *buffers, size_t size)
{
    size_t capacity = size > SHORT_PAYLOAD_MAX ? PAYLOAD_MAX : SHORT_PAYLOAD_MAX;
    struct buffer *buffer = malloc(sizeof *buffer + capacity);
    if (buffer) {
        *buffer = (struct buffer){.fragment.data = buffer + 1, .next_made = buffers->made};
        buffers->made = buffer;
    }
    return buffer;
}

struct buffer *buffers_take(struct buffers *buffers, size_t size)
{
    assert(size <= PAYLOAD_MAX);
    struct buffer **spare = spare_for(buffers, size);
    struct buffer *buffer = *spare ? *spare : make(buffers, size);
    if (!buffer)
        return NULL;
    *spare = buffer->next_spare;
    buffer->fragment.size = size;
    buffer->claims = 1;
    return buffer;
}

void buffers_drop(struct buffers *buffers, struct buffer *buffer)
{
    if (--buffer->claims)
        return;
    struct buffer **spare = spare_for(buffers, buffer->fragment.size);
    buffer->next_spare = *spare;
    *spare = buffer;
}

void buffers_clear(struct buffers *buffers)
{
    for (struct buffer *next, *buffer = buffers->made; buffer; buffer = next) {
        next = buffer->next_made;
        free(buffer);
    }
    *buffers = (struct buffers){0};
}
