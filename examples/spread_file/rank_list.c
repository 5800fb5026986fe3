#include "rank_list.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char separators[] = ", \t\r\n";

/* These return where they stopped. NULL means that the text is not what they read. */
static const char *read_number(const char *text, long *number)
{
    char *end = NULL;
    if (isdigit((unsigned char)*text))
        *number = strtol(text, &end, 10);
    return end;
}

static const char *read_range(const char *text, int size, long *first, long *last)
{
    if (strncmp(text, "all", 3) == 0) {
        *first = 0;
        *last = size - 1;
        return text + 3;
    }
    text = read_number(text, first);
    *last = *first;
    return text && *text == '-' ? read_number(text + 1, last) : text;
}

static bool mark_range(const char *text, int length, int size, bool *chosen)
{
    long first = 0, last = 0;
    if (read_range(text, size, &first, &last) != text + length) {
        fprintf(stderr, "spread_file: '%.*s' is not a rank or a range such as 2-5\n", length, text);
        return false;
    }
    if (first > last) {
        fprintf(stderr, "spread_file: the range '%.*s' runs backwards\n", length, text);
        return false;
    }
    if (last >= size) {
        fprintf(stderr, "spread_file: '%.*s' is outside this job, whose ranks are 0 to %d\n",
                length, text, size - 1);
        return false;
    }
    for (long rank = first; rank <= last; rank++)
        chosen[rank] = true;
    return true;
}

bool rank_list_parse(const char *text, int size, bool *chosen)
{
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        size_t length = strcspn(text, separators);
        if (!mark_range(text, (int)length, size, chosen))
            return false;
        text += length;
    }
    return true;
}
