/* What a benchmark of `missive-bench NAME` needs. A benchmark is one file in bench/benchmarks, with one
 * descriptor; sendrecv.c is the model. The harness picks the lengths, times each iteration through MPI and
 * through Missive, verifies the data and prints. */
#ifndef BENCH_SWEEP_SWEEP_H
#define BENCH_SWEEP_SWEEP_H

#include "harness/registry.h"
#include "work/link.h"

/* How the time of an iteration is counted. All but the last run on pairs of ranks. */
typedef enum bench_timing {
    BENCH_HALF_ROUND_TRIP, /* half the client's time */
    BENCH_ROUND_TRIP,      /* the client's time */
    BENCH_ONE_WAY,         /* the client's time, from a barrier on, since nothing comes back to pace it */
    BENCH_OVERLAP,         /* the client's time, also taken with the parameter at 0 to give the overlap */
    BENCH_SLOWEST_RANK     /* every rank is a client; the longest time, from a barrier on */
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
    bench_via via; /* of this iteration */
    /* The rest is the set-up's to fill; bench_point_link() does it all. */
    size_t bytes; /* that an iteration moves one way */
    bench_link link;
    void *state;
    void (*reset)(void *state);
    bool (*check)(void *state); /* NULL on a rank that receives nothing */
    void *extra;
} bench_point;

struct bench_sweep {
    bench_entry entry; /* the label and the description */
    bench_timing timing;
    bool (*set_up)(bench_point *point); /* false, on all ranks, if the point is too large to run */
    void (*tear_down)(bench_point *point);
    void (*client)(bench_point *point);
    void (*server)(bench_point *point);
    const char *parameter; /* what it means; NULL if there is none */
    bench_range bounds;    /* of the parameter */
    bool no_length;        /* it moves no data */
};

#define BENCH_SWEEP(object) BENCH_LISTED(BENCH_SWEEPS, bench_sweep, object)

/* Who receives the payload. */
typedef enum bench_route { BENCH_TO_AND_FRO, BENCH_BOTH_WAYS, BENCH_TO_SERVER, BENCH_TO_CLIENT } bench_route;

/* A set-up: a link for the point's length, in blocks at twice their size apart, or contiguous if `block`
 * is 0. */
bool bench_point_link(bench_point *point, size_t block, bench_route route);
/* Its tear-down. */
void bench_point_unlink(bench_point *point);

/* Keeps the processor busy, without calling MPI or Missive. */
void bench_compute(size_t microseconds);

/* The two sides of a ping-pong. */
void bench_ping(bench_point *point);
void bench_pong(bench_point *point);

#endif
