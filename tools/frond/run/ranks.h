/* The processes of a job's ranks, and the board on which they meet. */
#ifndef FROND_TOOL_RUN_RANKS_H
#define FROND_TOOL_RUN_RANKS_H

#include "boot/board.h"
#include "run/output.h"

/* The process that we started, which may be a wrapper of the one that joins. */
struct rank {
    uv_process_t process;
    bool running;
    int exit_code, signal;
};

struct ranks {
    int size, running;
    struct rank *all;
    struct board *board;
    int board_file;
};

/* Each returns 0, or explains and returns an exit status. ranks_start can fail partway. */
int ranks_init(struct ranks *ranks, int size);
int ranks_start(struct ranks *ranks, uv_loop_t *loop, const struct plan *plan,
                struct output *output);

/* Signals the process that has joined as each rank, or else the one that we started. */
void ranks_signal(const struct ranks *ranks, int number);

/* Reaps adopted orphans. Returns whether any process of the job remains. */
bool ranks_reap_orphans(const struct ranks *ranks);

#endif
