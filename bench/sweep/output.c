#include "sweep/output.h"

#include "harness/progress.h"

#include <math.h>

const char *bench_via_name(bench_via via) {
    return via == BENCH_VIA_MISSIVE ? "missive" : "mpi";
}

static bool may_print(void) {
    bench_progress_clear();
    return bench_job.rank == 0;
}

void bench_output_open(bench_output *output) {
    bench_record_take(&output->record);
    if (!output->csv) {
        bench_record_print(&output->record, stdout);
    } else if (may_print()) {
        printf("benchmark,api,size,min_us,mb_per_s,mib_per_s,median_us,q1_us,q3_us,d1_us,d9_us,mean_us,"
               "max_us,parameter,overlap");
        for (size_t i = 0; i < BENCH_FACT_COUNT; i++)
            printf(",%s", bench_fact_names[i]);
        printf("\n");
    }
}

void bench_output_heading(const bench_output *output, const bench_range *lengths, size_t iterations) {
    const bench_sweep *sweep = output->sweep;
    if (output->csv || !may_print())
        return;
    printf("# missive-bench %s: %s\n", sweep->entry.name, sweep->entry.description);
    printf("# options: -S %zu -E %zu -M %.15g -I %zu -N %zu\n", lengths->first, lengths->last,
           lengths->multiplier, lengths->increment, iterations);
    if (sweep->parameter)
        printf("# parameter: %s\n", sweep->parameter);
}

/* `parameter` may be NULL. */
static bool print_mark(const bench_output *output, bench_via via, const size_t *parameter, const char *mark) {
    if (output->csv || !may_print())
        return false;
    printf("# bench: %s" BENCH_LABEL_INFIX "%s", bench_via_name(via), output->sweep->entry.name);
    if (parameter)
        printf("%%%zu", *parameter);
    printf(" %s\n", mark);
    (void)fflush(stdout);
    return true;
}

void bench_output_enclose(const bench_output *output, bench_via via, const char *mark) {
    if (output->sweep->parameter)
        (void)print_mark(output, via, NULL, mark);
}

void bench_output_begin(const bench_output *output, bench_via via, size_t parameter) {
    const bench_sweep *sweep = output->sweep;
    if (print_mark(output, via, sweep->parameter ? &parameter : NULL, "begin"))
        printf("# size\tmin us\t10^6 B/s\tMiB/s\tmedian\tq1\tq3\td1\td9\tmean\tmax%s%s\n",
               sweep->parameter ? "\tparameter" : "",
               sweep->timing == BENCH_OVERLAP && parameter ? "\toverlap" : "");
}

void bench_output_end(const bench_output *output, bench_via via, size_t parameter) {
    (void)print_mark(output, via, output->sweep->parameter ? &parameter : NULL, "end");
}

static void print_quoted(const char *text) {
    printf(",\"");
    for (; *text; text++)
        printf(*text == '"' ? "%c\"" : "%c", *text);
    printf("\"");
}

void bench_output_row(const bench_output *output, bench_via via, const bench_summary *row) {
    if (!may_print())
        return;
    const char separator = output->csv ? ',' : '\t';
    const double rate = row->least > 0 ? (double)row->bytes / row->least : 0;
    const double columns[] = {1e6 * row->least, rate / 1e6,         rate / (1 << 20), 1e6 * row->median,
                              1e6 * row->q1,    1e6 * row->q3,      1e6 * row->d1,    1e6 * row->d9,
                              1e6 * row->mean,  1e6 * row->greatest};
    if (output->csv)
        printf("%s,%s,", output->sweep->entry.name, bench_via_name(via));
    printf("%zu", row->length);
    for (size_t i = 0; i < MSV_LENGTH(columns); i++)
        printf("%c%.3f", separator, columns[i]);
    if (output->csv || output->sweep->parameter)
        printf("%c%zu", separator, row->parameter);
    if (!isnan(row->overlap))
        printf("%c%.3f", separator, row->overlap);
    else if (output->csv)
        printf(",");
    for (size_t i = 0; i < BENCH_FACT_COUNT && output->csv; i++)
        print_quoted(output->record.facts[i]);
    printf("\n");
    (void)fflush(stdout);
}
