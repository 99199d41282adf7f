#include "groups/apps.h"

#include "compare/compare.h"

#include <string.h>

typedef struct number {
    double real, imaginary;
} number;

/* Each rank holds `rows` whole rows of the matrix, and sends a square tile to each. */
typedef struct transpose {
    size_t order, rows, bytes;
    number *matrix, *transposed, *packed, *arrived;
    msv_layout *tiles, *flipped_tiles;
    BENCH_IF_MPI(MPI_Datatype tile, flipped_tile;)
} transpose;

static void by_missive(void *state, size_t rounds) {
    for (const transpose *t = state; rounds--;) {
        bench_produce(t->matrix, t->bytes);
        msv_alltoall(bench_job.world, msv_view(t->matrix, t->tiles),
                     msv_view(t->transposed, t->flipped_tiles));
        bench_consume(t->transposed, t->bytes);
    }
}

#if MSV_HAVE_MPI
static void by_type(void *state, size_t rounds) {
    for (const transpose *t = state; rounds--;) {
        bench_produce(t->matrix, t->bytes);
        MPI_Alltoall(t->matrix, 1, t->tile, t->transposed, 1, t->flipped_tile, MPI_COMM_WORLD);
        bench_consume(t->transposed, t->bytes);
    }
}

/* In strips, so that each cache line is used whole before it is evicted. */
static void flip(number *restrict to, const number *restrict from, size_t rows, size_t order) {
    enum { STRIP = 8 };
    for (size_t first = 0; first < rows; first += STRIP) {
        const size_t last = msv_least(first + STRIP, rows);
        for (size_t column = 0; column < rows; column++)
            for (size_t row = first; row < last; row++)
                to[column * order + row] = from[row * rows + column];
    }
}

static void by_hand(void *state, size_t rounds) {
    const transpose *t = state;
    const size_t tile = t->rows * t->rows;
    while (rounds--) {
        bench_produce(t->matrix, t->bytes);
        for (size_t rank = 0; rank < (size_t)bench_job.size; rank++)
            for (size_t row = 0; row < t->rows; row++)
                memcpy(t->packed + rank * tile + row * t->rows, t->matrix + row * t->order + rank * t->rows,
                       t->rows * sizeof(number));
        MPI_Alltoall(t->packed, (int)tile, MPI_C_DOUBLE_COMPLEX, t->arrived, (int)tile, MPI_C_DOUBLE_COMPLEX,
                     MPI_COMM_WORLD);
        for (size_t rank = 0; rank < (size_t)bench_job.size; rank++)
            flip(t->transposed + rank * t->rows, t->arrived + rank * tile, t->rows, t->order);
        bench_consume(t->transposed, t->bytes);
    }
}

/* `rows` lines of `rows` numbers; the next rank's tile starts `rows` numbers on. */
static MPI_Datatype tile_type(size_t rows, size_t line_stride, size_t number_stride) {
    MPI_Datatype line = MPI_DATATYPE_NULL;
    MPI_Datatype square = MPI_DATATYPE_NULL;
    MPI_Datatype tile = MPI_DATATYPE_NULL;
    MPI_Type_vector((int)rows, 1, (int)number_stride, MPI_C_DOUBLE_COMPLEX, &line);
    MPI_Type_create_hvector((int)rows, 1, (MPI_Aint)(line_stride * sizeof(number)), line, &square);
    MPI_Type_create_resized(square, 0, (MPI_Aint)(rows * sizeof(number)), &tile);
    MPI_Type_commit(&tile);
    MPI_Type_free(&square);
    MPI_Type_free(&line);
    return tile;
}
#endif

static void reset(void *state) {
    const transpose *t = state;
    for (size_t row = 0; row < t->rows; row++)
        for (size_t column = 0; column < t->order; column++)
            t->matrix[row * t->order + column] =
                (number){(double)((size_t)bench_job.rank * t->rows + row), (double)column};
    memset(t->transposed, BENCH_POISON, t->bytes);
}

static bool check(void *state) {
    const transpose *t = state;
    bool right = true;
    for (size_t row = 0; row < t->rows; row++) {
        for (size_t column = 0; column < t->order; column++) {
            const number expected = {(double)column, (double)((size_t)bench_job.rank * t->rows + row)};
            right &= memcmp(&t->transposed[row * t->order + column], &expected, sizeof expected) == 0;
        }
    }
    return right;
}

void bench_transpose_row(size_t order) {
    const size_t ranks = (size_t)bench_job.size;
    transpose t = {.rows = msv_greatest(order / ranks, 1)};
    t.order = t.rows * ranks;
    t.bytes = t.rows * t.order * sizeof(number);
    if (!bench_row(t.bytes / ranks, 2 * t.bytes, "FFT %zux%zu", t.order, t.order))
        return;
    number **arrays[] = {&t.matrix, &t.transposed, &t.packed, &t.arrived};
    for (size_t i = 0; i < MSV_LENGTH(arrays); i++)
        *arrays[i] = bench_alloc(t.bytes);
    const ptrdiff_t tile_step = (ptrdiff_t)t.rows;
    const ptrdiff_t row_step = (ptrdiff_t)t.order;
    t.tiles = msv_layout_nd(number, {ranks, tile_step}, {t.rows, row_step}, {t.rows, 1});
    t.flipped_tiles = msv_layout_nd(number, {ranks, tile_step}, {t.rows, 1}, {t.rows, row_step});
    BENCH_IF_MPI(t.tile = tile_type(t.rows, t.order, 1); t.flipped_tile = tile_type(t.rows, 1, t.order);)
    bench_measure(&(bench_race){&t, by_missive, .reset = reset, .check = check,
                                BENCH_RIVALS({"datatype", by_type}, {"hand packing", by_hand})});
    BENCH_IF_MPI(MPI_Type_free(&t.tile); MPI_Type_free(&t.flipped_tile);)
    msv_layout_free(t.tiles);
    msv_layout_free(t.flipped_tiles);
}
