#include "report/fields.h"

#include "harness/job.h"
#include "harness/payload.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_MIB = 64 };
static const char digits[] = "0123456789";

bench_text bench_text_open(const char *path) {
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "re");
    if (!file)
        bench_refuse("cannot read %s: %s", path, strerror(errno));
    /* Untouched pages cost nothing, and a pipe does not tell its size. */
    const size_t most = (size_t)MOST_MIB << 20;
    char *room = malloc(most + 1);
    const size_t length = room ? fread(room, 1, most + 1, file) : 0;
    const int fault = !room || ferror(file) ? errno : 0;
    char *content = length && length <= most ? memcpy(bench_alloc(length + 1), room, length) : NULL;
    free(room);
    (void)fclose(file);
    if (fault)
        bench_refuse("cannot read %s: %s", path, strerror(fault));
    if (length > most)
        bench_refuse("%s is larger than the limit of %d MiB", path, MOST_MIB);
    if (!content)
        bench_refuse("%s is empty", path);
    if (memchr(content, '\0', length))
        bench_refuse("%s is not UTF-8 text; if it is UTF-16, a workbook or an archive, save it as UTF-8 text "
                     "or CSV",
                     path);
    return (bench_text){.path = path, .rest = content};
}

/* Skips "[1,0]<stdout>:" of Open MPI, "[0] " of MPICH or "0: " of Slurm. */
static char *after_tag(char *line) {
    char *rank = line + strspn(line, " ");
    char *end = rank + strspn(rank, digits);
    if (end > rank && end[0] == ':' && end[1] == ' ')
        return end + 2;
    if (*line != '[')
        return line;
    end = line + 1 + strspn(line + 1, "0123456789,");
    if (*end != ']')
        return line;
    char *stream_end = end[1] == '<' ? strstr(end, ">:") : NULL;
    return stream_end ? stream_end + 2 : end + 1;
}

char *bench_text_line(bench_text *text) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    char *line = text->rest;
    if (!*line)
        return NULL;
    char *end = line + strcspn(line, "\r\n");
    text->unterminated = !*end;
    text->rest = end + (end[0] == '\r' && end[1] == '\n' ? 2 : !text->unterminated);
    text->line++;
    *end = '\0';
    /* Not only on the first line, since files get concatenated. */
    if (strncmp(line, byte_order_mark, strlen(byte_order_mark)) == 0)
        line += strlen(byte_order_mark);
    return after_tag(line);
}

void bench_text_refuse(const bench_text *text, const char *format, ...) {
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    bench_refuse("%s:%zu: %s", text->path, text->line, cause);
}

char bench_delimiter_of(const char *line) {
    const char *found = strpbrk(line, "\t;|");
    if (found)
        return *found;
    /* With a blank between two values, commas can only be decimal marks. */
    for (const char *at = line + strspn(line, " "); (at = strchr(at, ' ')); at += strspn(at, " ")) {
        const char next = at[strspn(at, " ")];
        if (next && next != ',' && at[-1] != ',' && strchr(digits, at[-1]))
            return ' ';
    }
    return ',';
}

static bool is_blank(char letter, char delimiter) {
    return (letter == ' ' || letter == '\t') && (letter != delimiter || delimiter == ' ');
}

/* Gives the field at `*cursor`, and moves that to the next one, or to NULL. */
static const char *take_field(char **cursor, char delimiter) {
    char *in = *cursor;
    while (is_blank(*in, delimiter))
        in++;
    char *field = in;
    char *out = in;
    bool quoted = *in == '"';
    for (in += quoted; *in && (quoted || *in != delimiter); in++) {
        if (quoted && *in == '"' && in[1] != '"') {
            quoted = false;
            continue;
        }
        in += quoted && *in == '"';
        *out++ = *in;
    }
    *cursor = *in ? in + 1 : NULL;
    while (out > field && is_blank(out[-1], delimiter))
        out--;
    *out = '\0';
    return field;
}

bench_fields bench_split(char *line, char delimiter) {
    bench_fields fields = {0};
    for (size_t i = 0; i < BENCH_MOST_FIELDS; i++) {
        fields.at[i] = line ? take_field(&line, delimiter) : "";
        if (*fields.at[i])
            fields.count = i + 1;
    }
    return fields;
}

bool bench_is_number(const char *field) {
    return strpbrk(field, digits) && !field[strspn(field, "0123456789.,+-eE")];
}

double bench_real_field(bench_text *text, const char *field, const char *column) {
    char plain[64];
    const bool fits = (size_t)snprintf(plain, sizeof plain, "%s", field) < sizeof plain;
    char *mark = strpbrk(plain, ".,");
    const char written = (char)(mark ? *mark : '\0');
    if (mark)
        *mark = '.';
    char *end = NULL;
    const double number = strtod(plain, &end);
    if (!fits || end == plain || *end || !isfinite(number))
        bench_text_refuse(text, "%s is '%.40s', which is no plain number (without units or digit groups)",
                          column, field);
    if (written && text->decimal_mark && written != text->decimal_mark)
        bench_text_refuse(text,
                          "%s is '%s', but earlier numbers have '%c' as their decimal mark; save the "
                          "file with one mark and no digit groups",
                          column, field, text->decimal_mark);
    if (written)
        text->decimal_mark = written;
    return number;
}

size_t bench_whole_field(const bench_text *text, const char *field, const char *column) {
    const size_t length = strspn(field, digits);
    const char *rest = field + length;
    /* "8.0" is 8, but "8.000" might be eight thousand. */
    const size_t zeros = *rest == '.' || *rest == ',' ? strspn(rest + 1, "0") : 0;
    if (length == 0 || length > 15 || (*rest && (zeros == 0 || zeros == 3 || rest[1 + zeros])))
        bench_text_refuse(text, "%s is '%.40s', which is no whole number in plain digits", column, field);
    return (size_t)strtoull(field, NULL, 10);
}
