/* Reading and writing another member's memory through the kernel. */
#ifndef FROND_TRANSPORT_SHM_SINGLE_COPY_H
#define FROND_TRANSPORT_SHM_SINGLE_COPY_H

#include "transport/shm/segment.h"

/* Lets the job's other ranks in. `token` must stay where it is; zeroing it shuts them out. */
void single_copy_offer(struct station *mine, _Atomic uint64_t *token, int launcher_pid);

/* FROND_ERR_UNSUPPORTED if the kernel refuses or the process is not the member, and FROND_ERR_ARG
 * for an address that is not mapped. */
int single_copy_get(const struct station *peer, uint64_t remote, void *local, size_t size);
int single_copy_put(const struct station *peer, uint64_t remote, const void *local, size_t size);

#endif
