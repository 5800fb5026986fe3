/* A rank sends to itself, from one thread or from several on one communicator. */
#include "case.h"

#include <pthread.h>
#include <sched.h>

/* Threads' buffers lie a page apart, so that the benchmark itself shares no cache line. */
enum { SPACING = 4096 };

struct worker {
    pthread_t thread;
    int rank, tag;
    char *outgoing, *incoming;
    struct batch batch;
};

static struct worker *workers;

static void setup(struct job *job)
{
    size_t threads = job->options.threads;
    size_t line_pair = 128;
    size_t half = (job->options.size / line_pair + 1) * line_pair;
    size_t stride = (2 * half / SPACING + 1) * SPACING;
    char *buffers = new_buffer(threads, stride);
    workers = new_buffer(threads, sizeof *workers);
    for (size_t i = 0; i < threads; i++)
        workers[i] = (struct worker){.rank = job->rank,
                                     .tag = (int)i,
                                     .outgoing = buffers + i * stride,
                                     .incoming = buffers + i * stride + half};
}

static void *exchange(void *arg)
{
    const struct worker self = *(const struct worker *)arg;
    struct payload payload = self.batch.payload;
    /* Each thread has serial numbers of its own, so that taking another's message fails. */
    uint64_t base = (uint64_t)self.tag << 48;
    for (uint64_t serial = base + self.batch.first; serial < base + self.batch.end; serial++) {
        lib_request request;
        lib_irecv(self.rank, self.tag, self.incoming, payload.size, &request);
        payload_write(payload, self.outgoing, serial);
        lib_send(self.rank, self.tag, self.outgoing, payload.size);
        lib_wait(&request);
        payload_check(payload, self.incoming, serial);
    }
    return NULL;
}

/* Threads are dealt over the CPUs that the rank may use. Left to the scheduler, new threads can
 * share one for much of a short sample, and then never contend. */
static cpu_set_t cpu_for(int index)
{
    cpu_set_t allowed;
    cpu_set_t chosen;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        fail("cannot read this rank's CPU affinity");
    CPU_ZERO(&chosen);
    int skip = index % CPU_COUNT(&allowed);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && skip-- == 0)
            CPU_SET(cpu, &chosen);
    return chosen;
}

static void start(struct worker *worker)
{
    cpu_set_t cpu = cpu_for(worker->tag);
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0 ||
        pthread_attr_setaffinity_np(&attributes, sizeof cpu, &cpu) != 0 ||
        pthread_create(&worker->thread, &attributes, exchange, worker) != 0)
        fail("cannot start thread %d", worker->tag);
    pthread_attr_destroy(&attributes);
}

static void run(const struct job *job, struct batch batch)
{
    size_t threads = job->options.threads;
    for (size_t i = 0; i < threads; i++)
        workers[i].batch = batch;
    if (threads == 1) {
        exchange(workers);
        return;
    }
    for (size_t i = 0; i < threads; i++)
        start(&workers[i]);
    for (size_t i = 0; i < threads; i++)
        pthread_join(workers[i].thread, NULL);
}

const struct bench_case self_case = {
    .name = "self",
    .summary = "post a receive, send to self, wait; time for each, as one thread sees it",
    .threaded = true,
    .setup = setup,
    .run = run,
};
