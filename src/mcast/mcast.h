#ifndef FROND_MCAST_MCAST_H
#define FROND_MCAST_MCAST_H

#include "core/send.h"

/* Plans and starts a multicast for an initialized request, or refuses it with no effect. The
 * arguments have been checked. `order` is used up. */
int mcast_post(struct thread *thread, frond_request *request, struct send_order *order);

#endif
