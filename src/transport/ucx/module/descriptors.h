/* Finds the descriptors that UCX opened for our worker, which it neither names nor marks
 * close-on-exec. A child that kept the sockets would hide this rank's death from its peers.
 *
 * Connections are those that the worker's epoll descriptor watches, as /proc lists them. */
#ifndef FROND_TRANSPORT_UCX_DESCRIPTORS_H
#define FROND_TRANSPORT_UCX_DESCRIPTORS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define LISTENERS_MAX 64

struct listeners {
    size_t count;
    struct listener {
        int descriptor;
        ino_t inode;
        uint16_t port; /* in the network's byte order */
    } all[LISTENERS_MAX];
};

struct descriptors {
    int events; /* the worker's; -1 if there is none */
    struct listeners listeners;
    bool is_plugged[3]; /* for each standard stream */
    bool unsealed;      /* a connection may have been made since the last sealing */
    uint64_t next_sealing;
};

/* Fills the place of each closed standard stream with a descriptor that can be neither read nor
 * written. Otherwise UCX would take it, and the program would print into a connection. */
void descriptors_plug_streams(struct descriptors *descriptors);
/* Also closes `events`. */
void descriptors_release(struct descriptors *descriptors);

/* The process's listening TCP sockets. */
void listeners_find(struct listeners *listeners);

/* Takes as ours the listeners that were not there `before` the worker, and that its address names.
 */
void descriptors_adopt_listeners(struct descriptors *descriptors, const struct listeners *before,
                                 const void *address, size_t size);

/* Marks all close-on-exec, unless that would take more than a small share of the time. */
void descriptors_seal_if_cheap(struct descriptors *descriptors);

/* Ends sending on every connection. What the kernel has already taken still goes out. */
void descriptors_hang_up(const struct descriptors *descriptors);

/* Ends each TCP connection whose other host has left us unanswered for that long, so that UCX
 * reports it. The kernel would go on for a quarter of an hour. Returns whether there was one. */
bool descriptors_cut_silent(const struct descriptors *descriptors, uint32_t limit_ms);

/* In a forked child: closes all. Async-signal-safe. */
void descriptors_abandon(struct descriptors *descriptors);

#endif
