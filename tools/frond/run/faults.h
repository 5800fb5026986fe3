/* Which ranks have failed, in what order, and why. */
#ifndef FROND_TOOL_RUN_FAULTS_H
#define FROND_TOOL_RUN_FAULTS_H

#include "run/ranks.h"

struct fault {
    int rank;
    int likelihood;      /* of being the cause of the others */
    uint64_t noticed_at; /* in the loop's milliseconds */
    int deaths_seen;
};

struct faults {
    const struct ranks *ranks;
    struct fault *list; /* those reported, then the others with the likeliest cause first */
    bool *listed;       /* by rank */
    size_t count, reported;
};

struct verdict {
    int status;
    uint64_t noticed_at;
    char text[160];
};

/* False if out of memory. */
bool faults_init(struct faults *faults, const struct ranks *ranks);

void faults_look(struct faults *faults, uint64_t now);

/* The next failure, once its status is known or has been awaited long enough. */
bool faults_next(struct faults *faults, uint64_t now, struct verdict *verdict);

#endif
