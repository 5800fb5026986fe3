#include "run/descendants.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

struct process {
    pid_t pid, parent;
};

/* Of all processes, since not every kernel has /proc/PID/task/TID/children. */
struct census {
    struct process *processes;
    size_t count, capacity;
};

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum field { FIELD_NAME = 2, FIELD_PARENT = 4, FIELD_FLAGS = 9, FIELD_PENDING_SIGNALS = 31 };

#define FLAG_EXITING 0x4 /* the kernel's PF_EXITING */

/* 0 if there is no such process. Counts from the end of the name, which may hold anything. */
static unsigned long read_field(pid_t pid, enum field field)
{
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    const char *at = strrchr(text, ')');
    for (unsigned passed = FIELD_NAME; at && passed < field; passed++)
        at = strchr(at + 1, ' ');
    return at ? strtoul(at, NULL, 10) : 0;
}

/* When one thread ends a process, the others have SIGKILL pending until they run. */
bool descendant_is_dying(pid_t pid)
{
    return read_field(pid, FIELD_PENDING_SIGNALS) & (1UL << (SIGKILL - 1)) ||
           read_field(pid, FIELD_FLAGS) & FLAG_EXITING || !read_field(pid, FIELD_PARENT);
}

static void enter(struct census *census, pid_t pid)
{
    if (census->count == census->capacity) {
        size_t capacity = 2 * census->capacity + 256;
        struct process *grown = reallocarray(census->processes, capacity, sizeof *grown);
        if (!grown)
            return;
        census->processes = grown;
        census->capacity = capacity;
    }
    census->processes[census->count++] =
        (struct process){pid, (pid_t)read_field(pid, FIELD_PARENT)};
}

static struct census take_census(void)
{
    struct census census = {0};
    DIR *folder = opendir("/proc");
    if (!folder)
        return census;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        if (pid > 0)
            enter(&census, pid);
    }
    closedir(folder);
    return census;
}

/* Moves the children of `parent` to just after the `found` processes at the front. */
static size_t gather_children(struct census *census, size_t found, pid_t parent)
{
    for (size_t i = found; i < census->count; i++) {
        struct process process = census->processes[i];
        if (process.parent == parent) {
            census->processes[i] = census->processes[found];
            census->processes[found++] = process;
        }
    }
    return found;
}

void descendants_signal(int number, pid_t spared_group)
{
    struct census census = take_census();
    size_t found = gather_children(&census, 0, getpid());
    /* Parents first, so that a wrapper does not go on to its next command. */
    for (size_t i = 0; i < found; i++) {
        pid_t pid = census.processes[i].pid;
        if (!spared_group || getpgid(pid) != spared_group)
            kill(pid, number);
        found = gather_children(&census, found, pid);
    }
    free(census.processes);
}

bool descendants_reap(bool (*reaped_elsewhere)(const void *context, pid_t pid), const void *context)
{
    for (;;) {
        siginfo_t child = {0};
        if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT))
            return false;
        if (!child.si_pid || (reaped_elsewhere && reaped_elsewhere(context, child.si_pid)))
            return true;
        waitpid(child.si_pid, NULL, 0);
    }
}
