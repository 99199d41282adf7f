#include "compare/rows.h"

/* Matching so many messages can take the square of their number in steps. */
enum { SLOW_COUNT = 5000 };

void bench_collective_row(bench_setup setup, const char *remark) {
    static const char *const kinds[] = {
        [BENCH_SPAN] = "",        [BENCH_BYTES] = " bytes",      [BENCH_UNALIGNED] = " unaligned",
        [BENCH_VALUE] = " value", [BENCH_INTO] = " into",        [BENCH_APPEND] = " append",
        [BENCH_VIEW] = " view",   [BENCH_IN_PLACE] = " in-place"};
    const bench_collective *collective = &bench_collectives[setup.collective];
    if (!bench_row(setup.bytes, bench_call_memory(&setup), "%s%s%s%s%s", setup.started ? "i" : "",
                   collective->name, kinds[setup.kind], *remark ? " " : "", remark))
        return;
    bench_race race = bench_collective_race(&setup);
    race.checks = setup.fixed_root ? BENCH_CHECKS_AHEAD : 1;
    bench_measure(&race);
}

void bench_volley_row(const bench_volley_setup *setup, const char *name) {
    if (!bench_row(setup->bytes / setup->count, bench_volley_memory(setup), "%s", name))
        return;
    bench_race race = bench_volley_race(setup);
    race.slow = setup->count >= SLOW_COUNT;
    race.legs *= (int)setup->count;
    bench_measure(&race);
}

void bench_measure_pingpong(bench_shape out, const bench_shape *in, bench_rivalry rivalry) {
    const bench_race race =
        bench_pingpong_race(bench_link_make(BENCH_TO_AND_FRO, out, in), rivalry == BENCH_TYPE_OR_HAND);
    bench_measure(&race);
}
