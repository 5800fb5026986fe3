/* The receiving side. It uses ordinary receives, and never learns who else was chosen. */
#ifndef SPREAD_FILE_RECEIVER_H
#define SPREAD_FILE_RECEIVER_H

#include <frond/frond.h>
#include <stdbool.h>

struct receiver;

struct receiver *receiver_create(frond_comm *world);

/* Takes one message from the root. Returns false if it was STOP. */
bool receiver_step(struct receiver *receiver);

/* Removes a copy that is not complete. */
void receiver_destroy(struct receiver *receiver);

#endif
