#include "run/faults.h"

#include "command.h"
#include "run/descendants.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* How long a status is awaited, from a process that is dying or from its wrapper. */
#define STATUS_WAIT_MS 700

/* One failure brings on others, which typically get FROND_ERR_PEER and exit with a status. */
enum likelihood {
    NO_FAULT,
    FAILED_TO_START,
    FIRST_TO_GIVE_UP,
    EXITING,
    EXITED_WITH_STATUS,
    LEFT_SILENTLY,
    KILLED,
};

/* How far the foremost rank has come. */
struct advance {
    bool joined;
    unsigned rounds;
};

bool faults_init(struct faults *faults, const struct ranks *ranks)
{
    *faults = (struct faults){
        .ranks = ranks,
        .list = calloc((size_t)ranks->size, sizeof *faults->list),
        .listed = calloc((size_t)ranks->size, sizeof *faults->listed),
    };
    return faults->list && faults->listed;
}

static struct advance find_advance(const struct board *board, int size)
{
    struct advance advance = {0};
    for (int rank = 0; rank < size; rank++) {
        unsigned rounds = board->seats[rank].rounds;
        advance.joined |= board->seats[rank].state != SEAT_VACANT;
        advance.rounds = rounds > advance.rounds ? rounds : advance.rounds;
    }
    return advance;
}

/* Status 0 is a failure only if other ranks count on this one. */
static bool is_missed(const struct seat *seat, struct advance advance)
{
    enum seat_state state = seat->state;
    return state == SEAT_JOINED || (state == SEAT_VACANT && advance.joined) ||
           (state == SEAT_FINALIZED && seat->rounds < advance.rounds);
}

static enum likelihood examine(const struct ranks *ranks, int number, struct advance advance)
{
    const struct rank *rank = &ranks->all[number];
    const struct seat *seat = &ranks->board->seats[number];
    if (rank->running) {
        if (!board_seat_is_deserted(ranks->board, ranks->board_file, number))
            return NO_FAULT;
        return seat->pid == rank->process.pid ? EXITING : LEFT_SILENTLY;
    }
    if (rank->signal || rank->exit_code > STATUS_SIGNAL_BASE)
        return KILLED;
    if (rank->exit_code)
        return seat->state == SEAT_GAVE_UP ? FAILED_TO_START : EXITED_WITH_STATUS;
    return is_missed(seat, advance) ? LEFT_SILENTLY : NO_FAULT;
}

/* A rank goes after those that it saw die, and a death before any exit with a status that is not
 * yet reported; otherwise time decides. */
static int likeliest_first(const void *one, const void *other)
{
    const struct fault *a = one;
    const struct fault *b = other;
    if (a->deaths_seen != b->deaths_seen)
        return a->deaths_seen - b->deaths_seen;
    if ((a->likelihood >= LEFT_SILENTLY) != (b->likelihood >= LEFT_SILENTLY))
        return b->likelihood - a->likelihood;
    if (a->noticed_at != b->noticed_at)
        return a->noticed_at < b->noticed_at ? -1 : 1;
    return a->likelihood != b->likelihood ? b->likelihood - a->likelihood : a->rank - b->rank;
}

static void list_fault(struct faults *faults, int rank, enum likelihood likelihood, uint64_t now)
{
    if (likelihood == NO_FAULT || faults->listed[rank])
        return;
    const struct ranks *ranks = faults->ranks;
    if (likelihood == FAILED_TO_START && rank == ranks->board->first_to_give_up)
        likelihood = FIRST_TO_GIVE_UP;
    faults->listed[rank] = true;
    faults->list[faults->count++] =
        (struct fault){rank, (int)likelihood, now, ranks->board->seats[rank].deaths_seen};
    if (ranks->all[rank].running)
        board_mark_ended(ranks->board, rank);
}

void faults_look(struct faults *faults, uint64_t now)
{
    const struct ranks *ranks = faults->ranks;
    struct advance advance = find_advance(ranks->board, ranks->size);
    for (size_t i = faults->reported; i < faults->count; i++)
        if (faults->list[i].likelihood == EXITING && ranks->all[faults->list[i].rank].signal)
            faults->list[i].likelihood = KILLED;
    for (int rank = 0; rank < ranks->size; rank++) {
        enum likelihood likelihood = examine(ranks, rank, advance);
        list_fault(faults, rank, likelihood, now);
        /* The rank that made the others give up is often not the first to exit. */
        int first = ranks->board->first_to_give_up;
        if (likelihood == FAILED_TO_START && first >= 0 && first < ranks->size &&
            ranks->all[first].running)
            list_fault(faults, first, likelihood, now);
    }
    qsort(faults->list + faults->reported, faults->count - faults->reported, sizeof *faults->list,
          likeliest_first);
}

static const char *silent_cause(const struct seat *seat)
{
    if (seat->state == SEAT_VACANT)
        return "ended without calling frond_init, which the other ranks wait in";
    if (seat->state == SEAT_GAVE_UP)
        return "failed in frond_init";
    if (seat->state == SEAT_FINALIZED)
        return "ended while the other ranks call frond_init again";
    return "ended without calling frond_finalize";
}

static void judge(const struct ranks *ranks, int number, struct verdict *verdict)
{
    const struct rank *rank = &ranks->all[number];
    if (rank->signal) {
        verdict->status = STATUS_SIGNAL_BASE + rank->signal;
        snprintf(verdict->text, sizeof verdict->text, "rank %d was killed by signal %d (%s)",
                 number, rank->signal, strsignal(rank->signal));
    } else if (rank->exit_code) {
        verdict->status = rank->exit_code;
        snprintf(verdict->text, sizeof verdict->text, "rank %d exited with status %d", number,
                 rank->exit_code);
    } else {
        verdict->status = STATUS_FAILED;
        snprintf(verdict->text, sizeof verdict->text, "rank %d %s", number,
                 silent_cause(&ranks->board->seats[number]));
    }
}

/* Peers can see a rank die, and exit because of it, before the kernel has told us. */
static bool is_any_rank_dying(const struct ranks *ranks)
{
    for (int rank = 0; rank < ranks->size; rank++) {
        const struct seat *seat = &ranks->board->seats[rank];
        if (ranks->all[rank].running && seat->state == SEAT_JOINED &&
            descendant_is_dying(seat->pid))
            return true;
    }
    return false;
}

static bool is_settled(const struct ranks *ranks, const struct fault *fault, uint64_t now)
{
    if (now >= fault->noticed_at + STATUS_WAIT_MS)
        return true;
    return !ranks->all[fault->rank].running &&
           ((fault->likelihood >= LEFT_SILENTLY && !fault->deaths_seen) ||
            !is_any_rank_dying(ranks));
}

/* Listed on suspicion, it went on to handle the error from frond_init. */
static bool is_cleared(const struct ranks *ranks, const struct fault *fault)
{
    const struct rank *rank = &ranks->all[fault->rank];
    return fault->likelihood == FIRST_TO_GIVE_UP && !rank->running && !rank->signal &&
           !rank->exit_code;
}

bool faults_next(struct faults *faults, uint64_t now, struct verdict *verdict)
{
    const struct fault *fault = &faults->list[faults->reported];
    for (; faults->reported < faults->count && is_cleared(faults->ranks, fault); fault++)
        faults->reported++;
    if (faults->reported == faults->count || !is_settled(faults->ranks, fault, now))
        return false;
    faults->reported++;
    verdict->noticed_at = fault->noticed_at;
    judge(faults->ranks, fault->rank, verdict);
    return true;
}
