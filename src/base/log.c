#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

static const char *const level_names[] = {"nothing", "warning", "info", NULL};

const frond_setting log_settings[] = {
    {"log", FROND_SETTING_CHOICE, "warning", .choices = level_names,
     .help = "What the library writes to standard error. With info, each rank says how it was "
             "started and which transports it chose."},
    {0},
};

void log_write(const struct logger *logger, enum log_level level, const char *format, ...)
{
    if (logger && level > logger->level)
        return;
    char text[480];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (logger)
        dprintf(STDERR_FILENO, "frond: rank %d: %s: %s\n", logger->rank, level_names[level], text);
    else
        dprintf(STDERR_FILENO, "frond: %s: %s\n", level_names[level], text);
}
