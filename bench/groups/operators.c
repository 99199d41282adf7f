/* Allreduce with each operator and element type, and the calls on one value. */
#include "compare/compare.h"
#include "groups/shared.h"

/* X(name, C type, MPI's) */
#define ELEMENTS(X)                              \
    X(uint8, uint8_t, MPI_UINT8_T)               \
    X(int16, int16_t, MPI_INT16_T)               \
    X(int32, int32_t, MPI_INT32_T)               \
    X(int64, int64_t, MPI_INT64_T)               \
    X(uint64, uint64_t, MPI_UINT64_T)            \
    X(float, float, MPI_FLOAT)                   \
    X(double, double, MPI_DOUBLE)                \
    X(long_double, long double, MPI_LONG_DOUBLE) \
    X(double_complex, double _Complex, MPI_C_DOUBLE_COMPLEX)

typedef struct element {
    const char *name;
    msv_type type;
    void (*store)(void *array, size_t index, int value);
    bool (*equals)(const void *array, size_t index, int value);
    BENCH_IF_MPI(MPI_Datatype mpi;)
} element;

#define DEFINE(name, T, mpi)                                                                     \
    static void store_##name(void *array, size_t index, int value) {                             \
        ((T *)array)[index] = (T)value;                                                          \
    }                                                                                            \
    static bool equals_##name(const void *array, size_t index, int value) {                      \
        return ((const T *)array)[index] == (T)value;                                            \
    }                                                                                            \
    static element of_##name(void) {                                                             \
        return (element){#name, msv_type_of(T), store_##name, equals_##name, BENCH_IF_MPI(mpi)}; \
    }
ELEMENTS(DEFINE)

typedef struct located {
    double value;
    int owner;
} located;

typedef struct reduction {
    element element;
    msv_op op;
    size_t count, bytes;
    void *send, *recv;
    int *owners;
    located *pairs, *best; /* MPI's form of the values, for min and max with their owner */
    bool in_pairs;         /* the latest round filled `best` */
    BENCH_IF_MPI(MPI_Op mpi_op;)
} reduction;

static bool has_owners(const reduction *r) {
    return r->op == MSV_MINLOC || r->op == MSV_MAXLOC;
}

static void add(const void *left, void *right, size_t count, void *context) {
    (void)context;
    for (size_t i = 0; i < count; i++)
        ((double *)right)[i] += ((const double *)left)[i];
}

static void by_missive(void *state, size_t rounds) {
    reduction *r = state;
    const msv_buffer send = msv_buffer_as(r->element.type, msv_bytes(r->send, r->bytes));
    const msv_buffer recv = msv_buffer_as(r->element.type, msv_bytes(r->recv, r->bytes));
    r->in_pairs = false;
    while (rounds--) {
        bench_produce(r->send, r->bytes);
        if (has_owners(r))
            msv_allreduce(bench_job.world, send, recv, r->op, .owners = msv_span(r->owners, r->count));
        else if (r->op == MSV_CUSTOM)
            msv_allreduce(bench_job.world, send, recv, MSV_CUSTOM, .combine = add, .commutes = true);
        else
            msv_allreduce(bench_job.world, send, recv, r->op);
        bench_consume(r->recv, r->bytes);
    }
}

#if MSV_HAVE_MPI
static void mpi_add(void *left, void *right, int *count, MPI_Datatype *type) {
    (void)type;
    add(left, right, (size_t)*count, NULL);
}

static void by_mpi(void *state, size_t rounds) {
    reduction *r = state;
    r->in_pairs = has_owners(r);
    void *send = r->in_pairs ? r->pairs : r->send;
    void *recv = r->in_pairs ? r->best : r->recv;
    const size_t bytes = r->in_pairs ? r->count * sizeof(located) : r->bytes;
    MPI_Datatype type = r->in_pairs ? MPI_DOUBLE_INT : r->element.mpi;
    while (rounds--) {
        bench_produce(send, bytes);
        MPI_Allreduce(send, recv, (int)r->count, type, r->mpi_op, MPI_COMM_WORLD);
        bench_consume(recv, bytes);
    }
}
#endif

/* For each element, one rank has a value from 2 to 6, and the others have 0 or 1. */
static int value_of(int rank, size_t index) {
    index += bench_epoch;
    return (size_t)rank == index % (size_t)bench_job.size ? 2 + (int)(index % 5) : (int)(index % 3 > 0);
}

static int combine(msv_op op, int a, int b) {
    switch (op) {
    case MSV_PROD:
        return a * b;
    case MSV_MIN:
    case MSV_MINLOC:
        return a < b ? a : b;
    case MSV_MAX:
    case MSV_MAXLOC:
        return a > b ? a : b;
    case MSV_LAND:
        return a && b;
    case MSV_LOR:
        return a || b;
    case MSV_LXOR:
        return !a != !b;
    case MSV_BAND:
        return a & b;
    case MSV_BOR:
        return a | b;
    case MSV_BXOR:
        return a ^ b;
    default:
        return a + b;
    }
}

static void reset(void *state) {
    const reduction *r = state;
    for (size_t i = 0; i < r->count; i++) {
        const int value = value_of(bench_job.rank, i);
        r->element.store(r->send, i, value);
        r->element.store(r->recv, i, -1);
        r->owners[i] = -1;
        r->pairs[i] = (located){value, bench_job.rank};
        r->best[i] = (located){-1, -1};
    }
}

