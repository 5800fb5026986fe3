/* The job's standard output and error: the ranks' lines, and the launcher's own. */
#ifndef FROND_TOOL_RUN_OUTPUT_H
#define FROND_TOOL_RUN_OUTPUT_H

#include "base/compiler.h"
#include "run/merger.h"
#include "run/plan.h"

enum stream { STREAM_OUTPUT, STREAM_ERROR, STREAM_COUNT };

struct output {
    struct merger mergers[STREAM_COUNT];
    size_t merger_count;    /* 1 if both streams go to one file, where they must not tear either */
    struct source *sources; /* STREAM_COUNT for each rank */
    struct source launcher;
};

/* False if out of memory. */
bool output_init(struct output *output, uv_loop_t *loop, const struct plan *plan);

/* The caller closes `write_end` once the rank has it. Returns a libuv error. */
int output_open_pipe(struct output *output, int rank, enum stream stream, int *write_end);

/* Adds "frond: MESSAGE" to standard error. */
PRINTF_LIKE(2) void output_say(struct output *output, const char *format, ...);

/* The errno value with which a write has failed, or 0. */
int output_error(const struct output *output);

/* As merger_tick and merger_drain. */
void output_tick(struct output *output);
bool output_drain(struct output *output);

#endif
