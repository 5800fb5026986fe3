#include "run/output.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(int one, int other)
{
    struct stat first;
    struct stat second;
    return !fstat(one, &first) && !fstat(other, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static struct merger *merger_of(struct output *output, enum stream stream)
{
    return &output->mergers[min_size(stream, output->merger_count - 1)];
}

static struct source *source_of(struct output *output, int rank, enum stream stream)
{
    return &output->sources[(size_t)rank * STREAM_COUNT + stream];
}

/* Showing an unfinished line risks a torn one, so it is done only for the rank that can read an
 * answer, and only if a person is watching or there is no other rank. */
static void add_source(struct output *output, const struct plan *plan, int rank, enum stream stream)
{
    struct merger *merger = merger_of(output, stream);
    struct source *source = source_of(output, rank, stream);
    source->may_prompt = rank == 0 && (plan->size == 1 || isatty(merger->writer.file));
    if (plan->tag_output)
        snprintf(source->tag, sizeof source->tag, "[%d] ", rank);
    merger_add(merger, source);
}

bool output_init(struct output *output, uv_loop_t *loop, const struct plan *plan)
{
    *output = (struct output){
        .merger_count = is_same_file(STDOUT_FILENO, STDERR_FILENO) ? 1 : STREAM_COUNT,
        .sources = calloc((size_t)plan->size * STREAM_COUNT, sizeof(struct source)),
        .launcher = {.tag = "frond: "},
    };
    if (!output->sources)
        return false;
    merger_init(&output->mergers[STREAM_OUTPUT], loop, STDOUT_FILENO);
    merger_init(&output->mergers[STREAM_ERROR], loop, STDERR_FILENO);
    for (int rank = 0; rank < plan->size; rank++) {
        add_source(output, plan, rank, STREAM_OUTPUT);
        add_source(output, plan, rank, STREAM_ERROR);
    }
    merger_add(merger_of(output, STREAM_ERROR), &output->launcher);
    return true;
}

int output_open_pipe(struct output *output, int rank, enum stream stream, int *write_end)
{
    return source_open_pipe(source_of(output, rank, stream), write_end);
}

void output_say(struct output *output, const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    source_add_line(&output->launcher, line);
}

int output_error(const struct output *output)
{
    int error = output->mergers[STREAM_OUTPUT].writer.error;
    return error ? error : output->mergers[STREAM_ERROR].writer.error;
}

void output_tick(struct output *output)
{
    for (size_t i = 0; i < output->merger_count; i++)
        merger_tick(&output->mergers[i]);
}

bool output_drain(struct output *output)
{
    bool drained = true;
    for (size_t i = 0; i < output->merger_count; i++)
        drained &= merger_drain(&output->mergers[i]);
    return drained;
}
