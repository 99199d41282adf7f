/* A benchmark for each collective. The length is that of one rank's block, and the root is rank 0. */
#include "work/collective.h"

#include "sweep/sweep.h"

static bool set_up(bench_point *point) {
    const bench_collective *collective = point->sweep->detail;
    const unsigned traits = collective->traits;
    point->bytes -= traits & BENCH_SUMS ? point->length % sizeof(double) : 0;
    const bench_setup setup = {(bench_collective_id)(collective - bench_collectives), point->bytes,
                               .fixed_root = true};
    const bool displacements_fit = setup.bytes * (size_t)bench_job.size <= INT_MAX;
    if (bench_call_memory(&setup) > bench_job.memory || (traits & BENCH_COUNTED && !displacements_fit))
        return false;
    point->race = bench_collective_race(&setup);
    return true;
}

/* A root that only sends may return before anything has arrived. */
#define COLLECTIVE(id, blocking, started, flow, traits)                                           \
    BENCH_SWEEP(id) = {{#id,                                                                      \
                        BENCH_##flow == BENCH_FROM_ROOT                                           \
                            ? "MPI_" #blocking " and msv_" #id ", then a barrier; less a barrier" \
                            : "MPI_" #blocking " and msv_" #id "; the slowest rank's time",       \
                        .order = 4},                                                              \
                       set_up,                                                                    \
                       &bench_collectives[BENCH_##id],                                            \
                       BENCH_##flow == BENCH_FROM_ROOT ? BENCH_LESS_BARRIER : BENCH_SLOWEST_RANK, \
                       .no_length = ((traits)&BENCH_NO_DATA) != 0};
BENCH_COLLECTIVES(COLLECTIVE)
