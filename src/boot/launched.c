/* A rank of `frond run`. */
#include "base/error.h"
#include "boot/board.h"
#include "boot/methods.h"

#include <assert.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct launched {
    struct boot boot;
    struct board *board;
};

static struct board *board_of(struct boot *boot)
{
    return CONTAINER_OF(boot, struct launched, boot)->board;
}

static bool is_running(int pid)
{
    return !kill(pid, 0) || errno != ESRCH;
}

static bool is_gone(const struct seat *seat)
{
    return seat->ended || seat->state == SEAT_GAVE_UP;
}

static int fail_for(const struct board *board, int rank)
{
    static const char *const fates[] = {
        [SEAT_VACANT] = "ended without calling frond_init",
        [SEAT_JOINED] = "ended without calling frond_finalize",
        [SEAT_FINALIZED] = "has finalized and ended",
        [SEAT_GAVE_UP] = "failed to start",
    };
    return FAIL(FROND_ERR_PEER, "rank %d %s", rank, fates[board->seats[rank].state]);
}

/* FROND_OK if every rank has given to `rounds` exchanges, FROND_ERR_AGAIN if they still can. Ranks
 * give up when they see another go, so one that ended by itself is the better one to name. */
static int check_attendance(const struct board *board, unsigned rounds)
{
    int missing = -1;
    bool complete = true;
    for (int rank = 0; rank < board->size; rank++) {
        const struct seat *seat = &board->seats[rank];
        bool gone = is_gone(seat); /* read first: it may give and then go */
        if (seat->rounds >= rounds)
            continue;
        complete = false;
        if (gone && (missing < 0 || seat->state != SEAT_GAVE_UP))
            missing = rank;
    }
    if (missing >= 0)
        return fail_for(board, missing);
    return complete ? FROND_OK : FROND_ERR_AGAIN;
}

static int await_attendance(struct board *board, unsigned rounds)
{
    for (bool first = true;; first = false) {
        unsigned seen = board->news;
        int error = check_attendance(board, rounds);
        if (!error && first) /* perhaps the last to give, for whom the others sleep */
            board_announce(board);
        if (error != FROND_ERR_AGAIN)
            return error;
        if (!board_await_news(board, seen) && !is_running(board->launcher_pid))
            return FAIL(FROND_ERR_PEER, "`frond run` has ended");
    }
}

static int gather(struct board *board, unsigned round, size_t size, unsigned char *all)
{
    for (int rank = 0; rank < board->size; rank++) {
        const struct board_note *note = board_note(board, rank, round);
        if (note->size != size)
            return FAIL(FROND_ERR_LAUNCH,
                        "rank %d is out of step in start-up; do all ranks use one build of frond?",
                        rank);
        if (size)
            memcpy(all + (size_t)rank * size, note->bytes, size);
    }
    return FROND_OK;
}

static int launched_exchange(struct boot *boot, const void *mine, size_t size, void *all)
{
    assert(size <= BOOT_EXCHANGE_MAX);
    struct board *board = board_of(boot);
    struct seat *seat = &board->seats[boot->rank];
    unsigned round = seat->rounds;
    /* If the last exchange failed, someone may still be reading the note that is next. */
    int error = check_attendance(board, round);
    if (error)
        return error == FROND_ERR_AGAIN ? FAIL(FROND_ERR_PEER, "`frond run` has ended") : error;
    struct board_note *note = board_note(board, boot->rank, round);
    note->size = size;
    if (size)
        memcpy(note->bytes, mine, size);
    seat->rounds = round + 1;
    error = await_attendance(board, round + 1);
    return error ? error : gather(board, round, size, all);
}

/* A rank that finalized before it ended owes the others nothing. */
static int launched_intact(struct boot *boot)
{
    const struct board *board = board_of(boot);
    int missing = -1;
    for (int rank = 0; rank < board->size; rank++) {
        const struct seat *seat = &board->seats[rank];
        if (is_gone(seat) && seat->state != SEAT_FINALIZED &&
            (missing < 0 || seat->state != SEAT_GAVE_UP))
            missing = rank;
    }
    return missing < 0 ? FROND_OK : fail_for(board, missing);
}

static void launched_saw_death(struct boot *boot)
{
    board_of(boot)->seats[boot->rank].deaths_seen++;
}

static void launched_close(struct boot *boot, bool finalized)
{
    struct board *board = board_of(boot);
    if (!finalized)
        atomic_compare_exchange_strong(&board->first_to_give_up, &(int){-1}, boot->rank);
    board->seats[boot->rank].state = finalized ? SEAT_FINALIZED : SEAT_GAVE_UP;
    if (!finalized)
        board_announce(board);
    board_detach(board);
    free(CONTAINER_OF(boot, struct launched, boot));
}

/* There is no descriptor, and a child does not inherit the mapping. */
static void launched_abandon(struct boot *boot)
{
    (void)boot;
}

static const struct boot_ops launched_ops = {
    .name = "frond run",
    .exchange = launched_exchange,
    .intact = launched_intact,
    .saw_death = launched_saw_death,
    .close = launched_close,
    .abandon = launched_abandon,
};

/* A finalized seat passes to the same process, or to the next program of a wrapper script, but not
 * to a child of a rank that still runs. */
static int take_seat(struct board *board, int rank)
{
    struct seat *seat = &board->seats[rank];
    enum seat_state state = seat->state;
    if (state != SEAT_VACANT && seat->pid != getpid() && is_running(seat->pid))
        return FAIL(FROND_ERR_LAUNCH, BOARD_SEAT_TAKEN, rank);
    if (is_gone(seat) || state == SEAT_JOINED)
        return FAIL(FROND_ERR_LAUNCH, "rank %d cannot join: it has already %s", rank,
                    state == SEAT_GAVE_UP ? "failed to start" : "left the job");
    seat->pid = getpid();
    seat->state = SEAT_JOINED;
    return FROND_OK;
}

/* -1 unless `text` could be a rank. */
static int parse_rank(const char *text)
{
    char *end = NULL;
    long rank = text && *text ? strtol(text, &end, 10) : -1;
    return rank >= 0 && rank < BOOT_LOCAL_RANKS_MAX && !*end ? (int)rank : -1;
}

int boot_open_launched(const char *address, const char *rank, struct boot **boot)
{
    struct board *board = NULL;
    int seat = parse_rank(rank);
    int error = board_attach(address, seat, &board);
    if (error)
        return error;
    struct launched *launched = malloc(sizeof *launched);
    error = launched ? take_seat(board, seat) : FAIL_NOMEM("the bootstrap");
    if (error) {
        free(launched);
        board_detach(board);
        return error;
    }
    *launched = (struct launched){{&launched_ops, seat, board->size, board->launcher_pid}, board};
    *boot = &launched->boot;
    return FROND_OK;
}
