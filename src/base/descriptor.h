#ifndef FROND_BASE_DESCRIPTOR_H
#define FROND_BASE_DESCRIPTOR_H

#include <fcntl.h>
#include <unistd.h>

/* Moves a new descriptor above 2, or a program with a closed standard stream would print into it.
 * Passes -1 through. */
static inline int descriptor_lift(int descriptor)
{
    if (descriptor < 0 || descriptor > STDERR_FILENO)
        return descriptor;
    int lifted = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(descriptor);
    return lifted;
}

#endif
