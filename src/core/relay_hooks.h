/* How the core calls up to the relay, in src/mcast. Every hook needs the endpoint's lock. */
#ifndef FROND_CORE_RELAY_HOOKS_H
#define FROND_CORE_RELAY_HOOKS_H

#include <frond/request.h>
#include <frond/transport.h>

struct delivery;
struct peer;
struct relay;
struct send_order;

struct relay_hooks {
    /* Takes those of a new send's deliveries that go by a tree, and marks them as relayed. */
    void (*launch)(struct relay *relay, frond_request *request, const struct send_order *order);
    /* Takes one delivery, to send its envelope now and its payload as the window allows, whether or
     * not a receive matches. False if there is no memory. */
    bool (*push)(struct relay *relay, struct delivery *delivery);
    /* A message of KIND_RELAY or above. False if it is malformed. */
    bool (*take)(struct relay *relay, struct peer *peer, const frond_arrival *arrival);
    /* Sends some of what is waiting, and returns whether it could. */
    bool (*pump)(struct relay *relay);
    /* The peer has died or is done. */
    void (*forget)(struct relay *relay, struct peer *peer);
    /* Whether data of a higher priority waits for the link to the peer. */
    bool (*outranks)(const struct relay *relay, const struct peer *peer, int priority);
    /* Whether the last pump lacked something that will not wake the rank when it comes. */
    bool (*is_stalled)(const struct relay *relay);
    /* Whether any multicast is passing through this rank, and whether one of its own is. */
    bool (*has_duties)(const struct relay *relay);
    bool (*is_spreading)(const struct relay *relay);
    /* Needs no lock. */
    void (*destroy)(struct relay *relay);
};

#endif
