/* This process's TCP connections, as the kernel counts them. */
#ifndef TESTS_SUPPORT_SOCKETS_H
#define TESTS_SUPPORT_SOCKETS_H

#include <stdint.h>

struct sockets {
    int connections, listeners;
    int64_t sent, received; /* bytes of payload, through the connections that are still open */
};

struct sockets sockets_count(void);

#endif
