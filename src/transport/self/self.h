#ifndef FROND_TRANSPORT_SELF_H
#define FROND_TRANSPORT_SELF_H

#include <frond/transport.h>

extern const frond_transport_ops self_transport;

#endif
