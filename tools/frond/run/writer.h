/* A queue of bytes for one of the launcher's own output files.
 *
 * The file is shared with other processes, so it must not be made nonblocking. A worker thread does
 * the writing, and a reader that stalls never keeps the loop from its ranks. */
#ifndef FROND_TOOL_RUN_WRITER_H
#define FROND_TOOL_RUN_WRITER_H

#include <stdbool.h>
#include <uv.h>

struct bytes {
    char *data;
    size_t size, capacity;
};

struct writer {
    uv_loop_t *loop;
    int file;
    void (*on_written)(struct writer *writer);
    int error; /* an errno value, after which everything is discarded */
    struct bytes queued;
    /* The worker owns these while `busy`. */
    struct bytes batch;
    int batch_error;
    bool busy;
    uv_work_t work;
};

/* Always accepts. Callers keep the queue bounded by stopping while it is full. */
void writer_add(struct writer *writer, const char *data, size_t size);
void writer_flush(struct writer *writer);

bool writer_is_full(const struct writer *writer);
bool writer_is_idle(const struct writer *writer);

#endif
