/* What the subcommands share. */
#ifndef FROND_TOOL_COMMAND_H
#define FROND_TOOL_COMMAND_H

#include "base/compiler.h"

/* As the shell and timeout(1) use them. */
enum exit_status {
    STATUS_FAILED = 1,
    STATUS_USAGE = 2,
    STATUS_TIMED_OUT = 124,
    STATUS_LAUNCHER_FAILED = 125,
    STATUS_CANNOT_EXECUTE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128,
};

/* argv[0] is the subcommand's name. Each returns the exit status. */
int command_run(int argc, char **argv);
int command_info(int argc, char **argv);

/* Writes "frond: MESSAGE" to standard error. */
PRINTF_LIKE(1) void complain(const char *format, ...);

/* Complains and yields `status`, for `return REFUSE(...)`. */
#define REFUSE(status, ...) (complain(__VA_ARGS__), (status))

/* Codes for options that have no letter start here. */
#define FIRST_LONG_OPTION 256

/* Explains what getopt_long returned for a bad option, given that its list starts with ':'. */
int refuse_option(int result, char **argv);

#endif
