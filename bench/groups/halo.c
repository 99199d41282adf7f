/* Each rank has a square or a cube inside ghosts. The ranks form a ring along one axis, and exchange the two
 * faces across it. */
#include "compare/compare.h"

#include <string.h>

enum { LOW, HIGH, SIDES };
enum { ARRAYS = 3 };

typedef enum usage { PLAIN, IN_TWO_STEPS, ADDING, SEVERAL_ARRAYS } usage;

/* A square is a cube that is 1 thick and has no ghosts along its first axis. */
typedef struct halo {
    size_t count[3], stride[3]; /* of a face, in the tile */
    size_t face, elements;
    size_t index; /* among several arrays */
    double *tile;
    double *sent[SIDES], *ghosts[SIDES]; /* the first element of each face */
    double *packed[SIDES], *arrived[SIDES];
    int peer[SIDES];
    msv_plan *plan;
    BENCH_IF_MPI(MPI_Datatype type; MPI_Comm ring; MPI_Datatype edge_types[2][SIDES];
                 MPI_Aint edge_offsets[SIDES];)
} halo;

#define EACH_ROW(h, offset)                                                        \
    for (size_t plane = 0; plane < (h)->count[0]; plane++)                         \
        for (size_t row = 0, offset = plane * (h)->stride[0]; row < (h)->count[1]; \
             row++, offset += (h)->stride[1])

static void touch(const halo *h, bool before) {
    if (!bench_touching)
        return;
    EACH_ROW(h, offset) {
        for (int side = LOW; side < SIDES; side++) {
            if (before)
                bench_rewrite(h->sent[side] + offset, h->count[2] * sizeof(double));
            else
                bench_read(h->ghosts[side] + offset, h->count[2] * sizeof(double));
        }
    }
}

static void by_missive(void *state, size_t rounds) {
    for (const halo *h = state; rounds--;) {
        touch(h, true);
        msv_plan_run(h->plan, msv_span(h->tile, h->elements));
        touch(h, false);
    }
}

static void in_two_steps(void *state, size_t rounds) {
    for (const halo *h = state; rounds--;) {
        touch(h, true);
        msv_plan_begin(h->plan, msv_span(h->tile, h->elements));
        msv_plan_test(h->plan);
        msv_plan_end(h->plan);
        touch(h, false);
    }
}

static void add_by_missive(void *state, size_t rounds) {
    for (const halo *h = state; rounds--;) {
        touch(h, true);
        msv_plan_reduce(h->plan, msv_span(h->tile, h->elements), MSV_SUM);
        touch(h, false);
    }
}

/* For several arrays, the state is a list of halos. */
#define EACH_ARRAY(h, state) for (halo *h = (state); h != (halo *)(state) + ARRAYS; h++)

static void touch_several(void *state, bool before) {
    EACH_ARRAY(h, state) {
        touch(h, before);
    }
}

static void several_by_missive(void *state, size_t rounds) {
    for (const halo *h = state; rounds--;) {
        touch_several(state, true);
        msv_plan_run(h->plan, msv_span(h->tile, h->elements),
                     .also = msv_arrays(msv_span(h[1].tile, h->elements), msv_span(h[2].tile, h->elements)));
        touch_several(state, false);
    }
}

#if MSV_HAVE_MPI
static void start_with_types(const halo *h, MPI_Request requests[2 * SIDES]) {
    for (int side = LOW; side < SIDES; side++)
        MPI_Irecv(h->ghosts[side], 1, h->type, h->peer[side], !side, MPI_COMM_WORLD, &requests[side]);
    for (int side = LOW; side < SIDES; side++)
        MPI_Isend(h->sent[side], 1, h->type, h->peer[side], side, MPI_COMM_WORLD, &requests[SIDES + side]);
}

