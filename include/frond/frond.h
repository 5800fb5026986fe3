/* frond: message passing with dynamic multicast. This header includes the everyday ones. */
#ifndef FROND_FROND_H
#define FROND_FROND_H

#include <frond/coll.h>
#include <frond/comm.h>
#include <frond/error.h>
#include <frond/job.h>
#include <frond/mcast.h>
#include <frond/p2p.h>
#include <frond/request.h>

#endif
