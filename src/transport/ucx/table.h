/* The table of the module transport-ucx, with none of UCX's types. */
#ifndef FROND_TRANSPORT_UCX_TABLE_H
#define FROND_TRANSPORT_UCX_TABLE_H

#include "base/module.h"

#include <frond/transport.h>

#define UCX_MODULE_NAME    "transport-ucx"
#define UCX_TRANSPORT_NAME "ucx"
#define UCX_SUMMARY        "ranks on other hosts, through UCX: TCP, InfiniBand and RoCE"
#define UCX_PRIORITY       30

typedef __attribute__((format(printf, 1, 2))) void ucx_describer(const char *format, ...);

struct ucx_options {
    size_t window;
    uint64_t connect_seconds;
    ucx_describer *describe; /* the library's frond_error_describe, which a module cannot link to */
};

struct ucx_address {
    const void *bytes;
    size_t size;
};

struct ucx_table {
    struct module_header header;

    /* Involves no other rank. The address lasts until the transport is closed. */
    int (*create)(const frond_transport_host *host, const struct ucx_options *options,
                  frond_transport **transport, struct ucx_address *address);
    /* Takes every rank's address, `stride` bytes apart in memory from malloc. */
    void (*start)(frond_transport *transport, char *addresses, size_t stride);
};

#endif
