#ifndef SPREAD_FILE_RANK_LIST_H
#define SPREAD_FILE_RANK_LIST_H

#include <stdbool.h>

/* Marks in `chosen`, which has `size` entries, the ranks of a list such as "1,3 5-7" or "all".
 * If the list is wrong, says why on standard error and returns false. */
bool rank_list_parse(const char *text, int size, bool *chosen);

#endif
