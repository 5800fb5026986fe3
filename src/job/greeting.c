#include "job/greeting.h"

#include "base/error.h"

#include <assert.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

struct greeting {
    char version[32];
    cpu_set_t cpus;
    uint64_t values[SETTINGS_MAX];
};

static_assert(sizeof(struct greeting) <= BOOT_EXCHANGE_MAX, "a greeting must fit an exchange");

static int compare(const struct settings *settings, const struct greeting *first,
                   const struct greeting *other, int rank)
{
    if (memcmp(first->version, other->version, sizeof first->version) != 0)
        return FAIL(FROND_ERR_LAUNCH, "rank 0 has frond %.31s but rank %d has %.31s",
                    first->version, rank, other->version);
    for (size_t i = 0; i < settings->count; i++) {
        if (!settings->rows[i]->must_agree || first->values[i] == other->values[i])
            continue;
        char texts[2][SETTING_TEXT_MAX];
        setting_format(settings->rows[i], first->values[i], texts[0]);
        setting_format(settings->rows[i], other->values[i], texts[1]);
        return FAIL(
            FROND_ERR_SETTING,
            "setting %s must be the same on all ranks, but is %s on rank 0 and %s on rank %d",
            settings->rows[i]->name, texts[0], texts[1], rank);
    }
    return FROND_OK;
}

/* On the whole host, or just on our own cores. */
static bool is_crowded(const struct greeting *all, int size, const cpu_set_t *mine)
{
    cpu_set_t usable = *mine;
    int confined_with_us = 0;
    for (int rank = 0; rank < size; rank++) {
        cpu_set_t both;
        CPU_OR(&usable, &usable, &all[rank].cpus);
        CPU_OR(&both, mine, &all[rank].cpus);
        confined_with_us += CPU_EQUAL(&both, mine);
    }
    return size > CPU_COUNT(&usable) || confined_with_us > CPU_COUNT(mine);
}

int greeting_exchange(struct boot *boot, const struct settings *settings, bool *crowded)
{
    struct greeting mine = {.version = FROND_VERSION};
    /* It fails on a host with more cores than the set can name. */
    if (sched_getaffinity(0, sizeof mine.cpus, &mine.cpus))
        memset(&mine.cpus, 0xff, sizeof mine.cpus);
    memcpy(mine.values, settings->values, settings->count * sizeof *mine.values);
    struct greeting *all = malloc((size_t)boot->size * sizeof *all);
    if (!all)
        return FAIL_NOMEM("the ranks' greetings");
    int error = boot->ops->exchange(boot, &mine, sizeof mine, all);
    for (int rank = 1; !error && rank < boot->size; rank++)
        error = compare(settings, all, &all[rank], rank);
    if (!error)
        *crowded = is_crowded(all, boot->size, &mine.cpus);
    free(all);
    return error;
}
