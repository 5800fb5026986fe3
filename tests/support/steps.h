/* For programs that do what their arguments say. "2:STEP" is for rank 2 alone, and "STEP=TEXT"
 * gives a step its argument. */
#ifndef TESTS_SUPPORT_STEPS_H
#define TESTS_SUPPORT_STEPS_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct step {
    const char *name;
    void (*plain)(void);
    void (*with_text)(const char *text);
};

/* False if `word` is for this rank and names no step. */
static inline bool step_perform(const struct step *steps, size_t count, const char *word,
                                int (*own_rank)(void))
{
    char *rest = NULL;
    long only = strtol(word, &rest, 10);
    if (rest != word && only != own_rank())
        return true;
    const char *name = rest == word ? word : rest + 1;
    size_t length = strcspn(name, "=");
    for (const struct step *step = steps; step < steps + count; step++) {
        if (strlen(step->name) != length || strncmp(step->name, name, length) != 0)
            continue;
        if (step->plain)
            step->plain();
        else
            step->with_text(name + length + 1);
        return true;
    }
    return false;
}

#endif
