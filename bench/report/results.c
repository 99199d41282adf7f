/* Reads the sections of a sweep, and the CSV of a sweep or of compare. Other lines, such as the rest of a
 * job's log, are passed over. */
#include "report/results.h"

#include "harness/payload.h"
#include "report/fields.h"
#include "sweep/output.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef enum part { ELSEWHERE, IN_SECTION, IN_SWEEP_CSV, IN_COMPARE_CSV } part;

typedef struct reader {
    bench_results *results;
    bench_text text;
    bench_run run; /* what the file has said so far */
    part part;
    const char *label;    /* of the open section */
    const char *outer;    /* the label around the sections of all parameters, while that is open */
    bench_sample section; /* what that says */
    size_t orphan; /* the first line since the latest mark that looks like a row, but is in no section */
    bench_fields header; /* of the open CSV */
    char delimiter;      /* the same */
    bool saw_table;      /* compare's output without --csv */
} reader;

/* The columns of a section. */
enum { SIZE = 0, BANDWIDTH = 2, MEDIAN = 4, PARAMETER = 11, COLUMNS = 12, OVERLAP = COLUMNS };
enum { KEY_COLUMNS = 5, RATIO_DECIMALS = 3 };

static bool same_text(const char *a, const char *b) {
    return a == b || (a && b && strcmp(a, b) == 0);
}

static size_t current_run(reader *self) {
    bench_results *results = self->results;
    const bench_run *last = results->runs.len ? &results->runs.data[results->runs.len - 1] : NULL;
    bool same = last && last->path == self->run.path && last->format == self->run.format;
    for (size_t i = 0; i < BENCH_FACT_COUNT && same; i++)
        same = same_text(last->facts[i], self->run.facts[i]);
    if (!same)
        msv_vec_push(&results->runs, self->run);
    return results->runs.len - 1;
}

static void note_fact(reader *self, size_t fact, const char *value) {
    if (fact != BENCH_FACT_format) {
        self->run.facts[fact] = value;
        return;
    }
    self->run.format = bench_whole_field(&self->text, value, "the format");
    if (self->run.format > BENCH_FORMAT)
        bench_text_refuse(&self->text, "the results have format %s, and this missive-bench reads up to %d",
                          value, BENCH_FORMAT);
}

static void warn_if_open(reader *self) {
    if (self->part == IN_SECTION || self->outer)
        bench_warn("%s:%zu: the section of %s has no end, so its run was cut short", self->text.path,
                   self->text.line, self->section.benchmark);
    self->outer = NULL;
}

_Noreturn static void refuse_cut_line(const reader *self) {
    bench_text_refuse(&self->text,
                      "the file ends within this line, which may be cut off; delete the line, or "
                      "end it with a line break if it is whole");
}

static bool encloses(const char *outer, const char *label) {
    return outer && strncasecmp(outer, label, strlen(outer)) == 0 && label[strlen(outer)] == '%';
}

static void open_section(reader *self, const char *label) {
    const char *around = self->part == IN_SECTION ? self->label : self->outer;
    if (encloses(around, label))
        self->outer = around;
    else
        warn_if_open(self);
    self->part = IN_SECTION;
    self->label = label;
    char *name = memcpy(bench_alloc(strlen(label) + 1), label, strlen(label) + 1);
    self->section = (bench_sample){.benchmark = name, .overlap = NAN};
    char *percent = strrchr(name, '%');
    if (percent && isdigit((unsigned char)percent[1])) {
        self->section.parameter = bench_whole_field(&self->text, percent + 1, "the label's parameter");
        *percent = '\0';
    }
    const char *infix = strstr(name, BENCH_LABEL_INFIX);
    if (infix) {
        self->section.missive = strncmp(name, "missive_", strlen("missive_")) == 0;
        self->section.benchmark = infix + strlen(BENCH_LABEL_INFIX);
    }
}

/* "LABEL begin" or "LABEL end". Any other text is some other program's. */
static void read_mark(reader *self, char *text) {
    const bench_fields words = bench_split(text, ' ');
    const bool ends = words.count == 2 && strcasecmp(words.at[1], "end") == 0;
    if (self->text.unterminated && !ends)
        refuse_cut_line(self);
    if (ends && self->orphan)
        bench_text_refuse(&self->text, "the rows from line %zu on have no '# bench: %.80s begin' above them",
                          self->orphan, words.at[0]);
    if (ends && self->part == IN_SECTION && strcasecmp(words.at[0], self->label) == 0) {
        self->part = ELSEWHERE;
    } else if (ends && self->outer && strcasecmp(words.at[0], self->outer) == 0) {
        self->outer = NULL;
    } else if (words.count == 2 && strcasecmp(words.at[1], "begin") == 0) {
        self->orphan = 0;
        open_section(self, words.at[0]);
    }
}

