/* Measures the network at start-up, by timing probes from rank 0 to a rank on another host. */
#ifndef FROND_CORE_GAUGE_H
#define FROND_CORE_GAUGE_H

#include <stdbool.h>

/* In nanoseconds. */
struct network_figures {
    double latency;     /* of an empty message: half a round trip */
    double per_message; /* what each further empty message adds to a train of them */
    double per_byte;
};

#endif
