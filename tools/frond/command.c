#include "command.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void complain(const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "frond: %s\n", text);
}

int refuse_option(int result, char **argv)
{
    const char *word = argv[optind - 1];
    if (result == ':')
        return REFUSE(STATUS_USAGE, "%s needs a value", word);
    if (!optopt)
        return REFUSE(STATUS_USAGE, "unknown option '%s'; see `frond %s --help`", word, argv[0]);
    if (optopt >= FIRST_LONG_OPTION)
        return REFUSE(STATUS_USAGE, "%.*s takes no value", (int)strcspn(word, "="), word);
    return REFUSE(STATUS_USAGE, "unknown option '-%c'; see `frond %s --help`", optopt, argv[0]);
}
