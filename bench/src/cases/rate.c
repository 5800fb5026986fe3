/* Rank 0 streams windows of nonblocking sends to rank 1, which acknowledges each window. */
#include "case.h"

enum { SENDER, RECEIVER };
enum { DATA_TAG = 1, ACK_TAG };

static char *slots;
static lib_request *requests;

static void setup(struct job *job)
{
    slots = new_buffer(job->options.window, job->options.size);
    requests = new_buffer(job->options.window, sizeof(lib_request));
    job->operations = job->options.window;
}

static void send_window(struct payload payload, size_t window, uint64_t first)
{
    for (size_t i = 0; i < window; i++) {
        char *slot = slots + i * payload.size;
        payload_write(payload, slot, first + i);
        lib_isend(RECEIVER, DATA_TAG, slot, payload.size, &requests[i]);
    }
    lib_waitall(window, requests);
    lib_recv(RECEIVER, ACK_TAG, NULL, 0);
}

static void receive_window(struct payload payload, size_t window, uint64_t first)
{
    for (size_t i = 0; i < window; i++)
        lib_irecv(SENDER, DATA_TAG, slots + i * payload.size, payload.size, &requests[i]);
    lib_waitall(window, requests);
    lib_send(SENDER, ACK_TAG, NULL, 0);
    for (size_t i = 0; i < window; i++)
        payload_check(payload, slots + i * payload.size, first + i);
}

static void run(const struct job *job, struct batch batch)
{
    size_t window = job->options.window;
    for (uint64_t iteration = batch.first; iteration < batch.end; iteration++) {
        if (job->rank == SENDER)
            send_window(batch.payload, window, iteration * window);
        else if (job->rank == RECEIVER)
            receive_window(batch.payload, window, iteration * window);
    }
}

const struct bench_case rate_case = {
    .name = "rate",
    .summary = "windows of nonblocking messages from rank 0 to 1; time for each message",
    .min_ranks = 2,
    .default_window = 64,
    .setup = setup,
    .run = run,
};
