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

/* 0 if there is no such process. The file reads "PID (NAME) STATE PARENT ...", with any name. */
static pid_t parent_of(pid_t pid)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int file = open(text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    ssize_t length = read(file, text, sizeof text - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    const char *name_end = strrchr(text, ')');
    size_t skip = strlen(") S ");
    return name_end && strlen(name_end) > skip ? (pid_t)strtol(name_end + skip, NULL, 10) : 0;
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
    census->processes[census->count++] = (struct process){pid, parent_of(pid)};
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
