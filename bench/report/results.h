/* Saved results, as `missive-bench report` holds them. */
#ifndef BENCH_REPORT_RESULTS_H
#define BENCH_REPORT_RESULTS_H

#include "harness/record.h"

#include <missive.h>

/* Rows of one file that were measured on the same thing, in the same way. No plot spans two runs. */
typedef struct bench_run {
    const char *path;
    size_t format;                       /* 0 where the file does not say */
    const char *facts[BENCH_FACT_COUNT]; /* NULL where the file does not say */
} bench_run;

/* A row of a sweep. Times are in microseconds. */
typedef struct bench_sample {
    size_t run;
    const char *benchmark;
    size_t parameter; /* 0 if there is none */
    bool missive;
    size_t size;
    size_t order; /* in which it was read */
    double median, bandwidth;
    double overlap; /* NaN if it was not measured */
} bench_sample;

/* A row of compare. */
typedef struct bench_comparison {
    size_t run;
    const char *group, *name, *rival;
    size_t ranks, bytes;
    size_t order;                           /* in which it was read */
    double rival_time, missive_time, ratio; /* the rival's are NaN if there is none */
} bench_comparison;

/* The texts lie in memory of bench_alloc(). */
typedef struct bench_results {
    msv_vec(bench_run) runs;
    msv_vec(bench_sample) samples;
    msv_vec(bench_comparison) comparisons;
} bench_results;

/* Adds a file's rows. A file that cannot be used ends the process, with the line and the cause. */
void bench_results_read(bench_results *results, const char *path);
/* Sorts the samples by run, benchmark, parameter, library and size, and keeps the last of any repeats.
 * Sorts the comparisons by run and group. Names that differ only in case are the same. */
void bench_results_sort(bench_results *results);
void bench_results_free(bench_results *results);

/* How many samples from `first` on, of at most `count`, belong to one run of one benchmark. */
size_t bench_same_benchmark(const bench_sample *first, size_t count);

#endif
