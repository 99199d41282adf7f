/* Lines of text cut into fields and numbers, as spreadsheets, editors and launchers leave them. */
#ifndef BENCH_REPORT_FIELDS_H
#define BENCH_REPORT_FIELDS_H

#include "base/compiler.h"

#include <stdbool.h>

typedef struct bench_text {
    const char *path;
    char *rest;        /* what is still to be read */
    size_t line;       /* the number of the latest */
    bool unterminated; /* the file ended within the latest */
    char decimal_mark; /* '.' or ',', once a number has shown it */
} bench_text;

enum { BENCH_MOST_FIELDS = 64 };

typedef struct bench_fields {
    size_t count; /* without the empty ones at the end */
    const char *at[BENCH_MOST_FIELDS];
} bench_fields;

/* Reads the whole file into memory of bench_alloc(). "-" is the standard input. */
bench_text bench_text_open(const char *path);
/* The next line, without a launcher's tag in front; NULL after the last. */
char *bench_text_line(bench_text *text);
/* Ends the process with a message that names the file and the latest line. */
_Noreturn void bench_text_refuse(const bench_text *text, const char *format, ...) MSV_PRINTF(2, 3);

/* Cuts `line` in place, removing quotes and padding. A `delimiter` of ' ' stands for any run of blanks. */
bench_fields bench_split(char *line, char delimiter);
/* The delimiter that a header or a line of numbers uses. */
char bench_delimiter_of(const char *line);

/* Whether the field looks like a number, however it is spelt. */
bool bench_is_number(const char *field);
/* These refuse anything but a finite number, and name the `column` when they do. */
double bench_real_field(bench_text *text, const char *field, const char *column);
size_t bench_whole_field(const bench_text *text, const char *field, const char *column);

#endif