static void several_by_types(void *state, size_t rounds) {
    MPI_Request requests[ARRAYS * 2 * SIDES];
    for (const halo *h = state; rounds--;) {
        touch_several(state, true);
        for (size_t i = 0; i < ARRAYS; i++)
            start_with_types(&h[i], requests + i * 2 * SIDES);
        MPI_Waitall(ARRAYS * 2 * SIDES, requests, bench_no_statuses());
        touch_several(state, false);
    }
}

static void by_types(void *state, size_t rounds) {
    MPI_Request requests[2 * SIDES];
    for (const halo *h = state; rounds--;) {
        touch(h, true);
        start_with_types(h, requests);
        MPI_Waitall(2 * SIDES, requests, bench_no_statuses());
        touch(h, false);
    }
}

/* Both faces in one pass, since the ends of neighbouring rows share cache lines. */
MSV_INLINE void copy_rows(const halo *h, bool packs, size_t length) {
    double *restrict low = packs ? h->packed[LOW] : h->arrived[LOW];
    double *restrict high = packs ? h->packed[HIGH] : h->arrived[HIGH];
    const halo kept = *h;
    EACH_ROW(&kept, offset) {
        memcpy(packs ? low : kept.ghosts[LOW] + offset, packs ? kept.sent[LOW] + offset : low,
               length * sizeof(double));
        memcpy(packs ? high : kept.ghosts[HIGH] + offset, packs ? kept.sent[HIGH] + offset : high,
               length * sizeof(double));
        low += length;
        high += length;
    }
}

MSV_INLINE void copy_faces(const halo *h, bool packs) {
    if (h->count[2] == 1)
        copy_rows(h, packs, 1);
    else if (h->count[2] == 3)
        copy_rows(h, packs, 3);
    else
        copy_rows(h, packs, h->count[2]);
}

MSV_INLINE void add_rows(const halo *h, size_t length) {
    const halo kept = *h;
    const double *restrict low = h->arrived[LOW];
    const double *restrict high = h->arrived[HIGH];
    EACH_ROW(&kept, offset) {
        double *restrict low_face = kept.ghosts[LOW] + offset;
        double *restrict high_face = kept.ghosts[HIGH] + offset;
#pragma GCC unroll 4
        for (size_t i = 0; i < length; i++) {
            low_face[i] += low[i];
            high_face[i] += high[i];
        }
        low += length;
        high += length;
    }
}

/* One message each way holds the faces of all arrays. */
MSV_INLINE void exchange_by_hand(const halo *h, size_t rounds, size_t arrays, bool adds) {
    MPI_Request requests[2 * SIDES];
    const int count = (int)(arrays * h->face);
    while (rounds--) {
        for (size_t i = 0; i < arrays; i++)
            touch(&h[i], true);
        for (int side = LOW; side < SIDES; side++)
            MPI_Irecv(h->arrived[side], count, MPI_DOUBLE, h->peer[side], !side, MPI_COMM_WORLD,
                      &requests[side]);
        for (size_t i = 0; i < arrays; i++)
            copy_faces(&h[i], true);
        for (int side = LOW; side < SIDES; side++)
            MPI_Isend(h->packed[side], count, MPI_DOUBLE, h->peer[side], side, MPI_COMM_WORLD,
                      &requests[SIDES + side]);
        MPI_Waitall(2 * SIDES, requests, bench_no_statuses());
        for (size_t i = 0; i < arrays; i++) {
            if (!adds)
                copy_faces(&h[i], false);
            else if (h->count[2] == 1)
                add_rows(&h[i], 1);
            else
                add_rows(&h[i], h->count[2]);
            touch(&h[i], false);
        }
    }
}

static void by_hand(void *state, size_t rounds) {
    exchange_by_hand(state, rounds, 1, false);
}

static void add_by_hand(void *state, size_t rounds) {
    exchange_by_hand(state, rounds, 1, true);
}

static void several_by_hand(void *state, size_t rounds) {
    exchange_by_hand(state, rounds, ARRAYS, false);
}

