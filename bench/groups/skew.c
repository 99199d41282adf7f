/* Loops in which each rank computes for a random time before each call. A rank that may leave a call early
 * makes up its losses in later steps, so only the time of a whole loop tells. */
#include "compare/rows.h"
#include "work/overlap.h"

enum { STEPS = 500 }; /* of a loop */

typedef struct draws {
    bench_load loads[STEPS];
} draws;

/* Every side meets the same draws in the same order. The epoch moves them on between verified rounds. */
static void compute(const void *context, size_t rounds) {
    bench_load_run(&((const draws *)context)->loads[(rounds + bench_epoch) % STEPS]);
}

static void measure(bench_load longest, bench_race call) {
    draws *drawn = bench_alloc(sizeof *drawn);
    uint64_t seed = (uint64_t)bench_job.rank;
    for (size_t step = 0; step < STEPS; step++) {
        drawn->loads[step] = longest;
        drawn->loads[step].microseconds *= (double)(bench_random(&seed) >> 11) * 0x1p-53;
    }
    bench_race race = bench_race_after(compute, drawn, call);
    race.cycle = STEPS;
    race.checks = BENCH_CHECKS_AHEAD;
    bench_measure(&race);
}

static void run(void) {
    static const int longest[] = {10, 40, 150};
    static const bench_collective_id ids[] = {BENCH_bcast, BENCH_reduce};
    enum { BYTES = 8, ROW_BYTES = 512 };
    bench_load load = bench_real_load(0);
    for (size_t i = 0; i < MSV_LENGTH(longest); i++) {
        load.microseconds = longest[i];
        for (size_t j = 0; j < MSV_LENGTH(ids); j++) {
            const bench_setup setup = {ids[j], BYTES, .fixed_root = true};
            if (bench_row(BYTES, 0, "%s after 0 to %d us", bench_collectives[ids[j]].name, longest[i]))
                measure(load, bench_collective_race(&setup));
        }
        if (bench_row(ROW_BYTES, 0, "halo after 0 to %d us", longest[i]))
            measure(load, bench_slab_race(ROW_BYTES, BENCH_NO_LOAD, NULL));
    }
}

BENCH_GROUP(skew) = {{"skew", "loops of uneven work, then a broadcast, a reduce or a halo", .order = 61},
                     run};
