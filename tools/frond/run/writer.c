#include "run/writer.h"

#include "base/compiler.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define QUEUE_BYTES ((size_t)256 * 1024)

void writer_add(struct writer *writer, const char *data, size_t size)
{
    struct bytes *queued = &writer->queued;
    if (writer->error || !size)
        return;
    if (queued->size + size > queued->capacity) {
        size_t capacity = 2 * (queued->size + size);
        char *grown = realloc(queued->data, capacity);
        if (!grown) {
            writer->error = ENOMEM;
            return;
        }
        *queued = (struct bytes){grown, queued->size, capacity};
    }
    memcpy(queued->data + queued->size, data, size);
    queued->size += size;
}

static void write_batch(uv_work_t *work)
{
    struct writer *writer = CONTAINER_OF(work, struct writer, work);
    for (size_t done = 0; done < writer->batch.size && !writer->batch_error;) {
        ssize_t written = write(writer->file, writer->batch.data + done, writer->batch.size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno == EAGAIN) /* someone else made the file nonblocking */
            poll(&(struct pollfd){.fd = writer->file, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            writer->batch_error = errno;
    }
}

static void on_batch_written(uv_work_t *work, int status)
{
    (void)status;
    struct writer *writer = CONTAINER_OF(work, struct writer, work);
    writer->busy = false;
    if (!writer->error)
        writer->error = writer->batch_error;
    writer_flush(writer);
    writer->on_written(writer);
}

void writer_flush(struct writer *writer)
{
    if (writer->busy || writer->error || !writer->queued.size)
        return;
    struct bytes spare = {writer->batch.data, 0, writer->batch.capacity};
    writer->batch = writer->queued;
    writer->queued = spare;
    writer->busy = true;
    uv_queue_work(writer->loop, &writer->work, write_batch, on_batch_written);
}

bool writer_is_full(const struct writer *writer)
{
    return !writer->error && writer->queued.size >= QUEUE_BYTES;
}

bool writer_is_idle(const struct writer *writer)
{
    return !writer->busy && (writer->error || !writer->queued.size);
}
