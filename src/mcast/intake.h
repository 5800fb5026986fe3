#ifndef FROND_MCAST_INTAKE_H
#define FROND_MCAST_INTAKE_H

#include "mcast/duty.h"

/* Checks a message from a parent or a child, and acts on it. False if it is malformed. Needs the
 * endpoint's lock. */
bool intake_take(struct relay *relay, struct peer *peer, const frond_arrival *arrival);

/* Forgets a parcel that was on its way in. */
void intake_drop_parcel(struct relay *relay, struct link *link);

#endif
