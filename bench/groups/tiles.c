/* A matrix at rank 0, and its columns cut into a square tile with ghosts for each rank. */
#include "transfer/transfer.h"

typedef struct matrix {
    bench_transfer transfer;
    size_t whole_elements;
    double *whole, *tile, *owned;
    msv_darray *array;
    msv_plan *plan;
    BENCH_IF_MPI(MPI_Datatype in_whole, in_tile;)
} matrix;

#define WHOLE msv_span(m->whole, m->whole_elements)
#define TILE msv_span(m->tile, m->array->elements)
BENCH_LOOP(scatter_by_call, const matrix *m, msv_scatter_tiles(m->array, WHOLE, TILE))
BENCH_LOOP(gather_by_call, const matrix *m, msv_gather_tiles(m->array, TILE, WHOLE))
BENCH_LOOP(scatter_by_plan, const matrix *m, msv_plan_run(m->plan, WHOLE, .to = TILE))
BENCH_LOOP(gather_by_plan, const matrix *m, msv_plan_run(m->plan, TILE, .to = WHOLE))

#if MSV_HAVE_MPI
BENCH_LOOP(scatter_by_mpi, const matrix *m,
           MPI_Scatter(m->whole, 1, m->in_whole, m->owned, 1, m->in_tile, 0, MPI_COMM_WORLD))
BENCH_LOOP(gather_by_mpi, const matrix *m,
           MPI_Gather(m->owned, 1, m->in_tile, m->whole, 1, m->in_whole, 0, MPI_COMM_WORLD))

static void make_types(matrix *m, int edge) {
    MPI_Datatype columns = MPI_DATATYPE_NULL;
    MPI_Type_vector(edge, edge, edge * bench_job.size, MPI_DOUBLE, &columns);
    MPI_Type_create_resized(columns, 0, edge * (MPI_Aint)sizeof(double), &m->in_whole);
    MPI_Type_free(&columns);
    MPI_Type_vector(edge, edge, edge + 2, MPI_DOUBLE, &m->in_tile);
    MPI_Type_commit(&m->in_whole);
    MPI_Type_commit(&m->in_tile);
}
#endif

static void race(size_t edge, bool gathers, bool planned) {
    static bench_loop *const loops[2][2] = {{scatter_by_call, gather_by_call},
                                            {scatter_by_plan, gather_by_plan}};
    static const bench_side collectives[] = {{"MPI_Scatter", BENCH_MPI_OR_NULL(scatter_by_mpi)},
                                             {"MPI_Gather", BENCH_MPI_OR_NULL(gather_by_mpi)}};
    const size_t ranks = (size_t)bench_job.size;
    const size_t bytes = edge * edge * sizeof(double);
    if (!bench_row(bytes, 2 * (ranks + 1) * bytes, "%s%s %zu^2", planned ? "planned " : "",
                   gathers ? "gather" : "scatter", edge))
        return;
    msv_grid *grid = msv_grid_new(bench_job.world, msv_ints(1, 0));
    matrix m = {bench_transfer_make(ranks), bench_job.rank == 0 ? ranks * edge * edge : 0,
                .array = msv_darray_new(grid, double, msv_ints(edge, ranks * edge), .ghosts = 1)};
    m.whole = bench_alloc(m.whole_elements * sizeof(double));
    m.tile = bench_alloc(m.array->elements * sizeof(double));
    const bench_box whole = bench_box_matrix(m.whole, edge, ranks * edge, 1);
    const bench_box owned = bench_box_owned(m.array, m.tile);
    m.owned = owned.first;
    bench_transfer_add(&m.transfer, gathers ? BENCH_SENT : BENCH_RECEIVED, 0, owned);
    for (int peer = 0; bench_job.rank == 0 && peer < bench_job.size; peer++)
        bench_transfer_add(&m.transfer, gathers ? BENCH_RECEIVED : BENCH_SENT, peer,
                           bench_box_slice(whole, 2, peer * (ptrdiff_t)edge, edge));
    if (planned)
        m.plan = gathers ? msv_plan_gather(m.array) : msv_plan_scatter(m.array);
    BENCH_IF_MPI(make_types(&m, (int)edge);)
    bench_transfer_measure(&m.transfer, loops[planned][gathers], collectives[gathers]);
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
