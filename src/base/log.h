/* Messages on standard error, one whole line at a time. */
#ifndef FROND_BASE_LOG_H
#define FROND_BASE_LOG_H

#include "base/compiler.h"

#include <frond/setting.h>

enum log_level { LOG_NOTHING, LOG_WARNING, LOG_INFO };

struct logger {
    int rank;
    enum log_level level;
};

/* One row, whose value is an enum log_level. */
extern const frond_setting log_settings[];

/* With a NULL logger, writes whatever the level and names no rank. */
PRINTF_LIKE(3)
void log_write(const struct logger *logger, enum log_level level, const char *format, ...);

#endif
