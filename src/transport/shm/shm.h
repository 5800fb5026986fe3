#ifndef FROND_TRANSPORT_SHM_H
#define FROND_TRANSPORT_SHM_H

#include <frond/transport.h>

extern const frond_transport_ops shm_transport;

#endif
