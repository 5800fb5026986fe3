/* The job that the user asked for. */
#ifndef FROND_TOOL_RUN_PLAN_H
#define FROND_TOOL_RUN_PLAN_H

#include <stdbool.h>

enum binding { BIND_IF_ENOUGH_CORES, BIND_CORE, BIND_NONE };

struct plan {
    int size;
    char **program; /* and its arguments, ended by NULL */
    enum binding binding;
    double timeout; /* in seconds, or 0 */
    bool tag_output, keep_going;
};

#endif
