#include "boot/board.h"

#include "base/descriptor.h"
#include "base/error.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

static size_t notes_offset(int size)
{
    return round_up(sizeof(struct board) + (size_t)size * sizeof(struct seat), CACHE_LINE);
}

static size_t board_bytes(int size)
{
    return notes_offset(size) + 2 * (size_t)size * sizeof(struct board_note);
}

struct board_note *board_note(struct board *board, int rank, unsigned round)
{
    struct board_note *notes = (void *)((char *)board + notes_offset(board->size));
    return &notes[(size_t)(round % 2) * (size_t)board->size + (size_t)rank];
}

static int map(int file, int size, struct board **board)
{
    void *memory = mmap(NULL, board_bytes(size), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (memory == MAP_FAILED)
        return FAIL_ERRNO("cannot map the job's start-up memory");
    if (madvise(memory, board_bytes(size), MADV_DONTFORK)) {
        int error = FAIL_ERRNO("cannot keep the job's start-up memory from children");
        munmap(memory, board_bytes(size));
        return error;
    }
    *board = memory;
    return FROND_OK;
}

void board_detach(struct board *board)
{
    munmap(board, board_bytes(board->size));
}

int board_create(int size, struct board **board, int *file, char address[BOARD_ADDRESS_MAX])
{
    int memory = memfd_create("frond-board", MFD_CLOEXEC);
    if (memory < 0)
        return FAIL_ERRNO("memfd_create");
    struct stat status = {0};
    bool ready = !fchmod(memory, S_IRUSR | S_IWUSR) &&
                 !ftruncate(memory, (off_t)board_bytes(size)) && !fstat(memory, &status);
    int error = ready ? map(memory, size, board) : FAIL_ERRNO("cannot size the start-up memory");
    if (error) {
        close(memory);
        return error;
    }
    **board = (struct board){
        .version = FROND_VERSION, .size = size, .launcher_pid = getpid(), .first_to_give_up = -1};
    *file = memory;
    snprintf(address, BOARD_ADDRESS_MAX, "%ju:/proc/%d/fd/%d", (uintmax_t)status.st_ino, getpid(),
             memory);
    return FROND_OK;
}

static struct flock seat_lock(int rank)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = rank, .l_len = 1};
}

static bool seat_is_held(int file, int rank)
{
    struct flock lock = seat_lock(rank);
    return fcntl(file, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK;
}

/* Looks twice: between any two of these reads, the rank may finalize or join again. */
bool board_seat_is_deserted(const struct board *board, int file, int rank)
{
    const struct seat *seat = &board->seats[rank];
    unsigned rounds = seat->rounds;
    for (int look = 0; look < 2; look++)
        if (seat->state != SEAT_JOINED || seat_is_held(file, rank))
            return false;
    return seat->state == SEAT_JOINED && seat->rounds == rounds;
}

void board_mark_ended(struct board *board, int rank)
{
    board->seats[rank].ended = true;
    board_announce(board);
}

/* The inode tells the board from a file of whoever has a dead launcher's process id now. */
static int open_address(const char *address, int *file)
{
    char *path = NULL;
    uintmax_t inode = strtoumax(address, &path, 10);
    if (*path++ != ':')
        return FAIL(FROND_ERR_LAUNCH, BOARD_ADDRESS_VARIABLE " was not set by `frond run`");
    struct stat status;
    errno = ESRCH;
    if (!stat(path, &status) && status.st_ino == inode)
        *file = descriptor_lift(open(path, O_RDWR | O_CLOEXEC));
    if (*file >= 0)
        return FROND_OK;
    error_describe_errno("cannot reach `frond run`, which must be running, as the same user and in "
                         "the same container (unset " BOARD_ADDRESS_VARIABLE " to run alone): %s",
                         path);
    return FROND_ERR_LAUNCH;
}

static int read_size(int file, int *size)
{
    struct board header;
    if (pread(file, &header, sizeof header, 0) != (ssize_t)sizeof header)
        return FAIL(FROND_ERR_LAUNCH, BOARD_ADDRESS_VARIABLE " was not set by `frond run`");
    if (strncmp(header.version, FROND_VERSION, sizeof header.version) != 0)
        return FAIL(FROND_ERR_LAUNCH,
                    "this program uses frond " FROND_VERSION " but `frond run` is version %.31s; "
                    "use the command that was installed with the library",
                    header.version);
    *size = header.size;
    return FROND_OK;
}

static int hold_seat(int file, int rank, int size)
{
    if (rank < 0 || rank >= size)
        return FAIL(FROND_ERR_LAUNCH, BOARD_RANK_VARIABLE " is not a rank of this job of %d", size);
    struct flock lock = seat_lock(rank);
    if (!fcntl(file, F_OFD_SETLK, &lock))
        return FROND_OK;
    if (errno != EAGAIN && errno != EACCES)
        return FAIL_ERRNO("cannot lock the seat of rank %d", rank);
    return FAIL(FROND_ERR_LAUNCH, BOARD_SEAT_TAKEN, rank);
}

int board_attach(const char *address, int rank, struct board **board)
{
    int file = -1;
    int error = open_address(address, &file);
    if (error)
        return error;
    int size = 0;
    error = read_size(file, &size);
    if (!error)
        error = hold_seat(file, rank, size);
    if (!error)
        error = map(file, size, board);
    close(file);
    return error;
}

void board_announce(struct board *board)
{
    board->news++;
    syscall(SYS_futex, &board->news, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

bool board_await_news(struct board *board, unsigned seen)
{
    struct timespec limit = {.tv_sec = 1};
    return !syscall(SYS_futex, &board->news, FUTEX_WAIT, seen, &limit, NULL, 0) ||
           errno != ETIMEDOUT;
}
