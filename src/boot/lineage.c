#include "boot/lineage.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_text(const char *path, char *text, size_t capacity)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t length = read(file, text, capacity - 1);
    close(file);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

/* 0 if unknown. The file starts "PID (NAME) STATE PARENT", and NAME can hold any character. */
static int parent_of(int pid)
{
    char path[32];
    char text[128];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    const char *name_end = read_text(path, text, sizeof text) ? strrchr(text, ')') : NULL;
    size_t gap = strlen(") S ");
    return name_end && strlen(name_end) > gap ? (int)strtol(name_end + gap, NULL, 10) : 0;
}

/* A /proc that was mounted for another PID namespace numbers processes in its own way. */
static bool proc_has_our_pids(void)
{
    char text[16] = "";
    return readlink("/proc/self", text, sizeof text - 1) > 0 && strtol(text, NULL, 10) == getpid();
}

void lineage_read(struct lineage *lineage)
{
    *lineage = (struct lineage){.pids = {getpid()}};
    struct stat namespace;
    if (!proc_has_our_pids() || stat("/proc/self/ns/pid", &namespace) ||
        !read_text("/proc/sys/kernel/random/boot_id", lineage->kernel, sizeof lineage->kernel))
        return;
    lineage->pid_namespace = namespace.st_ino;
    for (int depth = 1, pid = getppid(); depth < LINEAGE_DEPTH && pid > 1; pid = parent_of(pid))
        lineage->pids[depth++] = pid;
}

bool lineage_shares_pids(const struct lineage *one, const struct lineage *other)
{
    return one->pid_namespace && one->pid_namespace == other->pid_namespace &&
           !memcmp(one->kernel, other->kernel, sizeof one->kernel);
}

static bool descends_from(const struct lineage *lineage, int pid)
{
    for (int depth = 1; depth < LINEAGE_DEPTH; depth++)
        if (lineage->pids[depth] == pid)
            return true;
    return false;
}

static bool is_common(const struct lineage *all, int count, int me, int pid)
{
    int others = 0;
    for (int i = 0; i < count; i++) {
        if (i == me || !lineage_shares_pids(&all[me], &all[i]))
            continue;
        if (!descends_from(&all[i], pid))
            return false;
        others++;
    }
    return others > 0;
}

int lineage_common_ancestor(const struct lineage *all, int count, int me)
{
    for (int depth = 1; depth < LINEAGE_DEPTH && all[me].pids[depth] > 1; depth++)
        if (is_common(all, count, me, all[me].pids[depth]))
            return all[me].pids[depth];
    return 0;
}
