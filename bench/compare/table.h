/* The output of `missive-bench compare` and `merge`. Only rank 0 prints. */
#ifndef BENCH_COMPARE_TABLE_H
#define BENCH_COMPARE_TABLE_H

#include "compare/race.h"

#include <stdio.h>

typedef struct bench_result {
    const char *group;
    char name[64];
    size_t ranks, bytes;
    bench_outcome outcome;
} bench_result;

typedef struct bench_table {
    bool csv;     /* standard output then holds the header and the rows alone */
    bool sorted;  /* rows are held back, and printed from the lowest ratio up */
    bool partial; /* for `merge`: standard output holds the record and the CSV, and there are no means */
    msv_vec(bench_result) results;
} bench_table;

/* Where the record and the means go. */
FILE *bench_table_notes(const bench_table *table);
/* Prints the header. */
void bench_table_open(const bench_table *table);
void bench_table_add(bench_table *table, const bench_result *result);
/* Prints each group's geometric mean. */
void bench_table_close(bench_table *table);

#endif
