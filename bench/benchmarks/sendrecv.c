#include "sweep/sweep.h"

static bool set_up(bench_point *point) {
    return bench_point_link(point, 0, BENCH_TO_AND_FRO);
}

BENCH_SWEEP(sendrecv) = {
    {.name = "sendrecv", .description = "ping-pong of contiguous bytes; half the round trip"},
    .timing = BENCH_HALF_ROUND_TRIP,
    .set_up = set_up,
    .tear_down = bench_point_unlink,
    .client = bench_ping,
    .server = bench_pong,
};