static void by_neighbours(void *state, size_t rounds) {
    static const int ones[SIDES] = {1, 1};
    for (const halo *h = state; rounds--;) {
        touch(h, true);
        MPI_Neighbor_alltoallw(h->sent[LOW], ones, h->edge_offsets, h->edge_types[0], h->ghosts[LOW], ones,
                               h->edge_offsets, h->edge_types[1], h->ring);
        touch(h, false);
    }
}

/* The MPIs disagree on a neighbour that stands twice, so that one gets a single edge with both faces. */
static void prepare_rivals(halo *h) {
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): an array has axes, and so strides
    const int sizes[3] = {(int)h->count[0], (int)(h->stride[0] / h->stride[1]), (int)h->stride[1]};
    const int counts[3] = {(int)h->count[0], (int)h->count[1], (int)h->count[2]};
    MPI_Type_create_subarray(3, sizes, counts, (int[3]){0}, MPI_ORDER_C, MPI_DOUBLE, &h->type);
    MPI_Type_commit(&h->type);
    const int edges = h->peer[LOW] == h->peer[HIGH] ? 1 : SIDES;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, edges, h->peer, (int[]){1, 1}, edges, h->peer,
                                   (int[]){1, 1}, MPI_INFO_NULL, 0, &h->ring);
    const MPI_Aint sent[SIDES] = {0, (char *)h->sent[HIGH] - (char *)h->sent[LOW]};
    const MPI_Aint ghosts[SIDES + 1] = {0, (char *)h->ghosts[HIGH] - (char *)h->ghosts[LOW], 0};
    for (int side = LOW; side < SIDES; side++) {
        const int faces = SIDES / edges;
        const int first = edges == 1 ? 0 : side;
        MPI_Type_create_hindexed_block(faces, 1, sent + first, h->type, &h->edge_types[0][side]);
        MPI_Type_create_hindexed_block(faces, 1, ghosts + (edges == 1 ? 1 : side), h->type,
                                       &h->edge_types[1][side]);
        MPI_Type_commit(&h->edge_types[0][side]);
        MPI_Type_commit(&h->edge_types[1][side]);
    }
}

static void free_rivals(halo *h) {
    for (int i = 0; i < 2 * SIDES; i++)
        MPI_Type_free(&h->edge_types[i / SIDES][i % SIDES]);
    MPI_Type_free(&h->type);
    MPI_Comm_free(&h->ring);
}
#endif

static uint64_t seed_of(const halo *h, int rank, int side, size_t offset) {
    return ((offset * ARRAYS + h->index) * SIDES + (size_t)side) * (size_t)bench_job.size + (size_t)rank;
}

static void reset(void *state) {
    const halo *h = state;
    EACH_ROW(h, offset) {
        for (int side = LOW; side < SIDES; side++) {
            bench_fill(h->sent[side] + offset, h->count[2] * sizeof(double),
                       seed_of(h, bench_job.rank, side, offset));
            memset(h->ghosts[side] + offset, BENCH_POISON, h->count[2] * sizeof(double));
        }
    }
}

static bool check(void *state) {
    const halo *h = state;
    bool right = true;
    EACH_ROW(h, offset) {
        for (int side = LOW; side < SIDES; side++)
            right &= bench_filled(h->ghosts[side] + offset, h->count[2] * sizeof(double),
                                  seed_of(h, h->peer[side], !side, offset));
    }
    return right;
}

static void reset_several(void *state) {
    EACH_ARRAY(h, state) {
        reset(h);
    }
}

static bool check_several(void *state) {
    bool right = true;
    EACH_ARRAY(h, state) {
        right &= check(h);
    }
    return right;
}

/* When adding, `sent` are the ghosts, and `ghosts` are the owned faces, which start at a half. */
static void reset_sums(void *state) {
    const halo *h = state;
    EACH_ROW(h, offset) {
        for (size_t i = offset; i < offset + h->count[2]; i++) {
            for (int side = LOW; side < SIDES; side++) {
                h->sent[side][i] = (double)seed_of(h, bench_job.rank, side, i);
                h->ghosts[side][i] = 0.5;
            }
        }
    }
}

