/* Calls that a program makes once, or once in many steps: each is timed with the call that undoes it. */
#include "compare/compare.h"

#if MSV_HAVE_MPI
#include <missive/mpi_layout.h>
#endif
#include <stddef.h>

enum { INDICES = 10000, PARTICLES = 1000 };

typedef struct particle {
    double position[3], velocity[3];
    int id, cell;
} particle;

typedef struct made {
    size_t size, expected; /* of the latest: ranks, or bytes */
    const int *indices;
    particle *particles;
    msv_layout *layout;
    BENCH_IF_MPI(MPI_Datatype type;)
} made;

static void drop_comm(made *m, msv_comm *comm) {
    m->size = (size_t)msv_size(comm);
    msv_comm_free(comm);
}

static void drop_layout(made *m, msv_layout *layout) {
    m->size = msv_layout_bytes(layout);
    msv_layout_free(layout);
}

#define LOOP(function, ...) BENCH_LOOP(function, made *m, __VA_ARGS__)

LOOP(dup_by_missive, drop_comm(m, msv_dup(bench_job.world)))
LOOP(split_by_missive, drop_comm(m, msv_split(bench_job.world, bench_job.rank / 2)))
LOOP(node_by_missive, drop_comm(m, msv_split_node(bench_job.world)))
LOOP(strided_by_missive, drop_layout(m, msv_layout_strided(double, 1000, 3, 100)))
LOOP(subarray_by_missive, drop_layout(m, msv_layout_subarray(double, {66, 1, 64}, {66, 1, 64}, {66, 1, 2})))
LOOP(indexed_by_missive, drop_layout(m, msv_layout_indexed(double, msv_span(m->indices, INDICES))))
LOOP(fields_by_missive, drop_layout(m, msv_layout_fields(particle, PARTICLES, position, id)))
LOOP(join_by_missive,
     drop_layout(m, msv_layout_join({m->particles, m->layout}, {m->particles + PARTICLES / 2, m->layout})))
LOOP(nest_by_missive, drop_layout(m, msv_layout_nest(m->layout, m->layout)))

#if MSV_HAVE_MPI
static void drop_mpi_comm(made *m, MPI_Comm *comm) {
    int size = 0;
    MPI_Comm_size(*comm, &size);
    m->size = (size_t)size;
    MPI_Comm_free(comm);
}

static void drop_type(made *m, MPI_Datatype *type) {
    int size = 0;
    MPI_Type_commit(type);
    MPI_Type_size(*type, &size);
    m->size = (size_t)size;
    MPI_Type_free(type);
}

