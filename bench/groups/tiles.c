/* A matrix at rank 0, and its columns cut into a square tile with ghosts for each rank. */
#include "compare/compare.h"

#include <string.h>

typedef struct matrix {
    size_t edge, whole_elements;
    bool gathers;
    double *whole, *tile;
    double *packed_whole, *packed_tile;
    msv_darray *array;
    msv_plan *plan;
    BENCH_IF_MPI(MPI_Datatype in_whole, in_tile;)
} matrix;

static double *tile_row(const matrix *m, size_t row) {
    return m->tile + (row + 1) * (m->edge + 2) + 1;
}

static double *whole_row(const matrix *m, int rank, size_t row) {
    return m->whole + (row * (size_t)bench_job.size + (size_t)rank) * m->edge;
}

#define TILES_LOOP(function, scatter, gather)                          \
    static void function(void *state, size_t rounds) {                 \
        const matrix *m = state;                                       \
        const size_t whole_bytes = m->whole_elements * sizeof(double); \
        const size_t tile_bytes = m->array->elements * sizeof(double); \
        while (rounds--) {                                             \
            if (m->gathers) {                                          \
                bench_produce(m->tile, tile_bytes);                    \
                gather;                                                \
                bench_consume(m->whole, whole_bytes);                  \
            } else {                                                   \
                bench_produce(m->whole, whole_bytes);                  \
                scatter;                                               \
                bench_consume(m->tile, tile_bytes);                    \
            }                                                          \
        }                                                              \
    }

#define WHOLE msv_span(m->whole, m->whole_elements)
#define TILE msv_span(m->tile, m->array->elements)
TILES_LOOP(by_call, msv_scatter_tiles(m->array, WHOLE, TILE), msv_gather_tiles(m->array, TILE, WHOLE))
TILES_LOOP(by_plan, msv_plan_run(m->plan, WHOLE, .to = TILE), msv_plan_run(m->plan, TILE, .to = WHOLE))

#if MSV_HAVE_MPI
static void copy_row(double *placed, double *packed, const matrix *m, bool packs) {
    memcpy(packs ? packed : placed, packs ? placed : packed, m->edge * sizeof(double));
}

/* The root's own tile goes straight from one array to the other. */
static void move_by_hand(const matrix *m) {
    const size_t edge = m->edge;
    const int count = (int)(edge * edge);
    const bool is_root = bench_job.rank == 0;
    for (int step = 0; step < 2; step++) {
        if (step == m->gathers) {
            for (int rank = 0; is_root && rank < bench_job.size; rank++)
                for (size_t row = 0; row < edge; row++)
                    copy_row(whole_row(m, rank, row),
                             rank ? m->packed_whole + ((size_t)rank * edge + row) * edge : tile_row(m, row),
                             m, !m->gathers);
        } else {
            for (size_t row = 0; !is_root && row < edge; row++)
                copy_row(tile_row(m, row), m->packed_tile + row * edge, m, m->gathers);
        }
        void *mine = is_root ? MPI_IN_PLACE : m->packed_tile;
        if (step == 0 && m->gathers)
            MPI_Gather(mine, count, MPI_DOUBLE, m->packed_whole, count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
        else if (step == 0)
            MPI_Scatter(m->packed_whole, count, MPI_DOUBLE, mine, count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    }
}

TILES_LOOP(by_types, MPI_Scatter(m->whole, 1, m->in_whole, tile_row(m, 0), 1, m->in_tile, 0, MPI_COMM_WORLD),
           MPI_Gather(tile_row(m, 0), 1, m->in_tile, m->whole, 1, m->in_whole, 0, MPI_COMM_WORLD))
TILES_LOOP(by_hand, move_by_hand(m), move_by_hand(m))

static void make_types(matrix *m) {
    const int edge = (int)m->edge;
    MPI_Datatype columns = MPI_DATATYPE_NULL;
    MPI_Type_vector(edge, edge, edge * bench_job.size, MPI_DOUBLE, &columns);
    MPI_Type_create_resized(columns, 0, (MPI_Aint)(m->edge * sizeof(double)), &m->in_whole);
    MPI_Type_free(&columns);
    MPI_Type_vector(edge, edge, edge + 2, MPI_DOUBLE, &m->in_tile);
    MPI_Type_commit(&m->in_whole);
    MPI_Type_commit(&m->in_tile);
}
#endif

/* Fills, or else checks, the rows that this rank has in the whole or in its tile. */
static bool visit(const matrix *m, bool in_whole, bool fills) {
    bool right = true;
    for (int rank = 0; rank < bench_job.size; rank++) {
        for (size_t row = 0; bench_job.rank == (in_whole ? 0 : rank) && row < m->edge; row++) {
            double *values = in_whole ? whole_row(m, rank, row) : tile_row(m, row);
            const uint64_t seed = (uint64_t)rank * m->edge + row;
            if (fills)
                bench_fill(values, m->edge * sizeof(double), seed);
            else
                right &= bench_filled(values, m->edge * sizeof(double), seed);
        }
    }
    return right;
}

static void reset(void *state) {
    const matrix *m = state;
    memset(m->whole, BENCH_POISON, m->whole_elements * sizeof(double));
    memset(m->tile, BENCH_POISON, m->array->elements * sizeof(double));
    visit(m, !m->gathers, true);
}

static bool check(void *state) {
    const matrix *m = state;
    return visit(m, m->gathers, false);
}

static void race(size_t edge, bool gathers, bool planned) {
    const size_t ranks = (size_t)bench_job.size;
    const size_t bytes = edge * edge * sizeof(double);
    if (!bench_row(bytes, 2 * (ranks + 1) * bytes, "%s%s %zu^2", planned ? "planned " : "",
                   gathers ? "gather" : "scatter", edge))
        return;
    msv_grid *grid = msv_grid_new(bench_job.world, msv_ints(1, 0));
    matrix m = {edge, bench_job.rank == 0 ? ranks * edge * edge : 0, gathers,
                .array = msv_darray_new(grid, double, msv_ints(edge, ranks * edge), .ghosts = 1)};
    m.whole = bench_alloc(m.whole_elements * sizeof(double));
    m.packed_whole = bench_alloc(m.whole_elements * sizeof(double));
    m.tile = bench_alloc(m.array->elements * sizeof(double));
    m.packed_tile = bench_alloc(bytes);
    if (planned)
        m.plan = gathers ? msv_plan_gather(m.array) : msv_plan_scatter(m.array);
    BENCH_IF_MPI(make_types(&m);)
    bench_measure(&(bench_race){&m, planned ? by_plan : by_call, .reset = reset, .check = check,
                                BENCH_RIVALS({"vector types", by_types}, {"hand packing", by_hand})});
    BENCH_IF_MPI(MPI_Type_free(&m.in_whole); MPI_Type_free(&m.in_tile);)
    msv_plan_free(m.plan);
    msv_darray_free(m.array);
    msv_grid_free(grid);
}

static void run(void) {
    for (size_t edge = 16; edge <= 1024; edge *= 8)
        for (int kind = 0; kind < 4; kind++)
            race(edge, kind % 2, kind / 2);
}

BENCH_GROUP(tiles) = {{"tiles", "scattering and gathering the tiles of a matrix", .order = 85}, run};
