/* Pencil transposes: a cube that is cut along one axis gets cut along the next. In the reordered form, the
 * axis that becomes whole also becomes the fastest in memory, as an FFT along it would like. */
#include "compare/compare.h"

#include <string.h>

enum { FROM, TO, ENDS };

/* What passes between this rank and another, at one end. */
typedef struct part {
    double *first;
    size_t count[3];
    const size_t *stride;
    size_t elements;
    double *packed; /* `first` itself if the part is contiguous */
    size_t packed_stride[3];
} part;

typedef struct transpose {
    msv_darray *array[ENDS];
    double *data[ENDS];
    part *parts[ENDS];
    msv_plan *plan;
    BENCH_IF_MPI(MPI_Datatype *types[ENDS]; int *ones, *offsets[ENDS]; MPI_Request * requests;)
} transpose;

static size_t bytes_at(const transpose *t, int end) {
    return t->array[end]->elements * sizeof(double);
}

static void by_missive(void *state, size_t rounds) {
    for (const transpose *t = state; rounds--;) {
        bench_produce(t->data[FROM], bytes_at(t, FROM));
        msv_plan_run(t->plan, msv_span(t->data[FROM], t->array[FROM]->elements),
                     .to = msv_span(t->data[TO], t->array[TO]->elements));
        bench_consume(t->data[TO], bytes_at(t, TO));
    }
}

#if MSV_HAVE_MPI
static void by_types(void *state, size_t rounds) {
    for (const transpose *t = state; rounds--;) {
        bench_produce(t->data[FROM], bytes_at(t, FROM));
        MPI_Alltoallw(t->data[FROM], t->ones, t->offsets[FROM], t->types[FROM], t->data[TO], t->ones,
                      t->offsets[TO], t->types[TO], MPI_COMM_WORLD);
        bench_consume(t->data[TO], bytes_at(t, TO));
    }
}

/* The source's last axis is contiguous. A transpose goes in strips, so that cache lines are used whole. */
static void copy_plane(double *restrict to, const size_t *to_stride, const double *restrict from,
                       size_t from_stride, size_t rows, size_t columns) {
    enum { STRIP = 8 };
    if (to_stride[2] != 1) {
        for (size_t first = 0; first < rows; first += STRIP)
            for (size_t column = 0; column < columns; column++)
                for (size_t row = first; row < msv_least(first + STRIP, rows); row++)
                    to[column * to_stride[2] + row] = from[row * from_stride + column];
    } else if (to_stride[1] == columns && from_stride == columns) {
        memcpy(to, from, rows * columns * sizeof *to);
    } else {
        for (size_t row = 0; row < rows; row++)
            memcpy(to + row * to_stride[1], from + row * from_stride, columns * sizeof *to);
    }
}

static void copy_box(double *to, const size_t *to_stride, const double *from, const size_t *from_stride,
                     const size_t *count) {
    for (size_t i = 0; to != from && i < count[0]; i++)
        copy_plane(to + i * to_stride[0], to_stride, from + i * from_stride[0], from_stride[1], count[1],
                   count[2]);
}

/* It packs only what is not contiguous, and copies this rank's own part once, while the others travel. */
static void by_hand(void *state, size_t rounds) {
    const transpose *t = state;
    const int me = bench_job.rank;
    const int ranks = bench_job.size;
    while (rounds--) {
        bench_produce(t->data[FROM], bytes_at(t, FROM));
        MPI_Request *request = t->requests;
        for (int peer = (me + 1) % ranks; peer != me; peer = (peer + 1) % ranks) {
            const part *in = &t->parts[TO][peer];
            const part *out = &t->parts[FROM][peer];
            MPI_Irecv(in->packed, (int)in->elements, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, request++);
            copy_box(out->packed, out->packed_stride, out->first, out->stride, out->count);
            MPI_Isend(out->packed, (int)out->elements, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, request++);
        }
        const part *own = &t->parts[FROM][me];
        copy_box(t->parts[TO][me].first, t->parts[TO][me].stride, own->first, own->stride, own->count);
        MPI_Waitall(2 * (ranks - 1), t->requests, bench_no_statuses());
        for (int peer = (me + 1) % ranks; peer != me; peer = (peer + 1) % ranks) {
            const part *in = &t->parts[TO][peer];
            copy_box(in->first, in->stride, in->packed, in->packed_stride, in->count);
        }
        bench_consume(t->data[TO], bytes_at(t, TO));
    }
}

