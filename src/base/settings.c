#include "base/settings.h"

#include "base/error.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

typedef struct setting {
    size_t offset;
    const char *name;
    uint32_t initial;
    const char *choices;
    uint32_t min, max;
} setting;

static const setting table[] = {
#define ROW(field, name, initial, choices, min, max, help) \
    {offsetof(msv_settings, field), name, initial, choices, min, max},
    MSV_SETTINGS(ROW)
#undef ROW
};

static bool parse_choice(const char *choices, const char *text, size_t length, uint32_t *value) {
    for (uint32_t index = 0; *choices; index++) {
        const size_t choice_length = strcspn(choices, "|");
        if (choice_length == length && strncasecmp(choices, text, length) == 0) {
            *value = index;
            return true;
        }
        choices += choice_length + (choices[choice_length] == '|');
    }
    return false;
}

static bool parse(const setting *row, const char *text, uint32_t *value) {
    /* Job scripts and env files leave spaces, carriage returns and quotes around values. */
    static const char padding[] = " \t\r\n\"'";
    text += strspn(text, padding);
    size_t length = strlen(text);
    while (length && strchr(padding, text[length - 1]))
        length--;
    if (length == 0)
        return true;
    if (row->choices && strcmp(row->choices, MSV_SWITCH) == 0) {
        const bool known = parse_choice("0|1|off|on|no|yes|false|true", text, length, value);
        *value %= 2;
        return known;
    }
    if (row->choices)
        return parse_choice(row->choices, text, length, value);
    char *end = NULL;
    errno = 0;
    const long long number = strtoll(text, &end, 10);
    if (errno || end != text + length || number < row->min || number > row->max)
        return false;
    *value = (uint32_t)number;
    return true;
}

static uint32_t *field_of(msv_settings *settings, const setting *row) {
    return (uint32_t *)(void *)((char *)settings + row->offset);
}

static const setting *find(const char *variable) {
    const size_t length = strcspn(variable, "=");
    for (const setting *row = table; row < table + MSV_LENGTH(table); row++)
        if (strncmp(row->name, variable, length) == 0 && !row->name[length])
            return row;
    return NULL;
}

static bool read_setting(msv_settings *settings, const setting *row, char *problem, size_t capacity) {
    const char *text = getenv(row->name);
    *field_of(settings, row) = row->initial;
    if (!text || parse(row, text, field_of(settings, row)))
        return true;
    problem[0] = '\0';
    msv_text_append(problem, capacity, "%s=%.200s is not valid; ", row->name, text);
    if (row->choices)
        msv_text_append(problem, capacity, "the values are %s", row->choices);
    else
        msv_text_append(problem, capacity, "give a whole number from %u to %u", row->min, row->max);
    return false;
}

bool msv_settings_read(msv_settings *settings, char *problem, size_t capacity) {
    bool valid = true;
    for (const setting *row = table; row < table + MSV_LENGTH(table); row++)
        valid = read_setting(settings, row, problem, capacity) && valid;
    return valid;
}

/* ---- Near misses ---- */

static size_t common_prefix(const char *a, const char *b) {
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

/* Whether at most `edits` insertions, deletions, replacements and swaps of neighbours turn `a` into `b`. */
static bool within_edits(const char *a, const char *b, int edits) {
    const size_t same = common_prefix(a, b);
    a += same, b += same;
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= (size_t)edits;
    return edits > 0 && (within_edits(a + 1, b, edits - 1) || within_edits(a, b + 1, edits - 1) ||
                         within_edits(a + 1, b + 1, edits - 1) ||
                         (a[0] == b[1] && a[1] == b[0] && within_edits(a + 2, b + 2, edits - 1)));
}

/* A typing error, an abbreviation, another ending, or the prefix of the C names. Short names allow for less,
 * so that MISSIVE_SITE is no MISSIVE_SIMD. */
static bool resembles(const char *name, const char *setting_name) {
    enum { PREFIX = sizeof "MISSIVE_" - 1, C_PREFIX = sizeof "MSV_" - 1, ABBREVIATION = 4, STEM = 6 };
    const size_t same = common_prefix(name, setting_name);
    return within_edits(name, setting_name, strlen(setting_name) < PREFIX + STEM ? 1 : 2) ||
           same >= PREFIX + (name[same] ? STEM : ABBREVIATION) ||
           (strncmp(name, "MSV_", C_PREFIX) == 0 && strcmp(name + C_PREFIX, setting_name + PREFIX) == 0);
}

const char *msv_setting_meant(const char *variable) {
    if (find(variable))
        return NULL;
    char name[64] = {0};
    for (size_t i = 0; i < sizeof name - 1 && variable[i] && variable[i] != '='; i++)
        name[i] = (char)toupper((unsigned char)variable[i]);
    for (const setting *row = table; row < table + MSV_LENGTH(table); row++)
        if (resembles(name, row->name))
            return row->name;
    return NULL;
}

void msv_settings_warn(void) {
    for (char **variable = environ; variable && *variable; variable++) {
        const char *meant = msv_setting_meant(*variable);
        if (!meant)
            continue;
        char line[256] = "";
        msv_text_append(line, sizeof line,
                        "missive: warning: %.*s is no setting, and is ignored. Did you mean %s?",
                        (int)msv_min_size(strcspn(*variable, "="), 100), *variable, meant);
        msv_report(line);
    }
}
