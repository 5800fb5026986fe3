#include "run/ranks.h"

#include "command.h"
#include "run/descendants.h"
#include "run/placement.h"

#include <errno.h>
#include <frond/error.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static bool export_number(const char *variable, int number)
{
    char text[16];
    snprintf(text, sizeof text, "%d", number);
    return !setenv(variable, text, 1);
}

/* For when the guardian and the supervisor are killed together. */
static void die_with_parent(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

int ranks_init(struct ranks *ranks, int size)
{
    *ranks = (struct ranks){.size = size};
    char address[BOARD_ADDRESS_MAX];
    if (board_create(size, &ranks->board, &ranks->board_file, address))
        return REFUSE(STATUS_LAUNCHER_FAILED, "%s", frond_error_detail());
    ranks->all = calloc((size_t)size, sizeof *ranks->all);
    if (!ranks->all || setenv(BOARD_ADDRESS_VARIABLE, address, 1) ||
        !export_number(BOARD_SIZE_VARIABLE, size) || pthread_atfork(NULL, NULL, die_with_parent))
        return REFUSE(STATUS_LAUNCHER_FAILED, "out of memory");
    return 0;
}

static void on_rank_exit(uv_process_t *process, int64_t exit_code, int signal)
{
    struct ranks *ranks = process->data;
    struct rank *rank = CONTAINER_OF(process, struct rank, process);
    rank->running = false;
    rank->exit_code = (int)exit_code;
    rank->signal = signal;
    ranks->running--;
    board_mark_ended(ranks->board, (int)(rank - ranks->all));
    uv_close((uv_handle_t *)process, NULL);
}

/* Rank 0 gets standard input itself, so it reads the exact bytes, from a terminal too. */
static int spawn(struct ranks *ranks, int rank, uv_loop_t *loop, char **program,
                 const int pipes[STREAM_COUNT])
{
    uv_stdio_container_t streams[] = {
        {rank == 0 ? UV_INHERIT_FD : UV_IGNORE, .data.fd = STDIN_FILENO},
        {UV_INHERIT_FD, .data.fd = pipes[STREAM_OUTPUT]},
        {UV_INHERIT_FD, .data.fd = pipes[STREAM_ERROR]},
    };
    uv_process_options_t options = {.exit_cb = on_rank_exit,
                                    .file = program[0],
                                    .args = program,
                                    .stdio_count = COUNT_OF(streams),
                                    .stdio = streams};
    if (!export_number(BOARD_RANK_VARIABLE, rank))
        return UV_ENOMEM;
    ranks->all[rank].process.data = ranks;
    int error = uv_spawn(loop, &ranks->all[rank].process, &options);
    ranks->all[rank].running = !error;
    ranks->running += !error;
    return error;
}

static int start_rank(struct ranks *ranks, int rank, uv_loop_t *loop, char **program,
                      struct output *output)
{
    int pipes[STREAM_COUNT] = {-1, -1};
    int error = output_open_pipe(output, rank, STREAM_OUTPUT, &pipes[STREAM_OUTPUT]);
    if (!error)
        error = output_open_pipe(output, rank, STREAM_ERROR, &pipes[STREAM_ERROR]);
    if (!error)
        error = spawn(ranks, rank, loop, program, pipes);
    for (size_t i = 0; i < STREAM_COUNT; i++)
        if (pipes[i] >= 0)
            close(pipes[i]);
    return error;
}

static const char *why_not_runnable(const char *program, int error)
{
    struct stat file;
    bool exists = !stat(program, &file);
    bool is_path = strchr(program, '/') != NULL;
    if (exists && S_ISDIR(file.st_mode))
        return "it is a directory";
    if (error == UV_EACCES && (exists || is_path))
        return "permission denied; is it executable?";
    if (error != UV_ENOENT && error != UV_EACCES)
        return uv_strerror(error);
    if (is_path)
        return exists ? "its interpreter was not found" : "no such file";
    return exists ? "it is not in PATH; put ./ before the name" : "no such program in PATH";
}

static int explain_start_failure(struct output *output, int rank, const char *program, int error)
{
    if (error == UV_EAGAIN || error == UV_ENOMEM || error == UV_EMFILE || error == UV_ENFILE) {
        output_say(output, "cannot start rank %d: %s%s", rank, uv_strerror(error),
                   error == UV_EAGAIN ? "; see the limit on processes (ulimit -u)" : "");
        return STATUS_LAUNCHER_FAILED;
    }
    output_say(output, "cannot run '%s': %s", program, why_not_runnable(program, error));
    return error == UV_ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}

static int explain_binding_failure(struct output *output)
{
    output_say(output, "cannot bind ranks to cores: %s; try --bind none", strerror(errno));
    return STATUS_LAUNCHER_FAILED;
}

int ranks_start(struct ranks *ranks, uv_loop_t *loop, const struct plan *plan,
                struct output *output)
{
    struct placement placement;
    int status = placement_open(&placement, plan) ? 0 : explain_binding_failure(output);
    for (int rank = 0; rank < ranks->size && !status; rank++) {
        if (!placement_enter(&placement, rank) && plan->binding == BIND_CORE) {
            status = explain_binding_failure(output);
            break;
        }
        int error = start_rank(ranks, rank, loop, plan->program, output);
        if (error)
            status = explain_start_failure(output, rank, plan->program[0], error);
    }
    placement_close(&placement);
    return status;
}

void ranks_signal(const struct ranks *ranks, int number)
{
    for (int rank = 0; rank < ranks->size; rank++) {
        const struct seat *seat = &ranks->board->seats[rank];
        pid_t joined = seat->state == SEAT_JOINED && !seat->ended ? seat->pid : 0;
        if (ranks->all[rank].running)
            kill(joined > 0 ? joined : ranks->all[rank].process.pid, number);
    }
}

static bool is_rank(const void *context, pid_t pid)
{
    const struct ranks *ranks = context;
    for (int rank = 0; rank < ranks->size; rank++)
        if (ranks->all[rank].running && ranks->all[rank].process.pid == pid)
            return true;
    return false;
}

bool ranks_reap_orphans(const struct ranks *ranks)
{
    return descendants_reap(is_rank, ranks) || ranks->running > 0;
}
