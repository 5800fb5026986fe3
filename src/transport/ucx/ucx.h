/* Ranks on other hosts, through UCP. The library holds only the settings and the opening; the rest
 * is in module/, which is loaded by `open`. */
#ifndef FROND_TRANSPORT_UCX_H
#define FROND_TRANSPORT_UCX_H

#include "base/module.h"

#include <frond/transport.h>

extern const struct module ucx_module;

/* Has no operation but `open`, which gives a transport that has the others. If some rank cannot use
 * UCX, it returns FROND_ERR_UNSUPPORTED on all, naming that rank and the cause, and the bootstrap
 * is still in step. */
extern const frond_transport_ops ucx_transport;

#endif