/* "name: value", which a spreadsheet may have quoted and padded with empty cells. */
static void read_comment(reader *self, char *comment) {
    for (size_t length = strlen(comment); length && strchr(" \t,;|\"", comment[length - 1]);)
        comment[--length] = '\0';
    char *colon = strchr(comment, ':');
    if (!colon)
        return;
    *colon = '\0';
    char *value = colon + 1 + strspn(colon + 1, " \t");
    if (strcasecmp(comment, "bench") == 0)
        read_mark(self, value);
    for (size_t fact = 0; fact < BENCH_FACT_COUNT; fact++)
        if (strcasecmp(comment, bench_fact_names[fact]) == 0)
            note_fact(self, fact, value);
}

static double amount_field(reader *self, const char *field, const char *column) {
    const double amount = bench_real_field(&self->text, field, column);
    if (amount < 0 || amount > 1e15)
        bench_text_refuse(&self->text, "%s is %s, which is not from 0 to 1e15", column, field);
    return amount;
}

static void add_sample(reader *self, bench_sample sample, const char *size, const char *median,
                       const char *bandwidth, const char *overlap) {
    sample.size = bench_whole_field(&self->text, size, "the size");
    sample.median = amount_field(self, median, "the median");
    sample.bandwidth = amount_field(self, bandwidth, "the bandwidth");
    sample.overlap = *overlap ? bench_real_field(&self->text, overlap, "the overlap") : NAN;
    sample.run = current_run(self);
    sample.order = self->results->samples.len;
    msv_vec_push(&self->results->samples, sample);
}

static void pass_over(const reader *self) {
    bench_warn("%s:%zu: passing over a line that is no result", self->text.path, self->text.line);
}

static size_t count_numbers(const bench_fields *row) {
    size_t numbers = 0;
    for (size_t i = 0; i < row->count; i++)
        numbers += bench_is_number(row->at[i]);
    return numbers;
}

static void read_section_row(reader *self, char *line) {
    const char delimiter = bench_delimiter_of(line);
    const bench_fields row = bench_split(line + (delimiter == '\t' ? strspn(line, " \t") : 0), delimiter);
    /* A row that a message has run into still counts as one, so that it is refused and not lost. */
    const size_t numbers = count_numbers(&row);
    const bool is_row = numbers > COLUMNS / 2 || (row.count > 1 && bench_is_number(row.at[SIZE]) &&
                                                  (delimiter == '\t' || 2 * numbers > row.count));
    if (self->part != IN_SECTION) {
        if (numbers >= COLUMNS - 1 && !self->orphan)
            self->orphan = self->text.line;
        return;
    }
    if (row.count == 0)
        return;
    /* A section's last line is its end. */
    if (self->text.unterminated)
        refuse_cut_line(self);
    if (!is_row) {
        pass_over(self);
        return;
    }
    if (row.count < COLUMNS - 1 || row.count > COLUMNS + 1)
        bench_text_refuse(&self->text, "the row has %zu column%s, not %d", row.count,
                          row.count == 1 ? "" : "s", COLUMNS);
    const size_t parameter = self->section.parameter;
    if (parameter && bench_whole_field(&self->text, row.at[PARAMETER], "the parameter") != parameter)
        bench_text_refuse(&self->text, "column %d is %s, not the section's parameter, %zu", PARAMETER + 1,
                          row.at[PARAMETER], parameter);
    add_sample(self, self->section, row.at[SIZE], row.at[MEDIAN], row.at[BANDWIDTH],
               strstr(self->section.benchmark, "overlap") ? row.at[OVERLAP] : "");
}

/* Names match whatever their case, and with spaces for underscores. */
static bool is_named(const char *field, const char *name) {
    for (; *field && *name; field++, name++)
        if ((*field == ' ' || *field == '-' ? '_' : tolower((unsigned char)*field)) != *name)
            return false;
    return !*field && !*name;
}

/* NULL if the header has no such column. */
static const char *cell(const bench_fields *header, const bench_fields *row, const char *name) {
    for (size_t i = 0; i < header->count; i++)
        if (is_named(header->at[i], name))
            return row->at[i];
    return NULL;
}

static const char *needed_cell(const reader *self, const bench_fields *row, const char *name) {
    const char *field = cell(&self->header, row, name);
    if (!field)
        bench_text_refuse(&self->text, "the header above this row has no column '%s'", name);
    return field;
}