static MPI_Datatype type_of(const part *p) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    if (p->stride[2] == 1)
        MPI_Type_contiguous((int)p->count[2], MPI_DOUBLE, &type);
    else
        MPI_Type_vector((int)p->count[2], 1, (int)p->stride[2], MPI_DOUBLE, &type);
    for (int axis = 1; axis >= 0; axis--) {
        MPI_Datatype inner = type;
        MPI_Type_create_hvector((int)p->count[axis], 1, (MPI_Aint)(p->stride[axis] * sizeof(double)), inner,
                                &type);
        MPI_Type_free(&inner);
    }
    MPI_Type_commit(&type);
    return type;
}

/* At each end, the tile is divided along the axis that the other end cuts. */
static void prepare_rivals(transpose *t, int end, int divided) {
    const size_t ranks = (size_t)bench_job.size;
    msv_darray *array = t->array[end];
    t->parts[end] = bench_alloc(ranks * sizeof(part));
    t->types[end] = bench_alloc(ranks * sizeof(MPI_Datatype));
    t->offsets[end] = bench_alloc(ranks * sizeof(int));
    t->ones = bench_alloc(ranks * sizeof(int));
    t->requests = bench_alloc(2 * ranks * sizeof(MPI_Request));
    for (size_t peer = 0, offset = 0; peer < ranks; peer++) {
        part *p = &t->parts[end][peer];
        *p = (part){.first = t->data[end] + offset, .stride = array->stride, .elements = 1};
        bool is_contiguous = true;
        for (int axis = 2; axis >= 0; axis--) {
            p->count[axis] =
                axis == divided ? msv_even_share(array->shape[axis], ranks, peer) : array->count[axis];
            p->packed_stride[axis] = p->elements;
            is_contiguous &= p->stride[axis] == p->elements;
            p->elements *= p->count[axis];
        }
        const bool is_own = peer == (size_t)bench_job.rank;
        p->packed = is_contiguous || is_own ? p->first : bench_alloc(p->elements * sizeof(double));
        t->types[end][peer] = type_of(p);
        t->offsets[end][peer] = (int)(offset * sizeof(double));
        t->ones[peer] = 1;
        offset += p->count[divided] * array->stride[divided];
    }
}

static void free_rivals(transpose *t, int end) {
    for (int peer = 0; peer < bench_job.size; peer++)
        MPI_Type_free(&t->types[end][peer]);
}
#endif

/* Each element is its own global index. Writes them, or says whether they are there. */
static bool number(msv_darray *array, double *data, bool writes) {
    const size_t edge = array->shape[0];
    bool right = true;
    for (size_t i = 0; i < array->count[0]; i++) {
        for (size_t j = 0; j < array->count[1]; j++) {
            const size_t first =
                ((array->start[0] + i) * edge + array->start[1] + j) * edge + array->start[2];
            double *row = data + i * array->stride[0] + j * array->stride[1];
            for (size_t k = 0; k < array->count[2]; k++) {
                if (writes)
                    row[k * array->stride[2]] = (double)(first + k);
                right &= row[k * array->stride[2]] == (double)(first + k);
            }
        }
    }
    return right;
}

static void reset(void *state) {
    const transpose *t = state;
    memset(t->data[TO], BENCH_POISON, bytes_at(t, TO));
}

static bool check(void *state) {
    const transpose *t = state;
    return number(t->array[TO], t->data[TO], false);
}

static void race(size_t edge, int cut, bool reorders) {
    const size_t bytes = edge * edge * edge * sizeof(double) / (size_t)bench_job.size;
    if (!bench_row(bytes, 4 * bytes, "%zu^3 axis %d to %d%s", edge, cut, cut + 1,
                   reorders ? " reordered" : ""))
        return;
    transpose t = {0};
    msv_grid *grids[ENDS];
    for (int end = FROM; end < ENDS; end++) {
        int parts[3] = {1, 1, 1};
        parts[cut + end] = bench_job.size;
        const int middle = reorders && end == TO ? 2 : 1;
        grids[end] = msv_grid_new(bench_job.world, msv_span(parts, 3));
        t.array[end] =
            msv_darray_new(grids[end], double, msv_ints(edge, edge, edge), .order = {0, middle, 3 - middle});
        t.data[end] = bench_alloc(bytes_at(&t, end));
        BENCH_IF_MPI(prepare_rivals(&t, end, cut + !end);)
    }
    (void)number(t.array[FROM], t.data[FROM], true);
    t.plan = msv_plan_redistribute(t.array[FROM], t.array[TO]);
    bench_measure(&(bench_race){&t, by_missive, .reset = reset, .check = check,
                                BENCH_RIVALS({"MPI_Alltoallw", by_types}, {"hand packing", by_hand})});
    msv_plan_free(t.plan);
    for (int end = FROM; end < ENDS; end++) {
        BENCH_IF_MPI(free_rivals(&t, end);)
        msv_darray_free(t.array[end]);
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
