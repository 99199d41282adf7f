/* What a benchmark of `missive-bench NAME` needs: a descriptor in bench/benchmarks, whose set-up gives the
 * race for one length; sendrecv.c is the model. The harness picks the lengths, times single rounds through
 * Missive and through the first rival, verifies the data and prints. */
#ifndef BENCH_SWEEP_SWEEP_H
#define BENCH_SWEEP_SWEEP_H

#include "work/load.h"
#include "work/shape.h"

/* How the time of an iteration is counted, before it is divided by the race's legs. */
typedef enum bench_timing {
    BENCH_CLIENT,       /* the client's of a pair, from when its server is ready */
    BENCH_OVERLAP,      /* the same; the parameter is the load, and a run without that gives the overlap */
    BENCH_SLOWEST_RANK, /* the longest of all ranks, from a barrier on */
    BENCH_LESS_BARRIER  /* rank 0's, from a barrier to the end of the next, less the least of a barrier alone
                         */
} bench_timing;

/* From `first` to `last`: the next is trunc(value * multiplier + increment), and at least 1 more. */
typedef struct bench_range {
    size_t first, last;
    double multiplier;
    size_t increment;
} bench_range;

typedef struct bench_sweep bench_sweep;

/* One length at one value of the parameter. */
typedef struct bench_point {
    const bench_sweep *sweep;
    size_t length, parameter;
    bench_load load; /* what a round of an overlap benchmark is to run; the harness varies it */
    size_t bytes;    /* that a leg moves: the length, unless the set-up changes it */
    bench_race race; /* the set-up's to fill */
} bench_point;

struct bench_sweep {
    bench_entry entry;                  /* the label and the description */
    bool (*set_up)(bench_point *point); /* false, on all ranks, if the point is too large to run */
    const void *detail;                 /* for a set-up that serves several benchmarks */
    bench_timing timing;
    const char *parameter; /* what it means; NULL if there is none */
    bench_range bounds;    /* of the parameter */
    size_t longest;        /* the last length, where the usual one would take too long; or 0 */
    bool no_length;        /* it moves no data */
    bool threads;          /* several call MPI and Missive at once, and the parameter is their number */
};

#define BENCH_SWEEP(object) BENCH_LISTED(BENCH_SWEEPS, bench_sweep, object)

static inline bool bench_runs_on_pairs(const bench_sweep *sweep) {
    return sweep->timing == BENCH_CLIENT || sweep->timing == BENCH_OVERLAP;
}

/* For a set-up: the point's length in blocks at twice their size apart, or contiguous if `block` is 0. Gives
 * false if two arrays of that do not fit. */
bool bench_point_shape(bench_point *point, size_t block, bench_shape *shape);

#endif
