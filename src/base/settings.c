#include "base/settings.h"

#include "base/error.h"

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
    uint32_t least, greatest;
} setting;

static const setting table[] = {
#define ROW(field, name, initial, choices, least, greatest, help) \
    {offsetof(msv_settings, field), name, initial, choices, least, greatest},
    MSV_SETTINGS(ROW)
#undef ROW
};

static const char prefix[] = "MISSIVE_";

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
    if (errno || end != text + length || number < row->least || number > row->greatest)
        return false;
    *value = (uint32_t)number;
    return true;
}

static uint32_t *field_of(msv_settings *settings, const setting *row) {
    return (uint32_t *)(void *)((char *)settings + row->offset);
}

static bool read_variable(msv_settings *settings, const char *variable, char *problem, size_t capacity) {
    const size_t name_length = strcspn(variable, "=");
    for (const setting *row = table; row < table + MSV_LENGTH(table); row++) {
        if (strlen(row->name) != name_length || strncmp(row->name, variable, name_length) != 0)
            continue;
        if (!variable[name_length] || parse(row, variable + name_length + 1, field_of(settings, row)))
            return true;
        problem[0] = '\0';
        if (row->choices)
            msv_text_append(problem, capacity, "%.200s is not valid; the values are %s", variable,
                            row->choices);
        else
            msv_text_append(problem, capacity, "%.200s is not valid; give a whole number from %u to %u",
                            variable, row->least, row->greatest);
        return false;
    }
    problem[0] = '\0';
    msv_text_append(problem, capacity, "there is no setting %.*s; the settings are", (int)name_length,
                    variable);
    for (size_t i = 0; i < MSV_LENGTH(table); i++)
        msv_text_append(problem, capacity, "%s %s", i ? "," : "", table[i].name);
    return false;
}

bool msv_settings_read(msv_settings *settings, char *problem, size_t capacity) {
    for (size_t i = 0; i < MSV_LENGTH(table); i++)
        *field_of(settings, &table[i]) = table[i].initial;
    bool valid = true;
    for (char **variable = environ; variable && *variable; variable++)
        if (strncasecmp(*variable, prefix, sizeof prefix - 1) == 0)
            valid = read_variable(settings, *variable, problem, capacity) && valid;
    return valid;
}
