/* Each rank holds whole rows of a complex matrix, and sends a square tile to each. */
#include "groups/shared.h"
#include "transfer/transfer.h"

typedef struct number {
    double real, imaginary;
} number;

typedef struct transpose {
    bench_transfer transfer;
    number *matrix, *transposed;
    msv_layout *tiles, *flipped_tiles;
} transpose;

BENCH_LOOP(by_missive, const transpose *t,
           msv_alltoall(bench_job.world, msv_view(t->matrix, t->tiles),
                        msv_view(t->transposed, t->flipped_tiles)))

void bench_transpose_row(size_t order) {
    const size_t ranks = (size_t)bench_job.size;
    const size_t rows = msv_max_size(order / ranks, 1);
    const size_t columns = rows * ranks;
    const size_t bytes = rows * columns * sizeof(number);
    if (!bench_row(bytes / ranks, 2 * bytes, "FFT %zux%zu", columns, columns))
        return;
    const ptrdiff_t tile_step = (ptrdiff_t)rows;
    const ptrdiff_t row_step = (ptrdiff_t)columns;
    transpose t = {bench_transfer_make(ranks), bench_alloc(bytes), bench_alloc(bytes),
                   msv_layout_nd(number, {ranks, tile_step}, {rows, row_step}, {rows, 1}),
                   msv_layout_nd(number, {ranks, tile_step}, {rows, 1}, {rows, row_step})};
    t.transfer.collective = BENCH_ALLTOALLW;
    const bench_box matrix = bench_box_matrix(&t.matrix->real, rows, columns, 2);
    const bench_box flipped = {
        &t.transposed->real, {1, columns, rows}, {matrix.stride[0], 2, 2 * columns}, 2};
    for (int peer = 0; peer < bench_job.size; peer++) {
        bench_transfer_add(&t.transfer, BENCH_SENT, peer, bench_box_slice(matrix, 2, peer * tile_step, rows));
        bench_transfer_add(&t.transfer, BENCH_RECEIVED, peer,
                           bench_box_slice(flipped, 1, peer * tile_step, rows));
    }
    bench_transfer_measure(&t.transfer, by_missive, (bench_side){0});
    msv_layout_free(t.tiles);
    msv_layout_free(t.flipped_tiles);
}
