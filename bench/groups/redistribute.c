/* Pencil transposes: a cube that is cut along one axis gets cut along the next. In the reordered form, the
 * axis that becomes whole also becomes the fastest in memory, as an FFT along it would like. */
#include "transfer/transfer.h"

typedef struct transpose {
    bench_transfer transfer;
    msv_plan *plan;
    msv_darray *arrays[BENCH_ENDS];
    double *tiles[BENCH_ENDS];
} transpose;

#define TILE(end) msv_span(t->tiles[end], t->arrays[end]->elements)
BENCH_LOOP(by_missive, const transpose *t,
           msv_plan_run(t->plan, TILE(BENCH_SENT), .to = TILE(BENCH_RECEIVED)))

/* At each end, the tile is divided along the axis that the other end cuts. */
static void add_parts(transpose *t, bench_end end, int axis) {
    const bench_box owned = bench_box_owned(t->arrays[end], t->tiles[end]);
    size_t start = 0;
    for (int peer = 0; peer < bench_job.size; peer++) {
        const size_t count =
            msv_even_share(t->arrays[end]->shape[axis], (size_t)bench_job.size, (size_t)peer);
        bench_transfer_add(&t->transfer, end, peer, bench_box_slice(owned, axis, (ptrdiff_t)start, count));
        start += count;
    }
}

static void race(size_t edge, int cut, bool reorders) {
    const size_t bytes = edge * edge * edge * sizeof(double) / (size_t)bench_job.size;
    if (!bench_row(bytes, 4 * bytes, "%zu^3 axis %d to %d%s", edge, cut, cut + 1,
                   reorders ? " reordered" : ""))
        return;
    transpose t = {.transfer = bench_transfer_make((size_t)bench_job.size)};
    t.transfer.collective = BENCH_ALLTOALLW;
    msv_grid *grids[BENCH_ENDS];
    for (bench_end end = 0; end < BENCH_ENDS; end++) {
        const bool is_target = end == BENCH_RECEIVED;
        const int middle = reorders && is_target ? 2 : 1;
        int parts[3] = {1, 1, 1};
        parts[cut + is_target] = bench_job.size;
        grids[end] = msv_grid_new(bench_job.world, msv_span(parts, 3));
        t.arrays[end] =
            msv_darray_new(grids[end], double, msv_ints(edge, edge, edge), .order = {0, middle, 3 - middle});
        t.tiles[end] = bench_alloc(t.arrays[end]->elements * sizeof(double));
        add_parts(&t, end, cut + !is_target);
    }
    t.plan = msv_plan_redistribute(t.arrays[BENCH_SENT], t.arrays[BENCH_RECEIVED]);
    bench_transfer_measure(&t.transfer, by_missive, (bench_side){0});
    msv_plan_free(t.plan);
    for (bench_end end = 0; end < BENCH_ENDS; end++) {
        msv_darray_free(t.arrays[end]);
        msv_grid_free(grids[end]);
    }
}

static void run(void) {
    static const size_t edges[] = {32, 128, 256};
    for (size_t i = 0; i < MSV_LENGTH(edges); i++) {
        race(edges[i], 0, false);
        race(edges[i], 1, false);
        race(edges[i], 1, true);
    }
}

BENCH_GROUP(redistribute) = {{"redistribute", "pencil transposes of a cube", .order = 51}, run};
