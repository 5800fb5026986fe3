#include "boot/pmix_descriptors.h"

#include "base/compiler.h"

#include <dirent.h>
#include <fcntl.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define URI_VARIABLE_PREFIX "PMIX_SERVER_URI"

/* They belong to the process, as its PMIx connection does. PMIx 4.2 has five. */
static struct adopted {
    int descriptor;
    dev_t device;
    ino_t inode;
} adopted[32];
static size_t adopted_count;

static int is_number(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* The names in a folder of /proc, to be freed. NULL on failure. */
static int *list_numbers(const char *path, size_t *count)
{
    struct dirent **entries = NULL;
    int found = scandir(path, &entries, is_number, NULL);
    int *numbers = found > 0 ? malloc((size_t)found * sizeof *numbers) : NULL;
    for (int i = 0; i < found; i++) {
        if (numbers)
            numbers[i] = (int)strtol(entries[i]->d_name, NULL, 10);
        free(entries[i]);
    }
    free(entries);
    *count = numbers ? (size_t)found : 0;
    return numbers;
}

static int *list_descriptors(size_t *count)
{
    size_t listed = 0;
    int *descriptors = list_numbers("/proc/self/fd", &listed);
    *count = 0;
    /* One of them was the listing's own. */
    for (size_t i = 0; i < listed; i++)
        if (fcntl(descriptors[i], F_GETFD) >= 0)
            descriptors[(*count)++] = descriptors[i];
    return descriptors;
}

struct descriptor_census pmix_descriptors_census(void)
{
    size_t threads = 0;
    free(list_numbers("/proc/self/task", &threads));
    struct descriptor_census census = {.has_one_thread = threads == 1};
    census.open = list_descriptors(&census.count);
    return census;
}

static bool was_open(const struct descriptor_census *census, int descriptor)
{
    for (size_t i = 0; i < census->count; i++)
        if (census->open[i] == descriptor)
            return true;
    return false;
}

/* The variable's name ends in PMIx's version, and its value in "//ADDRESS:PORT". */
static bool leads_to_launcher(int descriptor)
{
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    char host[64];
    char port[8];
    if (getpeername(descriptor, (struct sockaddr *)&peer, &size) ||
        getnameinfo((struct sockaddr *)&peer, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV))
        return false;
    char place[sizeof host + sizeof port + 1];
    snprintf(place, sizeof place, "/%s:%s", host, port);
    for (char **variable = environ; *variable; variable++) {
        const char *last = strrchr(*variable, '/');
        if (!strncmp(*variable, URI_VARIABLE_PREFIX, strlen(URI_VARIABLE_PREFIX)) && last &&
            !strcmp(last, place))
            return true;
    }
    return false;
}

void pmix_descriptors_adopt(struct descriptor_census before)
{
    size_t count = 0;
    int *now = before.open ? list_descriptors(&count) : NULL;
    for (size_t i = 0; i < count && adopted_count < COUNT_OF(adopted); i++) {
        struct stat file;
        if (was_open(&before, now[i]) || !(before.has_one_thread || leads_to_launcher(now[i])) ||
            fstat(now[i], &file))
            continue;
        fcntl(now[i], F_SETFD, FD_CLOEXEC);
        adopted[adopted_count++] = (struct adopted){now[i], file.st_dev, file.st_ino};
    }
    free(now);
    free(before.open);
}

/* PMIx closes the socket if it loses the launcher, and the number may be the program's by now. */
void pmix_descriptors_abandon(void)
{
    for (const struct adopted *one = adopted; one < adopted + adopted_count; one++) {
        struct stat file;
        if (!fstat(one->descriptor, &file) && file.st_dev == one->device &&
            file.st_ino == one->inode)
            close(one->descriptor);
    }
}
