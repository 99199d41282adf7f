#include "sweep/sweep.h"

static bool set_up(bench_point *point) {
    return bench_point_link(point, 0, BENCH_TO_SERVER);
}

static void client(bench_point *point) {
    bench_send(&point->link, point->via);
}

static void server(bench_point *point) {
    bench_recv(&point->link, point->via);
}

BENCH_SWEEP(send_overhead) = {
    {.name = "send_overhead", .description = "the time until a blocking send returns"},
    .timing = BENCH_ONE_WAY,
    .set_up = set_up,
    .tear_down = bench_point_unlink,
    .client = client,
    .server = server,
};