static void read_sweep_row(reader *self, const bench_fields *row) {
    const char *api = needed_cell(self, row, "api");
    if (strcasecmp(api, "mpi") != 0 && strcasecmp(api, "missive") != 0)
        bench_text_refuse(&self->text, "the api is '%.40s', not mpi or missive", api);
    for (size_t fact = 0; fact < BENCH_FACT_COUNT; fact++) {
        const char *value = cell(&self->header, row, bench_fact_names[fact]);
        if (value && *value)
            note_fact(self, fact, value);
    }
    const char *overlap = cell(&self->header, row, "overlap");
    const bench_sample sample = {
        .benchmark = needed_cell(self, row, "benchmark"),
        .parameter = bench_whole_field(&self->text, needed_cell(self, row, "parameter"), "the parameter"),
        .missive = strcasecmp(api, "missive") == 0};
    add_sample(self, sample, needed_cell(self, row, "size"), needed_cell(self, row, "median_us"),
               needed_cell(self, row, "mb_per_s"), overlap ? overlap : "");
}

static void read_compare_row(reader *self, const bench_fields *row) {
    bench_comparison comparison = {.run = current_run(self), .rival_time = NAN, .ratio = NAN};
    comparison.group = needed_cell(self, row, "group");
    comparison.name = needed_cell(self, row, "case");
    comparison.rival = needed_cell(self, row, "rival");
    comparison.ranks = bench_whole_field(&self->text, needed_cell(self, row, "ranks"), "ranks");
    comparison.bytes = bench_whole_field(&self->text, needed_cell(self, row, "bytes"), "bytes");
    comparison.missive_time = amount_field(self, needed_cell(self, row, "missive_us"), "missive_us");
    if (*comparison.rival) {
        comparison.rival_time = amount_field(self, needed_cell(self, row, "rival_us"), "rival_us");
        comparison.ratio = amount_field(self, needed_cell(self, row, "ratio"), "ratio");
    }
    comparison.order = self->results->comparisons.len;
    msv_vec_push(&self->results->comparisons, comparison);
}

/* Some editors leave out the last line break, so a row without one counts if it shows that nothing is
 * missing. `closed` says that a quote, a blank or a delimiter follows the last value. */
static bool is_whole(const reader *self, const bench_fields *row, bool closed) {
    const size_t last = self->header.count - 1;
    const char *column = self->header.at[last];
    const char *rival = cell(&self->header, row, "rival");
    if (row->count <= last)
        return closed && row->count == last && is_named(column, "ratio") && rival && !*rival;
    const char *mark = strpbrk(row->at[last], ".,");
    return closed || (is_named(column, "ratio") && mark && strlen(mark + 1) >= RATIO_DECIMALS) ||
           (is_named(column, "commit") && same_text(row->at[last], self->run.facts[BENCH_FACT_commit]));
}

static bool ends_closed(const char *line, char delimiter) {
    bool quoted = false;
    char last = '\0';
    for (; *line; line++) {
        last = *line;
        quoted ^= last == '"';
    }
    return !quoted && (last == '"' || last == ' ' || last == delimiter);
}

static void read_csv_row(reader *self, char *line) {
    const bool closed = ends_closed(line, self->delimiter);
    const bench_fields row = bench_split(line, self->delimiter);
    if (row.count == 0)
        return;
    /* Titles, notes and other programs' messages hold hardly a number, and a total names no case. A row
     * starts with a name of one word. */
    const bool is_prose = count_numbers(&row) < 2;
    if (self->text.unterminated && !(is_prose && strchr(row.at[0], ' ')) && !is_whole(self, &row, closed))
        refuse_cut_line(self);
    if (is_prose || !*needed_cell(self, &row, self->part == IN_SWEEP_CSV ? "api" : "case"))
        pass_over(self);
    else if (row.count > self->header.count)
        bench_text_refuse(&self->text, "the row has %zu fields, and its header %zu", row.count,
                          self->header.count);
    else if (self->part == IN_SWEEP_CSV)
        read_sweep_row(self, &row);
    else
        read_compare_row(self, &row);
}

/* A header names all but one of these at least; a message that mentions some of them does not. */
static bool names_columns(const char *line, char delimiter, const char *const names[static KEY_COLUMNS]) {
    char copy[1024];
    (void)snprintf(copy, sizeof copy, "%s", line);
    const bench_fields fields = bench_split(copy, delimiter);
    size_t found = 0;
    for (size_t i = 0; i < KEY_COLUMNS; i++)
        found += cell(&fields, &fields, names[i]) != NULL;
    return found >= KEY_COLUMNS - 1;
}

