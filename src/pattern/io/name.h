/* The names of an archive's members. They are text, and never a path or a format. */
#ifndef MSV_PATTERN_IO_NAME_H
#define MSV_PATTERN_IO_NAME_H

#include <stdbool.h>
#include <stddef.h>

/* Any bytes, as a file may hold them, with no terminator. */
typedef struct msv_name {
    const char *text;
    size_t length;
} msv_name;

/* What follows a name in an archive. */
#define MSV_NAME_SUFFIX ".npy"

msv_name msv_name_of(const char *text);
/* Without the suffix, if it has that. */
msv_name msv_name_stem(msv_name name);
/* As strcmp. */
int msv_name_compare(msv_name a, msv_name b);
/* Whether it is UTF-8 with no zero byte. */
bool msv_name_is_text(msv_name name);

typedef struct msv_name_text {
    char text[100];
} msv_name_text;

/* For a message: cut short if it is long, with \xNN for control characters and for what is not UTF-8. Use
 * `.text` within the same expression. */
msv_name_text msv_name_escape(msv_name name);

static inline msv_name_text msv_name_show(const char *text) {
    return msv_name_escape(msv_name_of(text));
}

#endif
