/* Collectives, called back to back. */
#include "case.h"

#include <inttypes.h>

static void *outgoing, *incoming;

static void setup(struct job *job)
{
    outgoing = new_buffer(1, job->options.size);
    incoming = new_buffer(1, job->options.size);
    job->warmup = (uint64_t)job->ranks;
}

static void run_barrier(const struct job *job, struct batch batch)
{
    (void)job;
    for (uint64_t serial = batch.first; serial < batch.end; serial++)
        lib_barrier();
}

/* The root moves on each time. A fixed one could run ahead, which would measure buffering. */
static void run_bcast(const struct job *job, struct batch batch)
{
    for (uint64_t serial = batch.first; serial < batch.end; serial++) {
        int root = (int)(serial % (uint64_t)job->ranks);
        if (root == job->rank) {
            payload_write(batch.payload, outgoing, serial);
            lib_bcast(root, outgoing, batch.payload.size);
        } else {
            lib_bcast(root, incoming, batch.payload.size);
            payload_check(batch.payload, incoming, serial);
        }
    }
}

static void setup_allgather(struct job *job)
{
    outgoing = new_buffer(1, job->options.size);
    incoming = new_buffer((size_t)job->ranks, job->options.size);
}

static void run_allgather(const struct job *job, struct batch batch)
{
    size_t ranks = (size_t)job->ranks;
    size_t size = batch.payload.size;
    for (uint64_t serial = batch.first; serial < batch.end; serial++) {
        payload_write(batch.payload, outgoing, serial * ranks + (size_t)job->rank);
        lib_allgather(outgoing, size, incoming);
        for (size_t rank = 0; rank < ranks; rank++)
            payload_check(batch.payload, (char *)incoming + rank * size, serial * ranks + rank);
    }
}

static void setup_allreduce(struct job *job)
{
    if (job->options.size % sizeof(double) != 0)
        fail("allreduce needs a --size that is a multiple of %zu", sizeof(double));
    setup(job);
}

/* Whole numbers that are small enough for a sum to be exact in any order. */
static double term(uint64_t serial, size_t index)
{
    return (double)(uint32_t)payload_stamp(serial, index);
}

static void sum_and_check(const struct job *job, struct payload payload, uint64_t serial)
{
    double *terms = outgoing;
    double *sums = incoming;
    double ranks = job->ranks;
    size_t count = payload.size / sizeof *terms;
    bool thorough = payload.mode == PAYLOAD_THOROUGH;
    size_t step = thorough ? 1 : payload_stamp_stride(payload.size) / sizeof *terms;

    if (payload.mode == PAYLOAD_REWRITTEN)
        memset(terms, 0, payload.size);
    for (size_t i = 0; i < count; i += step)
        terms[i] = term(serial, i) + job->rank;
    lib_sum(terms, sums, count);
    for (size_t i = 0; i < count; i += step)
        if (sums[i] != ranks * term(serial, i) + ranks * (ranks - 1) / 2)
            fail("corrupt data: element %zu of sum %" PRIu64 " is wrong", i, serial);
    if (thorough)
        payload_add_verified(payload.size);
}

static void run_allreduce(const struct job *job, struct batch batch)
{
    for (uint64_t serial = batch.first; serial < batch.end; serial++)
        sum_and_check(job, batch.payload, serial);
}

const struct bench_case barrier_case = {
    .name = "barrier",
    .summary = "time for each barrier",
    .no_payload = true,
    .run = run_barrier,
};

const struct bench_case bcast_case = {
    .name = "bcast",
    .summary = "broadcast from each rank in turn; time for each",
    .min_ranks = 2,
    .setup = setup,
    .run = run_bcast,
};

const struct bench_case allgather_case = {
    .name = "allgather",
    .summary = "--size bytes from every rank; time for each",
    .setup = setup_allgather,
    .run = run_allgather,
};

const struct bench_case allreduce_case = {
    .name = "allreduce",
    .summary = "sum of --size bytes of doubles; time for each",
    .setup = setup_allreduce,
    .run = run_allreduce,
};
