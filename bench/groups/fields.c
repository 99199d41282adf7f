/* The six fields of a staggered solver, in one exchange. The ranks form a ring along one axis, and each has a
 * cube of cells. */
#include "compare/compare.h"

#include <string.h>

/* X(type, ghosts, the axis along which it is staggered or -1): pressure, three velocities, density and
 * material. */
#define FIELDS(X)    \
    X(double, 2, -1) \
    X(double, 1, 0)  \
    X(double, 1, 1)  \
    X(double, 1, 2)  \
    X(float, 2, -1)  \
    X(uint8_t, 1, -1)

#define ONE(...) +1
enum { COUNT = 0 FIELDS(ONE) };

/* What is sent to the rank below is received from the rank above, and so on. */
typedef enum layer { LOW_FACE, HIGH_FACE, HIGH_GHOSTS, LOW_GHOSTS, LAYERS } layer;

/* All layers of a field have one shape. */
typedef struct field {
    msv_darray *array;
    char *layers[LAYERS];
    size_t count[3];
    size_t stride[2]; /* in bytes */
    size_t bytes;     /* of a layer */
} field;

typedef enum way { PACKED, TYPED, WAYS } way;

typedef struct solver {
    int cut;
    int peers[2]; /* below and above */
    field fields[COUNT];
    msv_buffer tiles[COUNT];
    msv_plan *halo;
    size_t bytes; /* for one side */
    char *packed[LAYERS];
    BENCH_IF_MPI(int messages; MPI_Datatype types[LAYERS]; MPI_Request persistent[WAYS][LAYERS];)
} solver;

BENCH_LOOP(by_missive, const solver *s,
           msv_plan_run(s->halo, s->tiles[0], .also = msv_array_list_make(s->tiles + 1, COUNT - 1)))

#if MSV_HAVE_MPI
MSV_INLINE void copy(char *restrict array, char *restrict packed, size_t bytes, bool packs) {
    memcpy(packs ? packed : array, packs ? array : packed, bytes);
}

/* Both layers in one pass, since those across the last axis share cache lines. */
MSV_INLINE void move_rows(const field f, layer first, char *one, char *other, size_t bytes, bool packs) {
    for (size_t i = 0; i < f.count[0]; i++) {
        size_t at = i * f.stride[0];
        for (size_t j = 0; j < f.count[1]; j++, at += f.stride[1], one += bytes, other += bytes) {
            copy(f.layers[first] + at, one, bytes, packs);
            copy(f.layers[first + 1] + at, other, bytes, packs);
        }
    }
}

/* The compiler is told the length of short rows, as in an application. libc copies longer ones faster. */
MSV_INLINE void move_field(const solver *s, const field *f, size_t at, size_t size, size_t width,
                           bool packs) {
    const layer first = packs ? LOW_FACE : HIGH_GHOSTS;
    char *one = s->packed[first] + at;
    char *other = s->packed[first + 1] + at;
    if (s->cut == 2)
        move_rows(*f, first, one, other, width * size, packs);
    else if (f->count[2] == 16)
        move_rows(*f, first, one, other, 16 * size, packs);
    else if (f->count[2] == 17)
        move_rows(*f, first, one, other, 17 * size, packs);
    else
        move_rows(*f, first, one, other, f->count[2] * size, packs);
}

MSV_INLINE void move_fields(const solver *s, bool packs) {
    const field *f = s->fields;
    size_t at = 0;
#define MOVE(type, width, staggered)                  \
    move_field(s, f, at, sizeof(type), width, packs); \
    at += f++->bytes;
    FIELDS(MOVE)
}

/* With one peer on both sides, the message of the first layer holds the second too. */
static void post(solver *s, way how, layer which, bool persistent, MPI_Request *request) {
    void *data = how == PACKED ? s->packed[which] : MPI_BOTTOM;
    const int count = how == PACKED ? (int)s->bytes * 2 / s->messages : 1;
    MPI_Datatype type = how == PACKED ? MPI_BYTE : s->types[which];
    const int side = (int)which % 2;
    if (which < HIGH_GHOSTS)
        (persistent ? MPI_Send_init : MPI_Isend)(data, count, type, s->peers[side], 0, MPI_COMM_WORLD,
                                                 request);
    else
        (persistent ? MPI_Recv_init : MPI_Irecv)(data, count, type, s->peers[!side], 0, MPI_COMM_WORLD,
                                                 request);
}