static void make_fields(MPI_Datatype *type) {
    MPI_Datatype fields = MPI_DATATYPE_NULL;
    MPI_Type_create_struct(2, (const int[]){3, 1},
                           (const MPI_Aint[]){offsetof(particle, position), offsetof(particle, id)},
                           (const MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &fields);
    MPI_Type_create_resized(fields, 0, sizeof(particle), type);
    MPI_Type_free(&fields);
    fields = *type;
    MPI_Type_contiguous(PARTICLES, fields, type);
    MPI_Type_free(&fields);
}

#define COMM_LOOP(function, call, ...) \
    LOOP(function, MPI_Comm comm; call(__VA_ARGS__, &comm); drop_mpi_comm(m, &comm))
#define TYPE_LOOP(function, call, ...) \
    LOOP(function, MPI_Datatype type; call(__VA_ARGS__, &type); drop_type(m, &type))

LOOP(wrap_by_missive, drop_comm(m, msv_from_mpi(MPI_COMM_WORLD)))
LOOP(import_by_missive, drop_layout(m, msv_layout_from_mpi(m->type, 1)))
LOOP(export_by_missive, MPI_Datatype type = msv_layout_to_mpi(m->layout); drop_type(m, &type))
TYPE_LOOP(import_by_mpi, MPI_Type_dup, m->type)
TYPE_LOOP(export_by_mpi, MPI_Type_vector, 10, 1, 100, MPI_DOUBLE)
COMM_LOOP(dup_by_mpi, MPI_Comm_dup, MPI_COMM_WORLD)
COMM_LOOP(split_by_mpi, MPI_Comm_split, MPI_COMM_WORLD, bench_job.rank / 2, 0)
COMM_LOOP(node_by_mpi, MPI_Comm_split_type, MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL)
TYPE_LOOP(strided_by_mpi, MPI_Type_vector, 1000, 3, 100, MPI_DOUBLE)
TYPE_LOOP(subarray_by_mpi, MPI_Type_create_subarray, 3, (const int[]){66, 66, 66}, (const int[]){64, 64, 2},
          (const int[]){1, 1, 1}, MPI_ORDER_C, MPI_DOUBLE)
TYPE_LOOP(indexed_by_mpi, MPI_Type_create_indexed_block, INDICES, 1, m->indices, MPI_DOUBLE)
LOOP(fields_by_mpi, MPI_Datatype type; make_fields(&type); drop_type(m, &type))
TYPE_LOOP(join_by_mpi, MPI_Type_create_struct, 2, (const int[]){1, 1},
          (const MPI_Aint[]){0, sizeof(particle[PARTICLES / 2])}, (const MPI_Datatype[]){m->type, m->type})
TYPE_LOOP(nest_by_mpi, MPI_Type_create_hvector, 10, 1, 100 * sizeof(double), m->type)
#endif

static void reset(void *state) {
    ((made *)state)->size = 0;
}

static bool check(void *state) {
    return ((made *)state)->size == ((made *)state)->expected;
}

static void row(const char *name, size_t expected, bench_loop *missive, bench_side rival) {
    if (!bench_row(0, 0, "%s", name))
        return;
    made m = {.expected = expected,
              .indices = bench_shuffled(4 * INDICES, 3),
              .particles = bench_alloc(sizeof(particle[PARTICLES])),
              .layout = msv_layout_strided(double, 10, 1, 100)};
    BENCH_IF_MPI(MPI_Type_vector(10, 1, 100, MPI_DOUBLE, &m.type);)
    bench_measure(&(bench_race){&m, missive, {rival}, .reset = reset, .check = check});
    BENCH_IF_MPI(MPI_Type_free(&m.type);)
    msv_layout_free(m.layout);
}

#define ROW(name, expected, loop, rival) \
    row(name, expected, loop##_by_missive, (bench_side){rival, BENCH_MPI_OR_NULL(loop##_by_mpi)})

/* A process starts once, so this is one sample. Missive's time includes MPI's. */
static void init_row(void) {
    double seconds[] = {bench_job.mpi_init_seconds, bench_job.missive_init_seconds};
    bench_greatest(seconds, 2);
    if (bench_row(0, 0, "init"))
        bench_enter(MSV_HAVE_MPI ? "MPI_Init_thread" : NULL, seconds[0], seconds[0] + seconds[1]);
}

static size_t ranks_on_node(void) {
    made m = {0};
    node_by_missive(&m, 1);
    return m.size;
}

static void run(void) {
    const size_t ranks = (size_t)bench_job.size;
    init_row();
    ROW("dup", ranks, dup, "MPI_Comm_dup");
    ROW("split into pairs", (size_t)(bench_job.rank | 1) < ranks ? 2 : 1, split, "MPI_Comm_split");
    ROW("split by node", ranks_on_node(), node, "MPI_Comm_split_type");
    BENCH_IF_MPI(row("from_mpi", ranks, wrap_by_missive, (bench_side){"MPI_Comm_dup", dup_by_mpi});)
    ROW("layout strided", sizeof(double[1000][3]), strided, "MPI_Type_vector");
    ROW("layout subarray", sizeof(double[64][64][2]), subarray, "MPI_Type_create_subarray");
    ROW("layout of 10000 indices", sizeof(double[INDICES]), indexed, "indexed-block type");
    ROW("layout fields", PARTICLES * (sizeof(double[3]) + sizeof(int)), fields, "MPI_Type_create_struct");
    ROW("layout join", sizeof(double[2][10]), join, "MPI_Type_create_struct");
    ROW("layout nest", sizeof(double[10][10]), nest, "MPI_Type_create_hvector");
#if MSV_HAVE_MPI
    ROW("layout from a datatype", sizeof(double[10]), import, "MPI_Type_dup");
    ROW("layout to a datatype", sizeof(double[10]), export, "MPI_Type_vector");
#endif
}

BENCH_GROUP(setup) = {{"setup", "init, and making and freeing communicators and layouts", .order = 78}, run};
