#include "transport/ucx/module/descriptors.h"

#include "base/clock.h"
#include "transport/ucx/module/silence.h"

#include <dirent.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* The worker watches each device's epoll descriptor, which watches its connections. */
enum { EPOLL_DEPTH = 2 };

/* Sealing reads the whole list, so it is followed by a pause of many times its length, unless it
 * was this short. */
#define FREE_SEALING (500 * MICROSECOND)
enum { PAUSE_FACTOR = 50 };

typedef void visitor(int descriptor, void *arg);

/* Everything that a forked child runs is written without stdio and strtoul. */
static uint64_t number_after(const char *line, const char *key, unsigned base)
{
    static const char digits[] = "0123456789abcdef";
    const char *text = strstr(line, key);
    if (!text)
        return UINT64_MAX;
    text += strlen(key);
    text += strspn(text, " \t");
    uint64_t number = 0;
    for (const char *digit; (digit = memchr(digits, *text, base)); text++)
        number = number * base + (uint64_t)(digit - digits);
    return number;
}

static int open_description(int descriptor)
{
    char path[48] = "/proc/thread-self/fdinfo/";
    size_t end = strlen(path);
    for (int rest = descriptor / 10; rest; rest /= 10)
        end++;
    do
        path[end--] = (char)('0' + descriptor % 10);
    while (descriptor /= 10);
    return open(path, O_RDONLY | O_CLOEXEC);
}

struct reader {
    int file;
    size_t start, end;
    char bytes[1024];
};

/* NULL at the end. */
static const char *read_line(struct reader *reader)
{
    for (;;) {
        char *line = reader->bytes + reader->start;
        size_t left = reader->end - reader->start;
        char *newline = memchr(line, '\n', left);
        if (newline) {
            *newline = '\0';
            reader->start += (size_t)(newline - line) + 1;
            return line;
        }
        memmove(reader->bytes, line, left);
        ssize_t got = read(reader->file, reader->bytes + left, sizeof reader->bytes - left);
        if (got <= 0)
            return NULL;
        reader->start = 0;
        reader->end = left + (size_t)got;
    }
}

/* UCX's thread may have just accepted it, which ThreadSanitizer would take for a race with fstat.
 */
static int look_at(int descriptor, struct stat *status)
{
    return fstatat(descriptor, "", status, AT_EMPTY_PATH);
}

/* A child shares the epoll's list with its parent, who may since have put a number to other use.
 * The inode tells. */
/* NOLINTNEXTLINE(misc-no-recursion): to EPOLL_DEPTH */
static void visit_watched(int epoll, int depth, visitor *visit, void *arg)
{
    struct reader reader = {.file = open_description(epoll)};
    if (reader.file < 0)
        return;
    for (const char *line; (line = read_line(&reader));) {
        uint64_t watched = number_after(line, "tfd:", 10);
        struct stat status;
        if (watched > INT32_MAX || look_at((int)watched, &status) ||
            status.st_ino != number_after(line, " ino:", 16))
            continue;
        if (!S_ISSOCK(status.st_mode) && depth > 1)
            visit_watched((int)watched, depth - 1, visit, arg);
        visit((int)watched, arg);
    }
    close(reader.file);
}

static void visit_all(const struct descriptors *descriptors, visitor *visit)
{
    if (descriptors->events < 0)
        return;
    for (size_t i = 0; i < descriptors->listeners.count; i++) {
        const struct listener *listener = &descriptors->listeners.all[i];
        struct stat status;
        if (!fstat(listener->descriptor, &status) && status.st_ino == listener->inode)
            visit(listener->descriptor, NULL);
    }
    visit_watched(descriptors->events, EPOLL_DEPTH, visit, NULL);
    visit(descriptors->events, NULL);
}

void descriptors_plug_streams(struct descriptors *descriptors)
{
    int plug;
    while ((plug = open("/", O_PATH | O_CLOEXEC)) >= 0 && plug <= STDERR_FILENO)
        descriptors->is_plugged[plug] = true;
    if (plug >= 0)
        close(plug);
}

