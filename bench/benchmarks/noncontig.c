#include "sweep/sweep.h"

static bool set_up(bench_point *point) {
    return bench_point_link(point, point->parameter, BENCH_TO_AND_FRO);
}

BENCH_SWEEP(noncontig) = {
    {.name = "noncontig",
     .description = "ping-pong of blocks at twice their size apart; half the round trip"},
    .timing = BENCH_HALF_ROUND_TRIP,
    .set_up = set_up,
    .tear_down = bench_point_unlink,
    .client = bench_ping,
    .server = bench_pong,
    .parameter = "block size in bytes",
    .bounds = {.first = 4, .last = 1024, .multiplier = 2},
};
