#include "run/merger.h"

#include "base/compiler.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define STDIO_BLOCK_BYTES 4096
#define TICKS_TO_PROMPT   2
#define TICKS_TO_OBSTRUCT 10

static void pump(struct merger *merger);

static void write_lines(struct source *source, size_t size)
{
    struct merger *merger = source->merger;
    if (merger->line_open && merger->latest != source) {
        writer_add(&merger->writer, "\n", 1);
        merger->line_open = false;
    }
    for (size_t done = 0; done < size;) {
        const char *start = source->held + done;
        const char *newline = source->tag[0] ? memchr(start, '\n', size - done) : NULL;
        size_t length = newline ? (size_t)(newline - start) + 1 : size - done;
        if (!merger->line_open)
            writer_add(&merger->writer, source->tag, strlen(source->tag));
        writer_add(&merger->writer, start, length);
        merger->line_open = start[length - 1] != '\n';
        done += length;
    }
    merger->latest = source;
    merger->bytes_this_tick += size;
}

/* How many of the held bytes should be written once it is this source's turn. */
static size_t ripe_bytes(const struct source *source)
{
    const char *newline = source->size ? memrchr(source->held, '\n', source->size) : NULL;
    if (newline)
        return (size_t)(newline - source->held) + 1;
    bool is_prompt =
        source->may_prompt && !source->cut_by_stdio && source->ticks_held >= TICKS_TO_PROMPT;
    bool cannot_hold = source->ended || source->size == SOURCE_BYTES;
    return is_prompt || cannot_hold || source->merger->floor == source ? source->size : 0;
}

static void on_allocate(uv_handle_t *pipe, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    struct source *source = pipe->data;
    if (!source->held)
        source->held = malloc(SOURCE_BYTES);
    *buffer = source->held ? uv_buf_init(source->held + source->size,
                                         (unsigned)(SOURCE_BYTES - source->size))
                           : uv_buf_init(NULL, 0);
}

static void end_source(struct source *source)
{
    source->ended = true;
    uv_close((uv_handle_t *)&source->pipe, NULL);
}

static void on_read(uv_stream_t *pipe, ssize_t size, const uv_buf_t *buffer)
{
    (void)buffer;
    struct source *source = pipe->data;
    if (size == UV_ENOBUFS)
        source->merger->writer.error = ENOMEM;
    if (size < 0) {
        end_source(source);
    } else if (size > 0) {
        source->size += (size_t)size;
        source->cut_by_stdio = size % STDIO_BLOCK_BYTES == 0 || source->size == SOURCE_BYTES;
    }
    pump(source->merger);
}

/* A full source is not read, so its rank blocks as it would on the file itself. */
static void regulate(struct source *source)
{
    bool has_room = source->size < SOURCE_BYTES;
    if (!source->has_pipe || source->ended || source->reading == has_room)
        return;
    source->reading = has_room;
    if (has_room)
        uv_read_start((uv_stream_t *)&source->pipe, on_allocate, on_read);
    else
        uv_read_stop((uv_stream_t *)&source->pipe);
}

/* Returns whether that changed anything. */
static bool give_turn(struct source *source)
{
    struct merger *merger = source->merger;
    if (merger->floor == source && source->ended && !source->size) {
        merger->floor = NULL;
        return true;
    }
    if ((merger->floor && merger->floor != source) || writer_is_full(&merger->writer))
        return false;
    size_t size = ripe_bytes(source);
    if (!size)
        return false;
    write_lines(source, size);
    merger->floor = merger->line_open ? source : NULL;
    source->size -= size;
    source->ticks_held = 0;
    memmove(source->held, source->held + size, source->size);
    return true;
}

static void pump(struct merger *merger)
{
    for (bool changed = merger->latest != NULL; changed;) {
        changed = false;
        struct source *last = merger->latest;
        struct source *source = last;
        do {
            source = source->next;
            changed |= give_turn(source);
            regulate(source);
        } while (source != last);
        writer_flush(&merger->writer);
    }
}

static void on_written(struct writer *writer)
{
    pump(CONTAINER_OF(writer, struct merger, writer));
}

void merger_init(struct merger *merger, uv_loop_t *loop, int file)
{
    *merger = (struct merger){.writer = {.loop = loop, .file = file, .on_written = on_written}};
}

void merger_add(struct merger *merger, struct source *source)
{
    source->merger = merger;
    source->next = merger->latest ? merger->latest->next : source;
    if (merger->latest)
        merger->latest->next = source;
    merger->latest = source;
}

/* Not the socket pair that libuv would make, which a script cannot open as /dev/stdout. */
int source_open_pipe(struct source *source, int *write_end)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return uv_translate_sys_error(errno);
    uv_pipe_init(source->merger->writer.loop, &source->pipe, 0);
    source->pipe.data = source;
    int error = uv_pipe_open(&source->pipe, ends[0]);
    if (error) {
        close(ends[0]);
        close(ends[1]);
        return error;
    }
    source->has_pipe = true;
    regulate(source);
    *write_end = ends[1];
    return 0;
}

void source_add_line(struct source *source, const char *line)
{
    size_t length = strlen(line);
    if (!source->held)
        source->held = malloc(SOURCE_BYTES);
    if (!source->held || source->size + length >= SOURCE_BYTES)
        return;
    memcpy(source->held + source->size, line, length);
    source->size += length;
    source->held[source->size++] = '\n';
    pump(source->merger);
}

/* A line is worth breaking for a rank that cannot write, since the source with the floor may itself
 * be waiting for that rank. A prompt, which may never be answered, gives way to any line. */
static bool is_obstructed(const struct source *source)
{
    const struct source *floor = source->merger->floor;
    if (!floor || floor == source)
        return false;
    return source->size == SOURCE_BYTES || (floor->may_prompt && ripe_bytes(source) > 0);
}

void merger_tick(struct merger *merger)
{
    bool others_wait = false;
    struct source *source = merger->latest;
    do {
        source->ticks_held += source->size > 0;
        others_wait |= is_obstructed(source);
        source = source->next;
    } while (source != merger->latest);
    bool dawdles = merger->floor && !merger->floor->size && merger->bytes_this_tick < SOURCE_BYTES;
    merger->ticks_obstructed = dawdles && others_wait ? merger->ticks_obstructed + 1 : 0;
    merger->bytes_this_tick = 0;
    if (merger->ticks_obstructed >= TICKS_TO_OBSTRUCT)
        merger->floor = NULL;
    pump(merger);
}

static bool pipe_is_empty(const struct source *source)
{
    uv_os_fd_t file = -1;
    int unread = 0;
    return uv_fileno((const uv_handle_t *)&source->pipe, &file) || ioctl(file, FIONREAD, &unread) ||
           !unread;
}

/* Does not wait for end of file: a rank may have passed its pipe to a process outside the job. */
bool merger_drain(struct merger *merger)
{
    bool drained = true;
    struct source *source = merger->latest;
    do {
        if (source->has_pipe && !source->ended && pipe_is_empty(source))
            end_source(source);
        drained &= !source->has_pipe || source->ended;
        source = source->next;
    } while (source != merger->latest);
    pump(merger);
    return drained && writer_is_idle(&merger->writer);
}