MSV_INLINE void exchange(solver *s, way how, bool persistent) {
    MPI_Request plain[LAYERS];
    MPI_Request *requests = persistent ? s->persistent[how] : plain;
    for (int i = 0; i < s->messages; i++)
        persistent ? (void)MPI_Start(&requests[i]) : post(s, how, HIGH_GHOSTS + i, false, &requests[i]);
    if (how == PACKED)
        move_fields(s, true);
    for (int i = 0; i < s->messages; i++)
        persistent ? (void)MPI_Start(&requests[s->messages + i])
                   : post(s, how, LOW_FACE + i, false, &requests[s->messages + i]);
    MPI_Waitall(2 * s->messages, requests, bench_no_statuses());
    if (how == PACKED)
        move_fields(s, false);
}

BENCH_LOOP(by_hand, solver *s, exchange(s, PACKED, false))
BENCH_LOOP(by_persistent_hand, solver *s, exchange(s, PACKED, true))
BENCH_LOOP(by_types, solver *s, exchange(s, TYPED, false))
BENCH_LOOP(by_persistent_types, solver *s, exchange(s, TYPED, true))

static MPI_Datatype type_of(const solver *s, layer first) {
    const int parts = COUNT * 2 / s->messages;
    int ones[2 * COUNT];
    MPI_Aint places[2 * COUNT];
    MPI_Datatype boxes[2 * COUNT];
    for (int i = 0; i < parts; i++) {
        const field *f = &s->fields[i % COUNT];
        const int counts[3] = {(int)f->count[0], (int)f->count[1], (int)(f->count[2] * f->array->type.size)};
        const int sizes[3] = {counts[0], (int)f->array->extent[1], (int)f->stride[1]};
        ones[i] = 1;
        MPI_Get_address(f->layers[first + i / COUNT], &places[i]);
        MPI_Type_create_subarray(3, sizes, counts, (int[3]){0}, MPI_ORDER_C, MPI_BYTE, &boxes[i]);
    }
    MPI_Datatype all;
    MPI_Type_create_struct(parts, ones, places, boxes, &all);
    MPI_Type_commit(&all);
    for (int i = 0; i < parts; i++)
        MPI_Type_free(&boxes[i]);
    return all;
}

static void make_rivals(solver *s) {
    s->messages = s->peers[0] == s->peers[1] ? 1 : 2;
    for (layer first = LOW_FACE; first < LAYERS; first += 2) {
        s->packed[first] = bench_alloc(2 * s->bytes);
        s->packed[first + 1] = s->packed[first] + s->bytes;
        for (int i = 0; i < s->messages; i++) {
            s->types[first + i] = type_of(s, first + i);
            for (way how = PACKED; how < WAYS; how++)
                post(s, how, first + i, true, &s->persistent[how][(first == LOW_FACE ? s->messages : 0) + i]);
        }
    }
}

static void free_rivals(solver *s) {
    for (int i = 0; i < 2 * s->messages; i++) {
        MPI_Request_free(&s->persistent[PACKED][i]);
        MPI_Request_free(&s->persistent[TYPED][i]);
        MPI_Type_free(&s->types[i / s->messages * 2 + i % s->messages]);
    }
}
#endif

typedef enum action { FILL, SPOIL, CHECK } action;

static bool visit(const solver *s, layer which, action what) {
    const int sender = which < HIGH_GHOSTS ? bench_job.rank : s->peers[which == HIGH_GHOSTS];
    bool right = true;
    size_t part = (size_t)(which % 2) << 32;
    for (const field *f = s->fields; f < s->fields + COUNT; f++) {
        const size_t bytes = f->count[2] * f->array->type.size;
        for (size_t row = 0; row < f->count[0] * f->count[1]; row++, part++) {
            char *data =
                f->layers[which] + row / f->count[1] * f->stride[0] + row % f->count[1] * f->stride[1];
            if (what == FILL)
                bench_fill(data, bytes, bench_seed(sender, part));
            else if (what == SPOIL)
                memset(data, BENCH_POISON, bytes);
            else
                right &= bench_filled(data, bytes, bench_seed(sender, part));
        }
    }
    return right;
}

static void reset(void *state) {
    for (layer which = LOW_FACE; which < LAYERS; which++)
        (void)visit(state, which, which < HIGH_GHOSTS ? FILL : SPOIL);
}

static bool check(void *state) {
    return visit(state, HIGH_GHOSTS, CHECK) && visit(state, LOW_GHOSTS, CHECK);
}

