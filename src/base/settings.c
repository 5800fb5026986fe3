#include "base/settings.h"

#include "base/error.h"
#include "base/log.h"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define PREFIX "FROND_"

void settings_declare(struct settings *settings, const frond_setting *table)
{
    for (const frond_setting *row = table; row && row->name; row++) {
        assert(settings->count < SETTINGS_MAX);
        size_t index = settings->count++;
        settings->rows[index] = row;
        settings->origins[index] = SETTING_FROM_DEFAULT;
        int error = setting_parse(row, row->initial, &settings->values[index]);
        assert(!error);
        (void)error;
    }
}

const uint64_t *settings_of(const struct settings *settings, const frond_setting *table)
{
    for (size_t i = 0; i < settings->count; i++)
        if (settings->rows[i] == table)
            return &settings->values[i];
    return NULL;
}

void setting_format_variable(const frond_setting *row, char text[SETTING_TEXT_MAX])
{
    snprintf(text, SETTING_TEXT_MAX, PREFIX "%s", row->name);
    for (char *c = text; *c; c++)
        *c = (char)toupper((unsigned char)*c);
}

static void canonical_name(const char *assignment, char name[SETTING_TEXT_MAX])
{
    size_t length = 0;
    for (const char *c = assignment; *c && *c != '=' && length < SETTING_TEXT_MAX - 1; c++)
        if (!isspace((unsigned char)*c))
            name[length++] = (char)(*c == '-' ? '_' : tolower((unsigned char)*c));
    name[length] = '\0';
    if (!strncasecmp(name, PREFIX, strlen(PREFIX)))
        memmove(name, name + strlen(PREFIX), length - strlen(PREFIX) + 1);
}

static size_t edit_distance(const char *typed, const char *known)
{
    size_t length = strlen(typed);
    size_t costs[SETTING_TEXT_MAX];
    for (size_t i = 0; i <= length; i++)
        costs[i] = i;
    for (; *known; known++) {
        size_t diagonal = costs[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replace = diagonal + (typed[i - 1] != *known);
            diagonal = costs[i];
            costs[i] = min_size(replace, min_size(costs[i], costs[i - 1]) + 1);
        }
    }
    return costs[length];
}

static int find(const struct settings *settings, const char *assignment, size_t *index)
{
    char name[SETTING_TEXT_MAX] = "";
    canonical_name(assignment, name);
    const char *nearest = "";
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < settings->count; i++) {
        const char *known = settings->rows[i]->name;
        size_t distance = edit_distance(name, known);
        if (distance == 0) {
            *index = i;
            return FROND_OK;
        }
        if (strstr(known, name))
            distance = 1;
        if (distance < least) {
            least = distance;
            nearest = known;
        }
    }
    return FAIL(FROND_ERR_SETTING, "unknown setting '%s'; the nearest is '%s'", name, nearest);
}

int settings_assign(struct settings *settings, const char *assignment, enum setting_origin origin,
                    size_t *index)
{
    const char *equals = strchr(assignment, '=');
    if (!equals)
        return FAIL(FROND_ERR_SETTING, "setting '%.60s' has no value; write NAME=VALUE",
                    assignment);
    size_t found = 0;
    int error = find(settings, assignment, &found);
    if (!error)
        error = setting_parse(settings->rows[found], equals + 1, &settings->values[found]);
    if (error)
        return error;
    settings->origins[found] = origin;
    if (index)
        *index = found;
    return FROND_OK;
}

static bool is_setting_variable(const char *variable)
{
    const char *equals = strchr(variable, '=');
    return !strncasecmp(variable, PREFIX, strlen(PREFIX)) && equals && equals[1] &&
           strncmp(variable, SETTINGS_RESERVED_PREFIX, strlen(SETTINGS_RESERVED_PREFIX)) != 0;
}

int settings_read_environment(struct settings *settings, bool warn)
{
    for (char **variable = environ; variable && *variable; variable++) {
        if (!is_setting_variable(*variable))
            continue;
        int length = (int)strcspn(*variable, "=");
        size_t index = 0;
        if (find(settings, *variable, &index) != FROND_OK) {
            if (warn)
                log_write(NULL, LOG_WARNING, "ignoring %.*s: %s", length, *variable,
                          frond_error_detail());
        } else if (settings_assign(settings, *variable, SETTING_FROM_ENVIRONMENT, NULL)) {
            return FAIL(FROND_ERR_SETTING, "%.*s: %s", length, *variable, frond_error_detail());
        }
    }
    return FROND_OK;
}
