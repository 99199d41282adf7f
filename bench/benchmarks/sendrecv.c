#include "sweep/sweep.h"
#include "work/link.h"

static bool set_up(bench_point *point) {
    bench_shape shape;
    if (!bench_point_shape(point, point->parameter, &shape))
        return false;
    point->race = bench_pingpong_race(bench_link_make(BENCH_BOUNCING, shape, NULL), false);
    return true;
}

BENCH_SWEEP(sendrecv) = {
    {.name = "sendrecv", .description = "ping-pong of contiguous bytes; half the round trip"},
    .set_up = set_up,
};

BENCH_SWEEP(noncontig) = {
    {.name = "noncontig",
     .description = "ping-pong of blocks at twice their size apart; half the round trip"},
    .set_up = set_up,
    .parameter = "block size in bytes",
    .bounds = {.first = 4, .last = 1024, .multiplier = 2},
};
