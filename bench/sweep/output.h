/* A sweep's results: tab-separated sections as the MadMPI benchmark prints them, or comma-separated
 * values. Only rank 0 prints. */
#ifndef BENCH_SWEEP_OUTPUT_H
#define BENCH_SWEEP_OUTPUT_H

#include "harness/record.h"
#include "sweep/sample.h"

/* A section's label is "mpi" or "missive", this, and the benchmark's name. */
#define BENCH_LABEL_INFIX "_bench_"

typedef struct bench_output {
    const bench_sweep *sweep;
    bool csv;
    bench_record record;
} bench_output;

const char *bench_via_name(bench_via via);

/* Collective. */
void bench_output_open(bench_output *output);
/* Once for each benchmark. */
void bench_output_heading(const bench_output *output, const bench_range *lengths, size_t iterations);
/* "begin" or "end" of all of a library's sections, if the benchmark has a parameter. */
void bench_output_enclose(const bench_output *output, bench_via via, const char *mark);
void bench_output_begin(const bench_output *output, bench_via via, size_t parameter);
void bench_output_row(const bench_output *output, bench_via via, const bench_summary *row);
void bench_output_end(const bench_output *output, bench_via via, size_t parameter);

#endif
