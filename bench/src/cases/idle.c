/* What a job costs when it does next to nothing. */
#include "case.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum { TAG = 1 };

static char *outgoing, *incoming;

static void setup(struct job *job)
{
    outgoing = new_buffer(1, job->options.size);
    incoming = new_buffer(1, job->options.size);
}

/* The CPU time is the whole process's, so a library's own threads count. */
static double observe_wait(const struct job *job, struct batch batch)
{
    if (job->rank == 0) {
        sleep_for(job->options.seconds);
        payload_write(batch.payload, outgoing, batch.first);
        for (int rank = 1; rank < job->ranks; rank++)
            lib_send(rank, TAG, outgoing, batch.payload.size);
        return 0;
    }
    double wall = clock_seconds(CLOCK_MONOTONIC);
    double cpu = clock_seconds(CLOCK_PROCESS_CPUTIME_ID);
    lib_recv(0, TAG, incoming, batch.payload.size);
    cpu = clock_seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu;
    wall = clock_seconds(CLOCK_MONOTONIC) - wall;
    payload_check(batch.payload, incoming, batch.first);
    return 100 * cpu / wall;
}

/* smaps_rollup walks the page tables, whereas the counters in statm may lag. */
static double resident_bytes(void)
{
    static const char path[] = "/proc/self/smaps_rollup";
    static const char label[] = "Rss:";
    FILE *file = fopen(path, "re");
    if (!file)
        fail("cannot open %s: %s", path, strerror(errno));
    char line[256];
    double kibibytes = 0;
    while (kibibytes == 0 && fgets(line, sizeof line, file))
        if (strncmp(line, label, strlen(label)) == 0)
            kibibytes = strtod(line + strlen(label), NULL);
    fclose(file);
    if (kibibytes == 0)
        fail("%s gives no resident size", path);
    return kibibytes * 1024;
}

/* One message goes round a ring first, to show that the job works. */
static double observe_memory(const struct job *job, struct batch batch)
{
    int previous = (job->rank + job->ranks - 1) % job->ranks;
    uint64_t first = batch.first * (uint64_t)job->ranks;
    lib_request request;
    lib_irecv(previous, TAG, incoming, batch.payload.size, &request);
    payload_write(batch.payload, outgoing, first + (uint64_t)job->rank);
    lib_send((job->rank + 1) % job->ranks, TAG, outgoing, batch.payload.size);
    lib_wait(&request);
    payload_check(batch.payload, incoming, first + (uint64_t)previous);
    lib_barrier();
    return resident_bytes();
}

const struct bench_case wait_case = {
    .name = "wait",
    .summary = "share of a CPU that a rank uses while a receive waits --seconds",
    .min_ranks = 2,
    .setup = setup,
    .observe = observe_wait,
    .unit = "%",
};

const struct bench_case memory_case = {
    .name = "memory",
    .summary = "resident memory of the largest idle rank",
    .setup = setup,
    .observe = observe_memory,
    .unit = "B",
};

const struct bench_case start_case = {
    .name = "start",
    .summary = "join and leave, printing nothing; time the launcher",
};
