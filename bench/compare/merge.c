/* missive-bench merge: several runs of compare as one table, in which each row has its lowest ratio. */
#include "compare/table.h"
#include "harness/command.h"
#include "report/results.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Static, so that what a refusal leaves behind is no leak. */
static bench_results results;

static int order_of(size_t a, size_t b) {
    return (a > b) - (a < b);
}

static int by_case(const bench_comparison *a, const bench_comparison *b) {
    int order = strcasecmp(a->group, b->group);
    order = order ? order : strcasecmp(a->name, b->name);
    order = order ? order : order_of(a->ranks, b->ranks);
    return order ? order : order_of(a->bytes, b->bytes);
}

static int by_order(const void *left, const void *right) {
    return order_of(((const bench_comparison *)left)->order, ((const bench_comparison *)right)->order);
}

static int by_case_then_order(const void *left, const void *right) {
    const int order = by_case(left, right);
    return order ? order : by_order(left, right);
}

/* Each case stays where it first stood. Gives how many there are. */
static size_t keep_lowest(bench_comparison *rows, size_t count) {
    qsort(rows, count, sizeof *rows, by_case_then_order);
    bench_comparison *kept = rows;
    for (const bench_comparison *row = rows + 1; row < rows + count; row++) {
        const size_t order = kept->order;
        if (by_case(kept, row) != 0) {
            *++kept = *row;
        } else if (row->ratio < kept->ratio || isnan(kept->ratio)) {
            *kept = *row;
            kept->order = order;
        }
    }
    count = (size_t)(kept - rows) + 1;
    qsort(rows, count, sizeof *rows, by_order);
    return count;
}

/* Rivals differ from one format to the next. Gives 0 if no file says which it has. */
static size_t common_format(void) {
    const bench_run *known = NULL;
    for (const bench_run *run = results.runs.data; run < results.runs.data + results.runs.len; run++) {
        if (known && run->format && run->format != known->format)
            bench_refuse("%s has format %zu and %s has format %zu, so their rows do not compare", known->path,
                         known->format, run->path, run->format);
        known = run->format ? run : known;
    }
    return known ? known->format : 0;
}

/* What the runs share is printed once. */
static void print_records(FILE *out) {
    const size_t format = common_format();
    if (format)
        (void)fprintf(out, "# %s: %zu\n", bench_fact_names[BENCH_FACT_format], format);
    for (size_t fact = 0; fact < BENCH_FACT_COUNT; fact++) {
        const char *shown = "";
        for (size_t i = 0; i < results.runs.len; i++) {
            const char *value = results.runs.data[i].facts[fact];
            if (value && strcmp(value, shown) != 0)
                (void)fprintf(out, "# %s: %s\n", bench_fact_names[fact], shown = value);
        }
    }
}

static void copy_name(char *to, size_t capacity, const char *name, const char *path) {
    if (strpbrk(name, ",\"") || (size_t)snprintf(to, capacity, "%s", name) >= capacity)
        bench_refuse("%s: compare writes no name like '%.80s'", path, name);
}

static bench_result result_of(const bench_comparison *row) {
    const char *path = results.runs.data[row->run].path;
    const bench_entry *group = bench_first(BENCH_GROUPS);
    while (group && strcasecmp(group->name, row->group) != 0)
        group = group->next;
    if (!group)
        bench_refuse("%s: there is no group '%.80s'; 'missive-bench list' names them", path, row->group);
    bench_result result = {
        group->name,
        "",
        row->ranks,
        row->bytes,
        {"", 1e-6 * row->rival_time, 1e-6 * row->missive_time, *row->rival ? row->ratio : 0, 0}};
    copy_name(result.name, sizeof result.name, row->name, path);
    copy_name(result.outcome.rival, sizeof result.outcome.rival, row->rival, path);
    return result;
}

static int run(int argc, char **argv) {
    bench_table table = {0};
    const bench_option options[] = {{"csv", 0, NULL, "print comma-separated values", .flag = &table.csv},
                                    {"sort", 0, NULL, "print the lowest ratio first", .flag = &table.sorted},
                                    {0}};
    const int first = bench_parse(argc, argv, "RESULTS...", options);
    if (first == argc)
        bench_refuse("merge needs files of results, as saved by 'missive-bench compare --csv > run.csv'");
    for (int i = first; i < argc; i++) {
        bench_results_read(&results, argv[i]);
        if (results.samples.len)
            bench_refuse("%s holds a sweep, and merge takes only the results of compare", argv[i]);
    }
    const size_t count = keep_lowest(results.comparisons.data, results.comparisons.len);
    bench_result *rows = bench_alloc(count * sizeof *rows);
    for (size_t i = 0; i < count; i++)
        rows[i] = result_of(&results.comparisons.data[i]);
    print_records(bench_table_notes(&table));
    bench_table_open(&table);
    for (size_t i = 0; i < count; i++)
        bench_table_add(&table, &rows[i]);
    bench_table_close(&table);
    bench_results_free(&results);
    bench_release();
    return 0;
}

BENCH_COMMAND(merge) = {
    {.name = "merge", .description = "keeps each row's lowest ratio over runs of compare"},
    .run = run,
    .local = true};
