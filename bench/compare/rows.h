/* The rows that several groups share. Each opens a row, and measures it unless it is to be skipped. */
#ifndef BENCH_COMPARE_ROWS_H
#define BENCH_COMPARE_ROWS_H

#include "work/collective.h"

/* The row is named after the collective, the kind of its buffers and `remark`, which may be "". */
void bench_collective_row(bench_setup setup, const char *remark);

/* Which of MPI's ways with a shape are rivals. */
typedef enum bench_rivalry { BENCH_TYPE_ONLY, BENCH_TYPE_OR_HAND } bench_rivalry;

/* Measures the open row as a ping-pong, and frees the shapes. With `in` NULL, one array goes to and fro. */
void bench_measure_pingpong(bench_shape out, bench_shape *in, bench_rivalry rivalry);

#endif