static bool holds(const reduction *r, size_t i) {
    int result = value_of(0, i);
    int owner = 0;
    for (int rank = 1; rank < bench_job.size; rank++) {
        const int next = combine(r->op, result, value_of(rank, i));
        owner = next != result ? rank : owner;
        result = next;
    }
    if (r->in_pairs)
        return equals_double(&r->best[i].value, 0, result) && r->best[i].owner == owner;
    /* On one rank, MPI hands a logical operand back as it is. */
    const bool logical = r->op == MSV_LAND || r->op == MSV_LOR || r->op == MSV_LXOR;
    if (logical && bench_job.size == 1 && r->element.equals(r->recv, i, 1))
        return true;
    return r->element.equals(r->recv, i, result) && (!has_owners(r) || r->owners[i] == owner);
}

static bool check(void *state) {
    const reduction *r = state;
    for (size_t i = 0; i < r->count; i++)
        if (!holds(r, i))
            return false;
    return true;
}

static void array_rows(reduction r, const char *name) {
    static const size_t sizes[] = {64, 64 * BENCH_KIB};
    for (size_t i = 0; i < MSV_LENGTH(sizes); i++) {
        r.bytes = sizes[i];
        r.count = r.bytes / r.element.type.size;
        if (!bench_row(r.bytes, 2 * r.bytes + 36 * r.count, "%s %s", name, r.element.name))
            continue;
        r.send = bench_alloc(r.bytes);
        r.recv = bench_alloc(r.bytes);
        r.owners = bench_alloc(r.count * sizeof *r.owners);
        r.pairs = bench_alloc(r.count * sizeof *r.pairs);
        r.best = bench_alloc(r.count * sizeof *r.best);
        reset(&r);
        bench_measure(&(bench_race){&r, by_missive, .reset = reset, .check = check,
                                    BENCH_RIVALS({"MPI_Allreduce", by_mpi})});
    }
}

#define ARRAY_ROWS(name, OP, type) \
    array_rows((reduction){of_##type(), .op = MSV_##OP, BENCH_IF_MPI(.mpi_op = MPI_##OP)}, name)

typedef struct single {
    double mine, least;
    bool is_true, all, any;
} single;

BENCH_LOOP(min_by_missive, single *s, s->least = msv_min(bench_job.world, s->mine))
BENCH_LOOP(truth_by_missive, single *s, s->all = msv_all(bench_job.world, s->is_true);
           s->any = msv_any(bench_job.world, !s->is_true))

#if MSV_HAVE_MPI
BENCH_LOOP(min_by_mpi, single *s, MPI_Allreduce(&s->mine, &s->least, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD))
BENCH_LOOP(truth_by_mpi, single *s,
           MPI_Allreduce(&s->is_true, &s->all, 1, MPI_C_BOOL, MPI_LAND, MPI_COMM_WORLD);
           MPI_Allreduce(&(bool){!s->is_true}, &s->any, 1, MPI_C_BOOL, MPI_LOR, MPI_COMM_WORLD))
#endif

/* In every other epoch, rank 0 dissents. */
static void reset_single(void *state) {
    const bool dissents = bench_epoch % 2;
    *(single *)state = (single){(double)bench_epoch + bench_job.rank, -1, !dissents || bench_job.rank != 0,
                                .all = dissents, .any = !dissents};
}

static bool check_min(void *state) {
    return ((single *)state)->least == (double)bench_epoch;
}

static bool check_truth(void *state) {
    const single *s = state;
    return s->any == bench_epoch % 2 && s->all != s->any;
}

static void single_rows(void) {
    single s = {0};
    if (bench_row(sizeof(double), 0, "scalar double min"))
        bench_measure(&(bench_race){&s, min_by_missive, .reset = reset_single, .check = check_min,
                                    BENCH_RIVALS({"MPI_Allreduce", min_by_mpi})});
    if (bench_row(sizeof(bool), 0, "scalar all or any"))
        bench_measure(&(bench_race){&s, truth_by_missive, .reset = reset_single, .check = check_truth,
                                    .legs = 2, BENCH_RIVALS({"MPI_Allreduce", truth_by_mpi})});
    bench_string_row(52);
}

static void run(void) {
    ARRAY_ROWS("sum", SUM, int16);
    ARRAY_ROWS("sum", SUM, int32);
    ARRAY_ROWS("sum", SUM, int64);
    ARRAY_ROWS("sum", SUM, float);
    ARRAY_ROWS("sum", SUM, long_double);
    ARRAY_ROWS("sum", SUM, double_complex);
    ARRAY_ROWS("product", PROD, int64);
    ARRAY_ROWS("product", PROD, double);
    ARRAY_ROWS("product", PROD, double_complex);
    ARRAY_ROWS("min", MIN, int32);
    ARRAY_ROWS("min", MIN, double);
    ARRAY_ROWS("max", MAX, uint8);
    ARRAY_ROWS("max", MAX, uint64);
    ARRAY_ROWS("max", MAX, float);
    ARRAY_ROWS("logical and", LAND, int32);
    ARRAY_ROWS("logical or", LOR, uint8);
    ARRAY_ROWS("logical xor", LXOR, int32);
    ARRAY_ROWS("bitwise and", BAND, uint64);
    ARRAY_ROWS("bitwise or", BOR, uint8);
    ARRAY_ROWS("bitwise xor", BXOR, int32);
    ARRAY_ROWS("minloc", MINLOC, double);
    ARRAY_ROWS("maxloc", MAXLOC, double);
    reduction own = {of_double(), .op = MSV_CUSTOM};
    BENCH_IF_MPI(MPI_Op_create(mpi_add, 1, &own.mpi_op);)
    array_rows(own, "own function");
    BENCH_IF_MPI(MPI_Op_free(&own.mpi_op);)
    single_rows();
}

BENCH_GROUP(operators) = {
    {"operators", "allreduce with each operator and type; calls on one value", .order = 76}, run};
