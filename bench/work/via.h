/* A piece of work is a bench_race, which both `compare` and the sweeps can time. Its round is written once,
 * as an inline function of the library that it goes through. */
#ifndef BENCH_WORK_VIA_H
#define BENCH_WORK_VIA_H

#include "compare/compare.h"

typedef enum bench_via {
    BENCH_VIA_MISSIVE,
    BENCH_VIA_MPI,
    BENCH_VIA_HAND /* MPI, with the payload packed by a loop */
} bench_via;

/* Defines the loops ROUND_by_missive and, with MPI, ROUND_by_mpi from `ROUND(state, via)`. */
#define BENCH_SIDES(round)                                                       \
    BENCH_LOOP(round##_by_missive, void *state, round(state, BENCH_VIA_MISSIVE)) \
    BENCH_IF_MPI(BENCH_LOOP(round##_by_mpi, void *state, round(state, BENCH_VIA_MPI)))

static inline bench_loop *bench_loop_via(const bench_race *race, bench_via via) {
    return via == BENCH_VIA_MISSIVE ? race->missive : race->rivals[0].loop;
}

#endif
