/* The collectives that move data, with drawn sizes, datatypes and places. */
#include "dropin/groups/plain.h"

enum { MAX_COUNT = 3000, ROOM = 2 * MAX_RANKS * (MAX_COUNT + 1), MIDDLE = ROOM / 2 };

typedef enum kind {
    BCAST,
    GATHER,
    SCATTER,
    ALLGATHER,
    ALLTOALL,
    GATHERV,
    SCATTERV,
    ALLGATHERV,
    ALLTOALLV,
    ALLTOALLW,
    KINDS
} kind;

typedef struct side {
    int *base;
    int step; /* between items, in ints */
    MPI_Datatype type, types[MAX_RANKS];
    int counts[MAX_RANKS], displs[MAX_RANKS], offsets[MAX_RANKS];
} side;

typedef struct scene {
    kind what;
    int root, count, key;
    bool in_place, starts;
    side out, in;
} scene;

static int sent[2 * ROOM], got[2 * ROOM], wanted[2 * ROOM];

static bool from_root(kind what) {
    return what == BCAST || what == SCATTER || what == SCATTERV;
}

static bool is_personal(kind what) {
    return what == SCATTER || what == SCATTERV || what == ALLTOALL || what >= ALLTOALLV;
}

static int count_of(const scene *s, int from, int to) {
    const int pair = s->what == SCATTERV ? to : s->what >= ALLTOALLV ? from + to : from;
    return s->what < GATHERV ? s->count
                             : (int)(test_hash((uint64_t)s->key + (uint64_t)pair) % (uint64_t)(s->count + 1));
}

static int value_of(const scene *s, int from, int to, int index) {
    return s->key + 64 * index + 8 * from + (is_personal(s->what) ? to : 0);
}

/* A v-form's blocks lie in reverse, with gaps, on both sides of the base. */
static void lay_out(const scene *s, side *one, int *memory, bool sends, const MPI_Datatype *types) {
    const int me = rank_in(WORLD);
    const size_t choice = (size_t)(test_hash((uint64_t)s->key + 2 * (uint64_t)me + sends) % 3);
    one->base = memory + MIDDLE;
    one->type = types[choice];
    one->step = choice ? 2 : 1;
    for (int rank = 0; rank < size_of(WORLD); rank++) {
        one->counts[rank] = sends ? count_of(s, me, rank) : count_of(s, rank, me);
        one->displs[rank] =
            s->what < GATHERV ? rank * s->count : (size_of(WORLD) - 2 - rank) * (s->count + 1);
        one->offsets[rank] = one->displs[rank] * one->step * (int)sizeof(int);
        one->types[rank] = one->type;
    }
}

static void write_block(const scene *s, int *at, int step, int from, int to) {
    for (int i = 0; i < count_of(s, from, to); i++)
        at[(ptrdiff_t)i * step] = value_of(s, from, to, i);
}

static void prepare(const scene *s) {
    const int me = rank_in(WORLD);
    const side *out = s->in_place && !from_root(s->what) ? &s->in : &s->out;
    const bool gets = (s->what != GATHER && s->what != GATHERV) || me == s->root;
    const size_t reach = 2 * (size_t)size_of(WORLD) * ((size_t)s->count + 1);
    memset(got + MIDDLE - reach / 2, 0xff, 2 * reach * sizeof *got);
    memset(wanted + MIDDLE - reach / 2, 0xff, 2 * reach * sizeof *got);
    for (int rank = 0; rank < size_of(WORLD); rank++) {
        const int place = is_personal(s->what) ? out->displs[rank] : out == &s->in ? out->displs[me] : 0;
        write_block(s, out->base + (ptrdiff_t)place * out->step, out->step, me, rank);
        if (gets && (!from_root(s->what) || (rank == s->root && !s->in_place)))
            write_block(s, wanted + MIDDLE + (from_root(s->what) ? 0 : s->in.displs[rank] * s->in.step),
                        s->in.step, rank, me);
    }
}

