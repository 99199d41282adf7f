/* Times the iterations of one point. */
#ifndef BENCH_SWEEP_SAMPLE_H
#define BENCH_SWEEP_SAMPLE_H

#include "sweep/sweep.h"

/* Times are in seconds. */
typedef struct bench_summary {
    size_t length, bytes, parameter;
    double least, median, q1, q3, d1, d9, mean, greatest;
    double overlap; /* NaN unless the benchmark measures it */
} bench_summary;

/* Takes up to `iterations` samples through each of `vias`, in alternating batches, and gives a summary for
 * each. Collective. */
void bench_point_sample(bench_point *point, size_t iterations, const bench_via *vias, size_t count,
                        bench_summary *summaries);
/* Gives a rank on which the data is wrong, or -1. Collective. */
int bench_point_verify(const bench_point *point, bench_via via);

#endif
