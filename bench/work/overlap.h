/* Transfers beside computation. */
#ifndef BENCH_WORK_OVERLAP_H
#define BENCH_WORK_OVERLAP_H

#include "work/link.h"
#include "work/load.h"

/* An empty message beside the payload. */
typedef enum bench_notice {
    BENCH_NO_NOTICE,
    BENCH_ANNOUNCED,   /* from the sender, before it */
    BENCH_ACKNOWLEDGED /* from the receiver, after it */
} bench_notice;

typedef struct bench_overlap_setup {
    bench_route route; /* any but BENCH_AT_ONCE */
    bench_manner client, server;
    bench_notice notice;
} bench_overlap_setup;

/* One message on each leg of the route. The job must have pairs. The shape is taken over, and the load is
 * read in each round. */
bench_race bench_overlap_race(const bench_overlap_setup *setup, bench_shape shape, const bench_load *load);

/* The ranks form a line, each with a slab of a matrix, and fill a ghost row of `bytes` from each neighbour.
 * `manner` is this rank's. */
bench_race bench_slab_race(size_t bytes, bench_manner manner, const bench_load *load);
/* About how much memory that needs on a rank. */
size_t bench_slab_memory(size_t bytes);

#endif
