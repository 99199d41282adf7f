#include "compare/table.h"

#include "harness/progress.h"

#include <math.h>
#include <stdlib.h>

FILE *bench_table_notes(const bench_table *table) {
    return table->csv && !table->partial ? stderr : stdout;
}

void bench_table_open(const bench_table *table) {
    if (bench_job.rank != 0)
        return;
    if (table->csv)
        printf("group,case,ranks,bytes,rival,rival_us,missive_us,ratio\n");
    else
        printf("%-12s %-30s %10s  %-24s %11s %11s %7s\n", "group", "case", "bytes", "rival", "rival us",
               "Missive us", "ratio");
}

static void print_row(const bench_table *table, const bench_result *row) {
    const bench_outcome *outcome = &row->outcome;
    const int digits = table->csv ? 4 : 3;
    char rival_time[32] = "";
    char ratio[32] = "";
    if (*outcome->rival) {
        (void)snprintf(rival_time, sizeof rival_time, "%.*f", digits, 1e6 * outcome->rival_seconds);
        (void)snprintf(ratio, sizeof ratio, "%.*f", digits - 1, outcome->ratio);
    }
    const char *rival = outcome->rival;
    bench_progress_clear();
    if (table->csv)
        printf("%s,%s,%zu,%zu,%s,%s,%.*f,%s\n", row->group, row->name, row->ranks, row->bytes, rival,
               rival_time, digits, 1e6 * outcome->missive_seconds, ratio);
    else
        printf("%-12s %-30s %10zu  %-24s %11s %11.*f %7s\n", row->group, row->name, row->bytes, rival,
               rival_time, digits, 1e6 * outcome->missive_seconds, ratio);
    (void)fflush(stdout);
}

void bench_table_add(bench_table *table, const bench_result *result) {
    if (bench_job.rank != 0)
        return;
    msv_vec_push(&table->results, *result);
    if (!table->sorted)
        print_row(table, result);
}

static void print_mean(const bench_table *table, const char *group) {
    const bench_result *lowest = NULL;
    double logarithms = 0;
    size_t rows = 0;
    for (size_t i = 0; i < table->results.len; i++) {
        const bench_result *row = &table->results.data[i];
        if (row->group != group || !*row->outcome.rival)
            continue;
        logarithms += log(row->outcome.ratio);
        rows++;
        if (!lowest || row->outcome.ratio < lowest->outcome.ratio)
            lowest = row;
    }
    if (lowest)
        (void)fprintf(bench_table_notes(table),
                      "# %s: geometric mean %.2fx over %zu row%s; lowest %.2fx (%s, %zu B)\n", group,
                      exp(logarithms / (double)rows), rows, rows == 1 ? "" : "s", lowest->outcome.ratio,
                      lowest->name, lowest->bytes);
}

static int by_ratio(const void *left, const void *right) {
    const double a = ((const bench_result *)left)->outcome.ratio;
    const double b = ((const bench_result *)right)->outcome.ratio;
    return (a > b) - (a < b);
}

void bench_table_close(bench_table *table) {
    if (table->sorted && table->results.len) {
        qsort(table->results.data, table->results.len, sizeof *table->results.data, by_ratio);
        for (size_t i = 0; i < table->results.len; i++)
            print_row(table, &table->results.data[i]);
    }
    bench_progress_clear();
    for (const bench_entry *group = bench_first(BENCH_GROUPS); group && !table->partial; group = group->next)
        print_mean(table, group->name);
    msv_vec_free(&table->results);
}
