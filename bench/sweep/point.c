/* What the benchmarks on pairs of ranks share. */
#include "sweep/sweep.h"

bool bench_point_link(bench_point *point, size_t block, bench_route route) {
    /* Two arrays, each with its packed copy. */
    if ((block ? 6 : 2) * point->length > bench_job.memory)
        return false;
    const bench_shape shape =
        block ? bench_strided(point->length / block, block, 2 * block) : bench_contiguous(point->length);
    point->bytes = shape.bytes;
    point->link = bench_link_make(&shape, route == BENCH_TO_AND_FRO ? NULL : &shape);
    point->state = &point->link;
    point->reset = bench_link_reset;
    if (route != (point->link.client ? BENCH_TO_SERVER : BENCH_TO_CLIENT))
        point->check = bench_link_check;
    return true;
}

void bench_point_unlink(bench_point *point) {
    bench_shape_free(&point->link.out.shape);
}

void bench_ping(bench_point *point) {
    bench_send(&point->link, point->via);
    bench_recv(&point->link, point->via);
}

void bench_pong(bench_point *point) {
    bench_recv(&point->link, point->via);
    bench_send(&point->link, point->via);
}

void bench_compute(size_t microseconds) {
    if (microseconds)
        for (const double end = msv_time() + 1e-6 * (double)microseconds; msv_time() < end;)
            continue;
}
