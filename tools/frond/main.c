/* frond run -n N PROGRAM [ARG...] */
#include "boot/board.h"

#include <frond/error.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t start_rank(int rank, char **program)
{
    pid_t pid = fork();
    if (pid)
        return pid;
    char text[16];
    snprintf(text, sizeof text, "%d", rank);
    setenv(BOARD_RANK_VARIABLE, text, 1);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    execvp(program[0], program);
    perror(program[0]);
    _exit(127);
}

static int await_ranks(struct board *board, const pid_t *pids)
{
    int status = 0;
    for (pid_t pid; (pid = wait(&status)) > 0;) {
        for (int rank = 0; rank < board->size; rank++) {
            if (pids[rank] != pid)
                continue;
            board_mark_ended(board, rank);
            int code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
            if (code || board->seats[rank].state == SEAT_JOINED) {
                fprintf(stderr, "frond run: rank %d failed with status %d\n", rank, code);
                return code ? code : 1;
            }
        }
    }
    return 0;
}

int main(int argc, char **argv)
{
    long size = argc > 4 && !strcmp(argv[1], "run") && !strcmp(argv[2], "-n")
                    ? strtol(argv[3], NULL, 10)
                    : 0;
    if (size < 1 || size > BOOT_LOCAL_RANKS_MAX) {
        fputs("usage: frond run -n N PROGRAM [ARG...]\n", stderr);
        return 2;
    }
    struct board *board = NULL;
    int file = -1;
    char address[BOARD_ADDRESS_MAX];
    if (board_create((int)size, &board, &file, address)) {
        fprintf(stderr, "frond run: %s\n", frond_error_detail());
        return 1;
    }
    setenv(BOARD_ADDRESS_VARIABLE, address, 1);
    setenv(BOARD_SIZE_VARIABLE, argv[3], 1);
    static pid_t pids[BOOT_LOCAL_RANKS_MAX];
    for (int rank = 0; rank < size; rank++)
        if ((pids[rank] = start_rank(rank, argv + 4)) < 0)
            return perror("fork"), 1;
    return await_ranks(board, pids);
}
