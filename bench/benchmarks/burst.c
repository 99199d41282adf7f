#include "sweep/sweep.h"

static bool set_up(bench_point *point) {
    point->extra = bench_alloc(point->parameter * sizeof(bench_pending));
    return bench_point_link(point, 0, BENCH_TO_AND_FRO);
}

static void client(bench_point *point) {
    bench_burst(&point->link, point->via, true, point->extra, point->parameter);
    bench_burst(&point->link, point->via, false, point->extra, point->parameter);
}

static void server(bench_point *point) {
    bench_burst(&point->link, point->via, false, point->extra, point->parameter);
    bench_burst(&point->link, point->via, true, point->extra, point->parameter);
}

BENCH_SWEEP(burst) = {
    {.name = "burst", .description = "ping-pong of a length cut into many requests; half the round trip"},
    .timing = BENCH_HALF_ROUND_TRIP,
    .set_up = set_up,
    .tear_down = bench_point_unlink,
    .client = client,
    .server = server,
    .parameter = "requests in a burst",
    .bounds = {.first = 1, .last = 1024, .multiplier = 4},
};
