/* Merges many sources into one file by whole lines, in bounded memory.
 *
 * A source holds back an unfinished line. If the line outgrows the source's buffer, the source
 * takes the floor: its bytes pass straight through, and the others wait until the line ends. */
#ifndef FROND_TOOL_RUN_MERGER_H
#define FROND_TOOL_RUN_MERGER_H

#include "run/writer.h"

#define SOURCE_BYTES ((size_t)32 * 1024)

struct merger;

struct source {
    struct merger *merger;
    struct source *next; /* in the merger's ring */
    char tag[16];        /* put before each line */
    bool may_prompt;     /* an unfinished line is shown after a moment, and takes the floor */
    bool has_pipe, reading, ended;
    bool cut_by_stdio; /* the last read ended where a full stdio buffer would */
    unsigned ticks_held;
    size_t size;
    char *held; /* SOURCE_BYTES, once needed */
    uv_pipe_t pipe;
};

struct merger {
    struct writer writer;
    struct source *latest;  /* that wrote, or any; the turn goes round from here */
    struct source *floor;   /* the only source that may write, or NULL */
    bool line_open;         /* `latest` has not ended its line */
    size_t bytes_this_tick; /* passed to the writer */
    unsigned ticks_obstructed;
};

void merger_init(struct merger *merger, uv_loop_t *loop, int file);

/* Adds a source, whose `tag` and `may_prompt` are set and whose other fields are zero. */
void merger_add(struct merger *merger, struct source *source);
/* Feeds a source from a new pipe, and gives the end to write to. Returns a libuv error. */
int source_open_pipe(struct source *source, int *write_end);
/* Feeds a source a line directly. It is dropped if the source is full. */
void source_add_line(struct source *source, const char *line);

/* Call ten times a second. */
void merger_tick(struct merger *merger);
/* Call when no rank is left to write. Returns whether everything has been written. */
bool merger_drain(struct merger *merger);

#endif
