/* cmocka, after the headers that it needs. */
#ifndef TESTS_SUPPORT_UNIT_H
#define TESTS_SUPPORT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

static inline void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("expected \"%s\" in \"%s\"", part, text);
}

/* Skips the test aloud, unless `obstacle` is NULL. */
static inline void skip_for(const char *obstacle)
{
    if (obstacle) {
        print_message("Skipped, because %s.\n", obstacle);
        skip();
    }
}

#endif
