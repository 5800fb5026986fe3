/* The board: anonymous memory that `frond run` shares with its ranks, with a seat for each.
 *
 * A rank opens it as /proc/LAUNCHER/fd/N. The kernel allows that only to the launcher's user, and
 * it needs no inherited descriptor, which a wrapper might close. Ranks exchange addresses on the
 * board without the launcher's help; the launcher only marks those that have ended.
 *
 * A seated process holds a lock on the byte of the file that has its rank's number. The lock lasts
 * as long as its mapping, so the launcher sees even a grandchild die, and neither side spends a
 * descriptor on it.
 *
 * All atomics are sequentially consistent: of two ranks that each write their seat and then read
 * the other's, one must see both. */
#ifndef FROND_BOOT_BOARD_H
#define FROND_BOOT_BOARD_H

#include "boot/boot.h"

#include <stdatomic.h>
#include <stdint.h>

#define BOARD_ADDRESS_VARIABLE "FROND_BOOT_BOARD"
#define BOARD_RANK_VARIABLE    "FROND_BOOT_RANK"
#define BOARD_SIZE_VARIABLE    "FROND_BOOT_SIZE" /* only for scripts */
#define BOARD_ADDRESS_MAX      64

#define BOARD_SEAT_TAKEN                                                                           \
    "rank %d of this job is another process; a program that a rank starts needs a `frond run` of " \
    "its own"

enum seat_state { SEAT_VACANT, SEAT_JOINED, SEAT_FINALIZED, SEAT_GAVE_UP };

struct seat {
    _Atomic(enum seat_state) state;
    atomic_int pid;         /* of the process that joined last */
    atomic_uint rounds;     /* how many exchanges this rank has given to */
    atomic_int deaths_seen; /* of other ranks, by this one */
    atomic_bool ended;      /* the launcher's word that the rank will do no more */
};

struct board_note {
    size_t size;
    unsigned char bytes[BOOT_EXCHANGE_MAX];
};

struct board {
    char version[32]; /* first in every version, so that a mismatch can be reported */
    int size, launcher_pid;
    atomic_int first_to_give_up; /* a rank, or -1 */
    atomic_uint news;            /* a futex, advanced when a wait may be over */
    struct seat seats[];
    /* Two notes for each rank follow. */
};

/* For the launcher. `file` must stay open for ranks to find the board at `address`. */
int board_create(int size, struct board **board, int *file, char address[BOARD_ADDRESS_MAX]);
/* Whether the process that joined has died, or called exec, without leaving its seat. */
bool board_seat_is_deserted(const struct board *board, int file, int rank);
void board_mark_ended(struct board *board, int rank);

/* For a rank: maps the board and holds the seat until board_detach, exec or death. A forked child
 * gets neither. */
int board_attach(const char *address, int rank, struct board **board);
void board_detach(struct board *board);

/* Rounds alternate between two notes: a rank can be one exchange ahead of a reader, never two. */
struct board_note *board_note(struct board *board, int rank, unsigned round);

void board_announce(struct board *board);
/* Sleeps while `news` is `seen`, for a second at most. False if that second passed. */
bool board_await_news(struct board *board, unsigned seen);

#endif