void descriptors_release(struct descriptors *descriptors)
{
    /* The program may have put a stream there since. */
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        if (descriptors->is_plugged[stream] && fcntl(stream, F_GETFL) == O_PATH)
            close(stream);
    if (descriptors->events >= 0)
        close(descriptors->events);
}

static bool describe_listener(int descriptor, struct listener *listener)
{
    int listens = 0;
    /* The port has the same place in both families. */
    struct sockaddr_in6 name = {0};
    struct stat status;
    if (getsockopt(descriptor, SOL_SOCKET, SO_ACCEPTCONN, &listens, &(socklen_t){sizeof listens}) ||
        !listens || getsockname(descriptor, (struct sockaddr *)&name, &(socklen_t){sizeof name}) ||
        fstat(descriptor, &status))
        return false;
    *listener = (struct listener){descriptor, status.st_ino, name.sin6_port};
    return name.sin6_family == AF_INET || name.sin6_family == AF_INET6;
}

void listeners_find(struct listeners *listeners)
{
    listeners->count = 0;
    DIR *folder = opendir("/proc/thread-self/fd");
    if (!folder)
        return;
    for (struct dirent *entry; listeners->count < LISTENERS_MAX && (entry = readdir(folder));)
        if (*entry->d_name != '.')
            listeners->count += describe_listener((int)number_after(entry->d_name, "", 10),
                                                  &listeners->all[listeners->count]);
    closedir(folder);
}

static bool is_among(const struct listeners *listeners, ino_t inode)
{
    for (size_t i = 0; i < listeners->count; i++)
        if (listeners->all[i].inode == inode)
            return true;
    return false;
}

void descriptors_adopt_listeners(struct descriptors *descriptors, const struct listeners *before,
                                 const void *address, size_t size)
{
    struct listeners now;
    listeners_find(&now);
    /* A full list may have left out some of the program's. */
    for (size_t i = 0; before->count < LISTENERS_MAX && i < now.count; i++)
        if (!is_among(before, now.all[i].inode) &&
            memmem(address, size, &now.all[i].port, sizeof now.all[i].port))
            descriptors->listeners.all[descriptors->listeners.count++] = now.all[i];
}

static void seal(int descriptor, void *unused)
{
    (void)unused;
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

void descriptors_seal_if_cheap(struct descriptors *descriptors)
{
    if (clock_now() < descriptors->next_sealing)
        return;
    uint64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    visit_all(descriptors, seal);
    uint64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - start;
    descriptors->unsealed = false;
    descriptors->next_sealing = cost > FREE_SEALING ? clock_now() + PAUSE_FACTOR * cost : 0;
}

static void hang_up(int descriptor, void *unused)
{
    (void)unused;
    shutdown(descriptor, SHUT_WR);
}

void descriptors_hang_up(const struct descriptors *descriptors)
{
    visit_watched(descriptors->events, EPOLL_DEPTH, hang_up, NULL);
}

struct inquest {
    uint32_t limit_ms;
    bool has_cut;
};

static void cut_if_silent(int descriptor, void *arg)
{
    struct inquest *inquest = arg;
    struct tcp_info info = {0};
    if (!getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) &&
        silence_ms(&info) >= inquest->limit_ms && !shutdown(descriptor, SHUT_RDWR))
        inquest->has_cut = true;
}

bool descriptors_cut_silent(const struct descriptors *descriptors, uint32_t limit_ms)
{
    struct inquest inquest = {limit_ms, false};
    visit_watched(descriptors->events, EPOLL_DEPTH, cut_if_silent, &inquest);
    return inquest.has_cut;
}

static void discard(int descriptor, void *unused)
{
    (void)unused;
    close(descriptor);
}

void descriptors_abandon(struct descriptors *descriptors)
{
    visit_all(descriptors, discard);
    descriptors->events = -1;
}
