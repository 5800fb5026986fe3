/* Where a relayed payload comes down at one destination. Everything here needs the endpoint's lock.
 *
 * The payload arrives whether or not a receive has matched. Until one has, it is kept within a
 * budget. Past that the landing is void: the relay reports it, and the root sends the envelope
 * again as an ordinary offer. The root does the same for all below a relay that has died. */
#ifndef FROND_CORE_LANDING_H
#define FROND_CORE_LANDING_H

#include "core/peer.h"

struct landing;

/* Makes a landing, and hands in its envelope, unless that has come before. */
void landing_open(struct endpoint *endpoint, struct peer *root, uint64_t sequence,
                  frond_header envelope, size_t size);

/* False if the root must offer the message again. */
bool landing_store(struct endpoint *endpoint, struct peer *root, uint64_t sequence, size_t offset,
                   const void *data, size_t size);

/* The root offers again an envelope that has come before. */
void landing_take_offer(struct endpoint *endpoint, struct peer *root, uint64_t sequence,
                        uint32_t ticket);

/* The envelope's end: it has matched a receive whose transfer has started, or none will match. */
void landing_match(struct endpoint *endpoint, struct landing *landing, frond_request *request);
void landing_dismiss(struct endpoint *endpoint, struct landing *landing);

/* For a root that has gone. What has landed whole can still be received. */
void landing_fail_all(struct endpoint *endpoint, struct peer *root);

#endif
