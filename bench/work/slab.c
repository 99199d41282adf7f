/* Rows are contiguous and a rank's two neighbours differ, so MPI's best is one plain message for each. */
#include "work/overlap.h"

#include <string.h>

enum { LOW, HIGH, SIDES };
enum { ROWS = 2 }; /* that a rank owns */

typedef struct face {
    int peer;
    double *sent, *ghosts;
} face;

typedef struct slab {
    msv_grid *grid;
    msv_darray *array;
    msv_plan *plan;
    double *tile;
    size_t bytes; /* of a row */
    face faces[SIDES];
    size_t face_count;
    bench_manner manner;
    const bench_load *load;
} slab;

#define EACH_FACE(f, self) for (const face *f = (self)->faces; f < (self)->faces + (self)->face_count; f++)

static void update_by_missive(const slab *self) {
    if (self->manner != BENCH_LOAD_DURING) {
        msv_plan_run(self->plan, msv_span(self->tile, self->array->elements));
        return;
    }
    msv_plan_begin(self->plan, msv_span(self->tile, self->array->elements));
    bench_load_run(self->load);
    msv_plan_end(self->plan);
}

#if MSV_HAVE_MPI
static void update_by_mpi(const slab *self) {
    const int count = (int)(self->bytes / sizeof(double));
    MPI_Request requests[2 * SIDES];
    int started = 0;
    EACH_FACE(f, self) {
        MPI_Irecv(f->ghosts, count, MPI_DOUBLE, f->peer, 0, MPI_COMM_WORLD, &requests[started++]);
    }
    EACH_FACE(f, self) {
        MPI_Isend(f->sent, count, MPI_DOUBLE, f->peer, 0, MPI_COMM_WORLD, &requests[started++]);
    }
    if (self->manner == BENCH_LOAD_DURING)
        bench_load_run(self->load);
    MPI_Waitall(started, requests, bench_no_statuses());
}
#endif

MSV_INLINE void step(const slab *self, bench_via via) {
    EACH_FACE(f, self) {
        bench_produce(f->sent, self->bytes);
    }
    if (via == BENCH_VIA_MISSIVE)
        update_by_missive(self);
    BENCH_IF_MPI(else update_by_mpi(self);)
    EACH_FACE(f, self) {
        bench_consume(f->ghosts, self->bytes);
    }
    if (self->manner == BENCH_LOAD_AFTER)
        bench_load_run(self->load);
}
BENCH_SIDES(step)

static void reset(void *state) {
    const slab *self = state;
    EACH_FACE(f, self) {
        bench_fill(f->sent, self->bytes, bench_seed(bench_job.rank, (size_t)f->peer));
        memset(f->ghosts, BENCH_POISON, self->bytes);
    }
}

static bool check(void *state) {
    const slab *self = state;
    bool right = true;
    EACH_FACE(f, self) {
        right &= bench_filled(f->ghosts, self->bytes, bench_seed(f->peer, (size_t)bench_job.rank));
    }
    return right;
}

static void release(void *state) {
    const slab *self = state;
    msv_plan_free(self->plan);
    msv_darray_free(self->array);
    msv_grid_free(self->grid);
}

size_t bench_slab_memory(size_t bytes) {
    return (ROWS + SIDES) * bytes;
}

bench_race bench_slab_race(size_t bytes, bench_manner manner, const bench_load *load) {
    const size_t length = bytes / sizeof(double);
    int parts[] = {bench_job.size, 1};
    size_t shape[] = {ROWS * (size_t)bench_job.size, length};
    slab *self = bench_alloc(sizeof *self);
    *self = (slab){msv_grid_new(bench_job.world, msv_span(parts, 2)), .bytes = bytes, .manner = manner,
                   .load = load};
    self->array = msv_darray_new(self->grid, double, msv_span(shape, 2), .low = {1}, .high = {1});
    self->plan = msv_plan_halo(self->array);
    double *tile = self->tile = bench_alloc(self->array->elements * sizeof(double));
    const face faces[SIDES] = {{self->grid->below[0], tile + length, tile},
                               {self->grid->above[0], tile + ROWS * length, tile + (ROWS + 1) * length}};
    for (int side = LOW; side < SIDES; side++)
        if (faces[side].peer != MSV_NOBODY)
            self->faces[self->face_count++] = faces[side];
    return (bench_race){self,           step_by_missive,    .reset = reset,
                        .check = check, .release = release, BENCH_RIVALS({"the same loop", step_by_mpi})};
}
