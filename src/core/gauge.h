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

/* These need it. The first returns whether it sent anything. */
bool gauge_pump(struct endpoint *endpoint);
void gauge_take_echo(struct endpoint *endpoint);

#endif
