/* The sending side. */
#ifndef SPREAD_FILE_ROOT_H
#define SPREAD_FILE_ROOT_H

#include "receiver.h"

#include <limits.h>

struct order {
    /* "-" is standard input. */
    const char *file;
    /* Each rank appends its number to this. Empty for no copies. */
    char copy_path[PATH_MAX];
    int *dests;
    size_t count;
    bool includes_root;
};

/* Sends the file and prints what became of it. True if every destination verified it. */
bool root_spread(frond_comm *world, const struct order *order, struct receiver *own_receiver);

/* Lets the other ranks go, chosen or not. */
void root_dismiss(frond_comm *world);

#endif
