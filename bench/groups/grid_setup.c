/* What a stencil code pays once: a periodic 3-D grid, and the exchange of its six faces. */
#include "compare/compare.h"

enum { EDGE = 64 };

static void set_up(void) {
    msv_grid *grid = msv_grid_new(bench_job.world, msv_ints(0, 0, 0), .periodic = {true, true, true});
    msv_darray *array = msv_darray_new(grid, double, msv_ints(EDGE, EDGE, EDGE), .ghosts = 1);
    msv_plan_free(msv_plan_halo(array));
    msv_darray_free(array);
    msv_grid_free(grid);
}

/* A grid of one row, which is cut into its rows. */
typedef struct cutting {
    msv_grid *grid;
    BENCH_IF_MPI(MPI_Comm cart;)
    int size; /* of the latest part */
} cutting;

BENCH_LOOP(by_missive, void *state, set_up())
BENCH_LOOP(block_by_missive, cutting *c, msv_grid *row = msv_grid_block(c->grid, msv_ints(1, 0));
           c->size = row->size; msv_grid_free(row))
BENCH_LOOP(along_by_missive, cutting *c, msv_comm *row = msv_grid_along(c->grid, msv_ints(1));
           c->size = msv_size(row); msv_comm_free(row))

#if MSV_HAVE_MPI
static void set_up_with_mpi(void) {
    int dims[3] = {0};
    MPI_Comm grid = MPI_COMM_NULL;
    MPI_Dims_create(bench_job.size, 3, dims);
    MPI_Cart_create(MPI_COMM_WORLD, 3, dims, (int[]){1, 1, 1}, 0, &grid);
    for (int axis = 0; axis < 3; axis++) {
        int counts[3] = {EDGE, EDGE, EDGE};
        counts[axis] = 1;
        MPI_Datatype face = MPI_DATATYPE_NULL;
        MPI_Type_create_subarray(3, (int[]){EDGE + 2, EDGE + 2, EDGE + 2}, counts, (int[3]){0}, MPI_ORDER_C,
                                 MPI_DOUBLE, &face);
        MPI_Type_commit(&face);
        MPI_Type_free(&face);
    }
    MPI_Comm_free(&grid);
}

BENCH_LOOP(by_mpi, void *state, set_up_with_mpi())
BENCH_LOOP(cut_by_mpi, cutting *c, MPI_Comm row; MPI_Cart_sub(c->cart, (int[]){0, 1}, &row);
           MPI_Comm_size(row, &c->size); MPI_Comm_free(&row))
#endif

static void reset(void *state) {
    ((cutting *)state)->size = 0;
}

static bool check(void *state) {
    return ((cutting *)state)->size == bench_job.size;
}

static void cut_row(const char *name, bench_loop *missive) {
    if (!bench_row(0, 0, "%s", name))
        return;
    cutting c = {.grid = msv_grid_new(bench_job.world, msv_ints(1, 0))};
    BENCH_IF_MPI(MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){1, bench_job.size}, (int[2]){0}, 0, &c.cart);)
    bench_measure(&(bench_race){&c, missive, .reset = reset, .check = check,
                                BENCH_RIVALS({"MPI_Cart_sub", cut_by_mpi})});
    BENCH_IF_MPI(MPI_Comm_free(&c.cart);)
    msv_grid_free(c.grid);
}

static void run(void) {
    if (bench_row(0, 0, "grid and halo plan"))
        bench_measure(
            &(bench_race){.missive = by_missive, BENCH_RIVALS({"MPI_Cart_create + types", by_mpi})});
    cut_row("block of a grid", block_by_missive);
    cut_row("ranks along an axis", along_by_missive);
}

BENCH_GROUP(grid_setup) = {{"grid-setup", "making and freeing a grid, an array and a halo plan", .order = 52},
                           run};
