#include "harness/statistics.h"

#include <stdlib.h>

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

void bench_sort(double *values, size_t count) {
    qsort(values, count, sizeof *values, ascending);
}

double bench_quantile(const double *sorted, size_t count, double fraction) {
    const double place = fraction * (double)(count - 1);
    const size_t below = (size_t)place;
    if (below + 1 >= count)
        return sorted[count - 1];
    return sorted[below] + (place - (double)below) * (sorted[below + 1] - sorted[below]);
}

double bench_median(double *values, size_t count) {
    bench_sort(values, count);
    return bench_quantile(values, count, 0.5);
}