/* Gives false, and leaves the line as it is, if it is no header. */
static bool read_header(reader *self, char *line) {
    static const char *const of_sweep[KEY_COLUMNS] = {"benchmark", "api", "size", "median_us", "mb_per_s"};
    static const char *const of_compare[KEY_COLUMNS] = {"group", "case", "bytes", "rival", "ratio"};
    const char delimiter = bench_delimiter_of(line);
    const bool sweep = names_columns(line, delimiter, of_sweep);
    if (!sweep && !names_columns(line, delimiter, of_compare)) {
        self->saw_table |= strncmp(line + strspn(line, " "), "group ", strlen("group ")) == 0 &&
                           names_columns(line, ' ', of_compare);
        return false;
    }
    warn_if_open(self);
    self->delimiter = delimiter;
    self->header = bench_split(line, delimiter);
    self->part = sweep ? IN_SWEEP_CSV : IN_COMPARE_CSV;
    return true;
}

static void read_line(reader *self, char *line) {
    /* A message without a line break may have run into a mark. */
    char *mark = strstr(line, "# bench: ");
    char *start = mark ? mark : line + strspn(line, " \t\"");
    if (*start == '#')
        read_comment(self, start + strspn(start, "# \t"));
    else if (read_header(self, line))
        return;
    else if (self->part == IN_SECTION || self->part == ELSEWHERE)
        read_section_row(self, line);
    else
        read_csv_row(self, line);
}

void bench_results_read(bench_results *results, const char *path) {
    reader self = {.results = results, .text = bench_text_open(path), .run = {.path = path}};
    const size_t before = results->samples.len + results->comparisons.len;
    for (char *line = NULL; (line = bench_text_line(&self.text));)
        read_line(&self, line);
    if (self.text.unterminated && (self.part == IN_SECTION || self.outer))
        refuse_cut_line(&self);
    warn_if_open(&self);
    if (results->samples.len + results->comparisons.len > before && !self.saw_table)
        return;
    if (self.saw_table)
        bench_refuse("%s holds the table that compare prints for reading; run compare with --csv", path);
    bench_refuse(
        "%s holds no results: no rows under a '# bench: LABEL begin' line or under a header of --csv", path);
}

static int order_of(size_t a, size_t b) {
    return (a > b) - (a < b);
}

static int by_benchmark(const bench_sample *a, const bench_sample *b) {
    return a->run != b->run ? order_of(a->run, b->run) : strcasecmp(a->benchmark, b->benchmark);
}

static int by_point(const bench_sample *a, const bench_sample *b) {
    const int benchmark = by_benchmark(a, b);
    if (benchmark)
        return benchmark;
    if (a->parameter != b->parameter)
        return order_of(a->parameter, b->parameter);
    return a->missive != b->missive ? order_of(a->missive, b->missive) : order_of(a->size, b->size);
}

static int by_point_then_order(const void *left, const void *right) {
    const bench_sample *a = left;
    const bench_sample *b = right;
    const int point = by_point(a, b);
    return point ? point : order_of(a->order, b->order);
}

static int by_group_then_order(const void *left, const void *right) {
    const bench_comparison *a = left;
    const bench_comparison *b = right;
    const int group = a->run != b->run ? order_of(a->run, b->run) : strcasecmp(a->group, b->group);
    return group ? group : order_of(a->order, b->order);
}

void bench_results_sort(bench_results *results) {
    if (results->comparisons.len)
        qsort(results->comparisons.data, results->comparisons.len, sizeof(bench_comparison),
              by_group_then_order);
    bench_sample *samples = results->samples.data;
    const size_t count = results->samples.len;
    if (count == 0)
        return;
    qsort(samples, count, sizeof *samples, by_point_then_order);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || by_point(&samples[i], &samples[i + 1]) != 0)
            samples[kept++] = samples[i];
    if (kept < count)
        bench_warn("%zu rows are measured again later in their file, and the page shows the later ones; to "
                   "see both, save each run in a file of its own",
                   count - kept);
    results->samples.len = kept;
}

size_t bench_same_benchmark(const bench_sample *first, size_t count) {
    size_t same = 1;
    while (same < count && by_benchmark(first, first + same) == 0)
        same++;
    return same;
}

void bench_results_free(bench_results *results) {
    msv_vec_free(&results->runs);
    msv_vec_free(&results->samples);
    msv_vec_free(&results->comparisons);
}
