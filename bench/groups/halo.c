/* Each rank has a square or a cube inside ghosts. The ranks form a ring along one axis, and exchange the two
 * faces across it. */
#include "transfer/transfer.h"

enum { ARRAYS = 3 };

typedef enum usage { PLAIN, IN_TWO_STEPS, ADDING, SEVERAL_ARRAYS } usage;

typedef struct halo {
    bench_transfer transfer;
    msv_plan *plan;
    double *tiles[ARRAYS];
    size_t elements;
} halo;

#define TILE(index) msv_span(h->tiles[index], h->elements)
BENCH_LOOP(by_run, const halo *h, msv_plan_run(h->plan, TILE(0)))
BENCH_LOOP(in_two_steps, const halo *h, msv_plan_begin(h->plan, TILE(0)); msv_plan_test(h->plan);
           msv_plan_end(h->plan))
BENCH_LOOP(by_adding, const halo *h, msv_plan_reduce(h->plan, TILE(0), MSV_SUM))
BENCH_LOOP(with_several, const halo *h, msv_plan_run(h->plan, TILE(0), .also = msv_arrays(TILE(1), TILE(2))))

/* A low face goes into the high ghosts of the rank below. When adding, they go the other way. */
static void add_faces(bench_transfer *t, bench_box owned, int axis, size_t width, int below, int above) {
    const bench_end faces = t->adds ? BENCH_RECEIVED : BENCH_SENT;
    const bench_end ghosts = t->adds ? BENCH_SENT : BENCH_RECEIVED;
    const ptrdiff_t edge = (ptrdiff_t)owned.count[axis];
    bench_transfer_add(t, faces, below, bench_box_slice(owned, axis, 0, width));
    bench_transfer_add(t, faces, above, bench_box_slice(owned, axis, edge - (ptrdiff_t)width, width));
    bench_transfer_add(t, ghosts, above, bench_box_slice(owned, axis, edge, width));
    bench_transfer_add(t, ghosts, below, bench_box_slice(owned, axis, -(ptrdiff_t)width, width));
}

static void race(int dims, size_t edge, size_t width, int cut, usage use) {
    static const char *const names[] = {"", "begin and end ", "add into owners ", "3 arrays "};
    static bench_loop *const loops[] = {by_run, in_two_steps, by_adding, with_several};
    const size_t arrays = use == SEVERAL_ARRAYS ? ARRAYS : 1;
    const size_t layer = edge * (dims == 3 ? edge : 1) * sizeof(double);
    if (!bench_row(arrays * 2 * width * layer, arrays * 3 * edge * layer, "%s%zu^%d width %zu axis %d",
                   names[use], edge, dims, width, cut))
        return;
    int parts[3] = {1, 1, 1};
    size_t shape[3] = {edge, edge, edge};
    msv_grid_options ring = {0};
    parts[cut] = bench_job.size;
    shape[cut] *= (size_t)bench_job.size;
    ring.periodic[cut] = true;
    msv_grid *grid = msv_grid_new_at(bench_job.world, msv_span(parts, dims), &ring, MSV_HERE);
    msv_darray *array = msv_darray_new(grid, double, msv_span(shape, dims), .ghosts = width);
    halo h = {bench_transfer_make(2 * arrays), msv_plan_halo(array), .elements = array->elements};
    h.transfer.adds = use == ADDING;
    h.transfer.in_pairs = true;
    h.transfer.spare_gaps = cut == 0;
    h.transfer.collective = use == ADDING ? BENCH_NO_COLLECTIVE : BENCH_NEIGHBOUR_ALLTOALLW;
    for (size_t i = 0; i < arrays; i++) {
        h.tiles[i] = bench_alloc(h.elements * sizeof(double));
        add_faces(&h.transfer, bench_box_owned(array, h.tiles[i]), cut + 3 - dims, width, grid->below[cut],
                  grid->above[cut]);
    }
    bench_transfer_measure(&h.transfer, loops[use], (bench_side){0});
    msv_plan_free(h.plan);
    msv_darray_free(array);
    msv_grid_free(grid);
}

static void run(void) {
    static const size_t edges[][3] = {{64, 512, 4096}, {16, 64, 256}};
    for (int dims = 2; dims <= 3; dims++)
        for (size_t i = 0; i < MSV_LENGTH(edges[0]); i++)
            for (size_t width = 1; width <= 3; width += 2)
                for (int cut = 0; cut < dims; cut++)
                    race(dims, edges[dims - 2][i], width, cut, PLAIN);
}

static void run_rest(void) {
    for (usage use = IN_TWO_STEPS; use <= SEVERAL_ARRAYS; use++) {
        for (size_t edge = 16; edge <= 128; edge *= 8)
            for (int cut = 0; cut < 3; cut++)
                race(3, edge, 1, cut, use);
    }
}

BENCH_GROUP(halo_rest) = {
    {"halo-rest", "halos in two steps, added into owners, and of several arrays", .order = 89}, run_rest};
BENCH_GROUP(halos) = {{"halo", "the ghosts of a square or a cube on each rank", .order = 50}, run};
