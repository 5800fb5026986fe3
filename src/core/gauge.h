/* Measures the network at start-up, by timing trains of probes from rank 0 to another host. */
#ifndef FROND_CORE_GAUGE_H
#define FROND_CORE_GAUGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct endpoint;
struct thread;

/* In nanoseconds. */
struct network_figures {
    double latency;     /* of an empty message: half a round trip */
    double per_message; /* what each further empty message adds to a train of them */
    double per_byte;
};

/* Starts zeroed. */
struct gauge {
    struct peer *peer; /* NULL unless it is measuring */
    unsigned trial;
    size_t length, unsent, probe_size; /* of the present train */
    uint64_t started;
};

/* For rank 0, after roll_start. endpoint->network is ready once gauge_is_done, which is also so if
 * the other rank is lost. These take the endpoint's lock. */
void gauge_start(struct endpoint *endpoint, struct thread *thread);
bool gauge_is_done(struct endpoint *endpoint, struct thread *thread);

/* Every rank takes rank 0's figures before any rank sends. Takes the endpoint's lock. */
void gauge_adopt(struct endpoint *endpoint, struct thread *thread, struct network_figures figures);

/* How much bulk data to keep in flight to a peer, given the most that the transport allows. */
size_t gauge_window(const struct network_figures *network, size_t most);

/* These need the lock. The first returns whether it sent anything. */
bool gauge_pump(struct endpoint *endpoint);
void gauge_take_echo(struct endpoint *endpoint);

#endif
