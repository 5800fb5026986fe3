/* One message at a time, back and forth between ranks 0 and 1. */
#include "case.h"

enum { TAG = 1 };

static char *outgoing, *incoming;

static void setup(struct job *job)
{
    outgoing = new_buffer_at(job->options.offset, job->options.size);
    incoming = new_buffer_at(job->options.offset, job->options.size);
    job->operations = 2;
}

static void run(const struct job *job, struct batch batch)
{
    if (job->rank > 1)
        return;
    int peer = 1 - job->rank;
    uint64_t my_turn = (uint64_t)job->rank;
    for (uint64_t serial = 2 * batch.first; serial < 2 * batch.end; serial++) {
        if (serial % 2 == my_turn) {
            payload_write(batch.payload, outgoing, serial);
            lib_send(peer, TAG, outgoing, batch.payload.size);
        } else {
            lib_recv(peer, TAG, incoming, batch.payload.size);
            payload_check(batch.payload, incoming, serial);
        }
    }
}

const struct bench_case pingpong_case = {
    .name = "pingpong",
    .summary = "back and forth between ranks 0 and 1; time one way",
    .min_ranks = 2,
    .setup = setup,
    .run = run,
};
