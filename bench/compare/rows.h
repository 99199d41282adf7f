/* The rows that several groups share. Each opens a row, and measures it unless it is to be skipped. */
#ifndef BENCH_COMPARE_ROWS_H
#define BENCH_COMPARE_ROWS_H

#include "work/collective.h"
#include "work/volley.h"

/* Rounds to verify where a rank may run ahead of the others, so that it gets far enough to reuse buffers. */
enum { BENCH_CHECKS_AHEAD = 300 };

/* The row is named after the collective, the kind of its buffers and `remark`, which may be "". */
void bench_collective_row(bench_setup setup, const char *remark);

/* The bytes and the times are those of one message. */
void bench_volley_row(const bench_volley_setup *setup, const char *name);

/* Which of MPI's ways with a shape are rivals. */
typedef enum bench_rivalry { BENCH_TYPE_ONLY, BENCH_TYPE_OR_HAND } bench_rivalry;

/* Measures the open row as a ping-pong, and frees the shapes. With `in` NULL, both arrays have one shape. */
void bench_measure_pingpong(bench_shape out, const bench_shape *in, bench_rivalry rivalry);

#endif
