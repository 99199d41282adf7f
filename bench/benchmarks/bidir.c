#include "sweep/sweep.h"

static bool set_up(bench_point *point) {
    return bench_point_link(point, 0, BENCH_BOTH_WAYS);
}

static void exchange(bench_point *point) {
    bench_exchange(&point->link, point->via);
}

BENCH_SWEEP(bidir) = {
    {.name = "bidir", .description = "both ranks send at once; the time of one exchange"},
    .timing = BENCH_ROUND_TRIP,
    .set_up = set_up,
    .tear_down = bench_point_unlink,
    .client = exchange,
    .server = exchange,
};
