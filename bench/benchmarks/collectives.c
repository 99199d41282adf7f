/* A benchmark for each collective. The length is that of one rank's block, and the root rotates. */
#include "work/collective.h"

#include "sweep/sweep.h"

static bool set_up(bench_point *point, bench_collective_id collective) {
    const unsigned traits = bench_collectives[collective].traits;
    const size_t left_over = traits & BENCH_SUMS ? point->length % sizeof(double) : 0;
    const bench_setup setup = {collective, .bytes = point->length - left_over};
    const bool displacements_fit = setup.bytes * (size_t)bench_job.size <= INT_MAX;
    if (bench_call_memory(&setup) > bench_job.memory || (traits & BENCH_COUNTED && !displacements_fit))
        return false;
    point->bytes = setup.bytes;
    point->state = bench_call_make(&setup);
    point->reset = bench_call_reset;
    point->check = bench_call_check;
    return true;
}

static void tear_down(bench_point *point) {
    bench_call_free(point->state);
}

static void client(bench_point *point) {
    bench_call *call = point->state;
    (point->via == BENCH_VIA_MISSIVE ? call->collective->missive : call->collective->mpi)[0](call, 1);
}

#define COLLECTIVE(id, blocking, started, flow, traits)                                                 \
    static bool id##_set_up(bench_point *point) {                                                       \
        return set_up(point, BENCH_##id);                                                               \
    }                                                                                                   \
    BENCH_SWEEP(id) = {{#id, "MPI_" #blocking " and msv_" #id "; the slowest rank's time", .order = 2}, \
                       .timing = BENCH_SLOWEST_RANK,                                                    \
                       .set_up = id##_set_up,                                                           \
                       .tear_down = tear_down,                                                          \
                       .client = client,                                                                \
                       .no_length = ((traits)&BENCH_NO_DATA) != 0};
BENCH_COLLECTIVES(COLLECTIVE)