/* A solver sweeps whole fields. */
static void produce(void *state) {
    const solver *s = state;
    for (int i = 0; i < COUNT; i++)
        bench_rewrite(s->tiles[i].data, s->tiles[i].count * s->tiles[i].size);
}

static void consume(void *state) {
    const solver *s = state;
    for (int i = 0; i < COUNT; i++)
        bench_read(s->tiles[i].data, s->tiles[i].count * s->tiles[i].size);
}

static void add_field(solver *s, size_t index, msv_darray *cells, msv_type type, size_t width,
                      int staggered) {
    msv_darray *array = msv_darray_like(
        cells, .type = type, .staggered = {staggered == 0, staggered == 1, staggered == 2}, .ghosts = width);
    char *tile = bench_alloc(array->elements * type.size);
    field *f = &s->fields[index];
    *f = (field){array, .stride = {array->stride[0] * type.size, array->stride[1] * type.size}};
    memcpy(f->count, array->count, sizeof f->count);
    f->count[s->cut] = width;
    f->bytes = f->count[0] * f->count[1] * f->count[2] * type.size;
    const size_t step = array->stride[s->cut] * type.size;
    f->layers[LOW_FACE] = tile + msv_darray_offset(array, msv_span(array->start, 3)) * type.size;
    f->layers[LOW_GHOSTS] = f->layers[LOW_FACE] - width * step;
    f->layers[HIGH_GHOSTS] = f->layers[LOW_FACE] + array->count[s->cut] * step;
    f->layers[HIGH_FACE] = f->layers[HIGH_GHOSTS] - width * step;
    s->tiles[index] = msv_buffer_make(MSV_FORM_SPAN, tile, array->elements, type, false);
    s->bytes += f->bytes;
}

static void race(size_t edge, int cut, __attribute__((unused)) bool also_types) {
#define LAYER_BYTES(type, width, staggered) \
    +sizeof(type) * (width)*edge *(edge + ((staggered) >= 0 && (staggered) != cut))
    const size_t bytes = 2 * (0 FIELDS(LAYER_BYTES));
    if (!bench_row(bytes, edge * bytes, "6 fields of %zu^3 axis %d", edge, cut))
        return;
    int parts[3] = {1, 1, 1};
    size_t shape[3] = {edge, edge, edge};
    parts[cut] = bench_job.size;
    shape[cut] *= (size_t)bench_job.size;
    msv_grid *ring =
        msv_grid_new(bench_job.world, msv_span(parts, 3), .periodic = {cut == 0, cut == 1, cut == 2});
    msv_darray *cells = msv_darray_new(ring, double, msv_span(shape, 3));
    solver s = {cut, .peers = {ring->below[cut], ring->above[cut]}};
    size_t added = 0;
#define ADD(type, width, staggered) add_field(&s, added++, cells, msv_type_of(type), width, staggered);
    FIELDS(ADD)
    msv_darray *arrays[COUNT];
    for (int i = 0; i < COUNT; i++)
        arrays[i] = s.fields[i].array;
    s.halo = msv_plan_halo(arrays[0], .also = msv_darray_list_make(arrays + 1, COUNT - 1));
    BENCH_IF_MPI(make_rivals(&s);)
    bench_measure(
        &(bench_race){&s, by_missive, .reset = reset, .check = check, .produce = produce, .consume = consume,
                      BENCH_RIVALS({"hand packing", by_hand}, {"persistent hand packing", by_persistent_hand},
                                   {"datatypes", also_types ? by_types : NULL},
                                   {"persistent datatypes", also_types ? by_persistent_types : NULL})});
    BENCH_IF_MPI(free_rivals(&s);)
    msv_plan_free(s.halo);
    for (int i = 0; i < COUNT; i++)
        msv_darray_free(arrays[i]);
    msv_darray_free(cells);
    msv_grid_free(ring);
}

static void race_all(bool also_types) {
    for (size_t edge = 16; edge <= 64; edge *= 2)
        for (int cut = 0; cut < 3; cut++)
            race(edge, cut, also_types);
}

static void run(void) {
    race_all(false);
}

static void run_with_types(void) {
    race_all(true);
}

BENCH_GROUP(fields) = {{"fields", "the ghosts of six staggered fields, in one exchange", .order = 51}, run};
BENCH_GROUP(fields_types) = {{"fields-types", "the same, where datatypes are rivals too", .order = 89},
                             run_with_types};
