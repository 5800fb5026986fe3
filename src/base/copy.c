#include "base/copy.h"

/* Sanitizers see into memcpy, but not into assembly. */
#if defined(__x86_64__) && !defined(FROND_SANITIZED)

#include <cpuid.h>
#include <stdbool.h>

static bool has_fast_strings;

__attribute__((constructor)) static void look_at_processor(void)
{
    unsigned registers[4];
    has_fast_strings =
        __get_cpuid_count(7, 0, &registers[0], &registers[1], &registers[2], &registers[3]) &&
        registers[1] >> 9 & 1; /* ERMS */
}

NOINLINE void copy_lines(void *to, const void *from, size_t size)
{
    if (has_fast_strings)
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    else
        memcpy(to, from, size);
}

#else

void copy_lines(void *to, const void *from, size_t size)
{
    memcpy(to, from, size);
}

#endif
