/* Order statistics of timings. */
#ifndef BENCH_HARNESS_STATISTICS_H
#define BENCH_HARNESS_STATISTICS_H

#include <stddef.h>

void bench_sort(double *values, size_t count);
/* The value below which `fraction` of the sorted values lie, interpolated. `count` is at least 1. */
double bench_quantile(const double *sorted, size_t count, double fraction);
/* Sorts the values too. */
double bench_median(double *values, size_t count);

#endif