static void run(const scene *s) {
    const side *o = &s->out;
    const side *i = &s->in;
    const void *out = s->in_place && !from_root(s->what) ? MPI_IN_PLACE : o->base;
    void *in = s->in_place && from_root(s->what) ? MPI_IN_PLACE : i->base;
    const side *whole = s->in_place ? o : i;
    MPI_Request request = MPI_REQUEST_NULL;
#define CALL(blocking, started, ...) \
    (s->starts ? started(__VA_ARGS__, WORLD, &request) : blocking(__VA_ARGS__, WORLD))
    /* clang-format off */
    switch (s->what) {
    case BCAST: CALL(MPI_Bcast, MPI_Ibcast, whole->base, s->count, whole->type, s->root); break;
    case GATHER: CALL(MPI_Gather, MPI_Igather, out, s->count, o->type, in, s->count, i->type, s->root); break;
    case SCATTER: CALL(MPI_Scatter, MPI_Iscatter, out, s->count, o->type, in, s->count, i->type, s->root); break;
    case ALLGATHER: CALL(MPI_Allgather, MPI_Iallgather, out, s->count, o->type, in, s->count, i->type); break;
    case ALLTOALL: CALL(MPI_Alltoall, MPI_Ialltoall, out, s->count, o->type, in, s->count, i->type); break;
    case GATHERV: CALL(MPI_Gatherv, MPI_Igatherv, out, o->counts[0], o->type, in, i->counts, i->displs, i->type, s->root); break;
    case SCATTERV: CALL(MPI_Scatterv, MPI_Iscatterv, out, o->counts, o->displs, o->type, in, i->counts[0], i->type, s->root); break;
    case ALLGATHERV: CALL(MPI_Allgatherv, MPI_Iallgatherv, out, o->counts[0], o->type, in, i->counts, i->displs, i->type); break;
    case ALLTOALLV: CALL(MPI_Alltoallv, MPI_Ialltoallv, out, o->counts, o->displs, o->type, in, i->counts, i->displs, i->type); break;
    default: CALL(MPI_Alltoallw, MPI_Ialltoallw, out, o->counts, o->offsets, o->types, in, i->counts, i->offsets, i->types);
    }
    /* clang-format on */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void each_puts_its_blocks_where_they_belong(void **state) {
    (void)state;
    MPI_Datatype types[] = {MPI_INT, spaced_int(), deep_spaced_int()};
    for (int round = 0; round < 30 * KINDS; round++) {
        scene s = {
            .what = (kind)(round % KINDS), .root = (int)test_below((size_t)size_of(WORLD)), .key = round};
        s.count = (int[]){0, 1, 7, 100, MAX_COUNT}[test_below(5)];
        s.starts = test_below(2);
        const bool is_rooted = from_root(s.what) || s.what == GATHER || s.what == GATHERV;
        s.in_place = (test_below(3) == 0 || s.what == BCAST) && (!is_rooted || s.root == rank_in(WORLD));
        lay_out(&s, &s.out, sent, true, types);
        lay_out(&s, &s.in, got, false, types);
        prepare(&s);
        run(&s);
        const size_t reach = 2 * (size_t)size_of(WORLD) * ((size_t)s.count + 1);
        if (memcmp(got + MIDDLE - reach / 2, wanted + MIDDLE - reach / 2, 2 * reach * sizeof *got) != 0)
            fail_msg("round %d, of kind %d", round, s.what);
    }
    MPI_Type_free(&types[1]);
    MPI_Type_free(&types[2]);
}

static void neighbours_get_their_blocks(void **state) {
    (void)state;
    const int me = rank_in(WORLD);
    MPI_Comm line;
    MPI_Comm ring;
    MPI_Request request;
    int in[2] = {-1, -1};
    MPI_Cart_create(WORLD, 1, (int[]){size_of(WORLD)}, (int[]){0}, 0, &line);
    MPI_Neighbor_alltoall((int[]){10 * me, 10 * me + 1}, 1, MPI_INT, in, 1, MPI_INT, line);
    assert_true(in[0] == (me ? 10 * left() + 1 : -1) && in[1] == (right() ? 10 * right() : -1));
    MPI_Dist_graph_create_adjacent(WORLD, 1, (int[]){left()}, (int[]){1}, 1, (int[]){right()}, (int[]){1},
                                   MPI_INFO_NULL, 0, &ring);
    MPI_Ineighbor_allgatherv(&me, 1, MPI_INT, in, (int[]){1}, (int[]){1}, MPI_INT, ring, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert_int_equal(in[1], left());
    MPI_Neighbor_alltoallw((int[]){0, me + 5}, (int[]){1}, (MPI_Aint[]){sizeof(int)},
                           (MPI_Datatype[]){MPI_INT}, in, (int[]){1}, (MPI_Aint[]){0},
                           (MPI_Datatype[]){MPI_INT}, ring);
    assert_int_equal(in[0], left() + 5);
    MPI_Comm_free(&line);
    MPI_Comm_free(&ring);
}

RANK_TESTS(moves, cmocka_unit_test(each_puts_its_blocks_where_they_belong),
           cmocka_unit_test(neighbours_get_their_blocks));
