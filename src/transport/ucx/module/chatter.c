#include "transport/ucx/module/chatter.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucs/debug/log_def.h>
#include <unistd.h>

_Thread_local struct complaint *chatter_listener;

static bool has_log_file;

/* We tune TCP whether or not the user lets UCX use it, under the names of several versions. */
static bool is_about_our_tuning(const char *text)
{
    static const char start[] = "invalid configuration";
    return !strncmp(text, start, sizeof start - 1);
}

/* Returns whether the message needs no printing. */
static bool overhear(ucs_log_level_t level, const char *text)
{
    struct complaint *complaint = chatter_listener;
    if (!complaint)
        return false;
    if (level == UCS_LOG_LEVEL_ERROR && !*complaint->text)
        snprintf(complaint->text, sizeof complaint->text, "%.*s", (int)sizeof complaint->text - 1,
                 text);
    return level == UCS_LOG_LEVEL_ERROR || is_about_our_tuning(text);
}

__attribute__((format(printf, 6, 0))) static ucs_log_func_rc_t
take_message(const char *file, unsigned line, const char *function, ucs_log_level_t level,
             const ucs_log_component_config_t *component, const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function;
    char text[1024];
    vsnprintf(text, sizeof text, format, arguments);
    if (overhear(level, text) && component->log_level <= UCS_LOG_LEVEL_WARN)
        return UCS_LOG_FUNC_RC_STOP;
    if (has_log_file)
        return UCS_LOG_FUNC_RC_CONTINUE;
    dprintf(STDERR_FILENO, "UCX %s in process %d: %s\n", ucs_log_level_names[level], getpid(),
            text);
    return UCS_LOG_FUNC_RC_STOP;
}

static void install(void)
{
    const char *log_file = getenv("UCX_LOG_FILE");
    has_log_file = log_file && *log_file;
    ucs_log_push_handler(take_message);
}

void chatter_divert(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install);
}