static bool check_sums(void *state) {
    const halo *h = state;
    bool right = true;
    EACH_ROW(h, offset) {
        for (size_t i = offset; i < offset + h->count[2]; i++)
            for (int side = LOW; side < SIDES; side++)
                right &= h->ghosts[side][i] == 0.5 + (double)seed_of(h, h->peer[side], !side, i);
    }
    return right;
}

static void locate_faces(halo *h, msv_darray *array, int cut) {
    const size_t width = array->low[cut];
    double *first = h->tile;
    h->count[0] = 1;
    h->stride[0] = h->stride[1] = array->elements;
    for (int axis = 0; axis < array->dims; axis++) {
        h->count[axis + 3 - array->dims] = axis == cut ? width : array->count[axis];
        h->stride[axis + 3 - array->dims] = array->stride[axis];
        first += width * array->stride[axis];
    }
    h->sent[LOW] = first;
    h->ghosts[LOW] = first - width * array->stride[cut];
    h->ghosts[HIGH] = first + array->count[cut] * array->stride[cut];
    h->sent[HIGH] = h->ghosts[HIGH] - width * array->stride[cut];
}

static bench_race sides_of(usage use) {
    if (use == ADDING)
        return (bench_race){.missive = add_by_missive,
                            .reset = reset_sums,
                            .check = check_sums,
                            BENCH_RIVALS({"hand packing", add_by_hand})};
    if (use == SEVERAL_ARRAYS)
        return (bench_race){
            .missive = several_by_missive,
            .reset = reset_several,
            .check = check_several,
            BENCH_RIVALS({"subarray types", several_by_types}, {"hand packing", several_by_hand})};
    return (bench_race){.missive = use == PLAIN ? by_missive : in_two_steps,
                        .reset = reset,
                        .check = check,
                        BENCH_RIVALS({"subarray types", by_types}, {"hand packing", by_hand},
                                     {"MPI_Neighbor_alltoallw", by_neighbours})};
}

static void race(int dims, size_t edge, size_t width, int cut, usage use) {
    static const char *const names[] = {"", "begin and end ", "add into owners ", "3 arrays "};
    const size_t arrays = use == SEVERAL_ARRAYS ? ARRAYS : 1;
    halo h = {.face = width * edge * (dims == 3 ? edge : 1)};
    if (!bench_row(arrays * SIDES * h.face * sizeof(double),
                   arrays * h.face / width * edge * 3 * sizeof(double), "%s%zu^%d width %zu axis %d",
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
    h.plan = msv_plan_halo(array);
    h.elements = array->elements;
    for (int side = LOW; side < SIDES; side++) {
        h.peer[side] = side == LOW ? grid->below[cut] : grid->above[cut];
        h.packed[side] = bench_alloc(arrays * h.face * sizeof(double));
        h.arrived[side] = bench_alloc(arrays * h.face * sizeof(double));
    }
    h.tile = bench_alloc(h.elements * sizeof(double));
    locate_faces(&h, array, cut);
    BENCH_IF_MPI(prepare_rivals(&h);)
    halo all[ARRAYS] = {h, h, h};
    for (size_t i = 1; i < arrays; i++) {
        all[i].index = i;
        all[i].tile = bench_alloc(h.elements * sizeof(double));
        locate_faces(&all[i], array, cut);
    }
    for (int side = LOW; side < SIDES; side++) {
        for (size_t i = 1; i < arrays; i++) {
            all[i].packed[side] += i * h.face;
            all[i].arrived[side] += i * h.face;
        }
        if (use == ADDING) {
            all->sent[side] = h.ghosts[side];
            all->ghosts[side] = h.sent[side];
        }
    }
    bench_race sides = sides_of(use);
    sides.state = all;
    bench_measure(&sides);
    BENCH_IF_MPI(free_rivals(&h);)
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
