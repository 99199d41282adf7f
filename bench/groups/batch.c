/* The eight scalar reductions of a time step, in four pairs of type and operator. */
#include "compare/compare.h"

#include <string.h>

/* Values of one type and operator lie together, so that MPI can reduce them in one call. */
typedef struct scalars {
    double sums[3];
    double maxima[2];
    int64_t counts[2];
    int least;
} scalars;

enum { BYTES = offsetof(scalars, least) + sizeof(int) };

typedef struct step {
    scalars mine, all;
    msv_batch *batch;
    BENCH_IF_MPI(MPI_Datatype type; MPI_Op op;)
} step;

/* X(member, MPI type, operator) */
/* clang-format off */
#define REDUCTIONS(X)              \
    X(sums[0], MPI_DOUBLE, SUM)    \
    X(maxima[0], MPI_DOUBLE, MAX)  \
    X(counts[0], MPI_INT64_T, SUM) \
    X(least, MPI_INT, MIN)         \
    X(sums[1], MPI_DOUBLE, SUM)    \
    X(maxima[1], MPI_DOUBLE, MAX)  \
    X(counts[1], MPI_INT64_T, SUM) \
    X(sums[2], MPI_DOUBLE, SUM)
/* clang-format on */

BENCH_LOOP(by_missive, const step *s, msv_batch_run(s->batch))

#if MSV_HAVE_MPI
static void start_all_then_wait(step *s) {
    MPI_Request requests[8];
    int count = 0;
#define START(member, type, op) \
    MPI_Iallreduce(&s->mine.member, &s->all.member, 1, type, MPI_##op, MPI_COMM_WORLD, &requests[count++]);
    REDUCTIONS(START)
    MPI_Waitall(count, requests, bench_no_statuses());
}

static void reduce_each_kind(step *s) {
    MPI_Allreduce(s->mine.sums, s->all.sums, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(s->mine.maxima, s->all.maxima, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    MPI_Allreduce(s->mine.counts, s->all.counts, 2, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(&s->mine.least, &s->all.least, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
}

static void combine(void *left, void *right, int *count, MPI_Datatype *type) {
    (void)type;
    const scalars *a = left;
    for (scalars *b = right; b < (scalars *)right + *count; a++, b++) {
#define SUM(x, y) ((x) + (y))
#define MAX(x, y) ((x) > (y) ? (x) : (y))
#define MIN(x, y) ((x) < (y) ? (x) : (y))
#define COMBINE(member, type, op) b->member = op(a->member, b->member);
        REDUCTIONS(COMBINE)
    }
}

BENCH_LOOP(by_requests, step *s, start_all_then_wait(s))
BENCH_LOOP(by_kind, step *s, reduce_each_kind(s))
BENCH_LOOP(by_operator, step *s, MPI_Allreduce(&s->mine, &s->all, 1, s->type, s->op, MPI_COMM_WORLD))
#endif

static void produce(void *state) {
    bench_rewrite(&((step *)state)->mine, BYTES);
}

static void consume(void *state) {
    bench_read(&((step *)state)->all, BYTES);
}

static scalars scalars_from(int sum, int greatest, int least) {
    return (scalars){{sum, 2.0 * sum, 3.0 * sum}, {greatest, 2.0 * greatest}, {4LL * sum, 5LL * sum}, least};
}

static void reset(void *state) {
    step *s = state;
    const int value = bench_job.rank + (int)bench_epoch;
    s->mine = scalars_from(value, value, -value);
    memset(&s->all, BENCH_POISON, sizeof s->all);
}

static bool check(void *state) {
    const int ranks = bench_job.size;
    const int last = ranks - 1 + (int)bench_epoch;
    const scalars expected = scalars_from(ranks * last - ranks * (ranks - 1) / 2, last, -last);
    return memcmp(&((step *)state)->all, &expected, BYTES) == 0;
}

static void run(void) {
    if (!bench_row(BYTES, 0, "8 scalar reductions"))
        return;
    step s = {.batch = msv_batch_new(bench_job.world)};
#define QUEUE(member, type, op) \
    msv_batch_allreduce(s.batch, msv_one(s.mine.member), msv_one(s.all.member), MSV_##op);
    REDUCTIONS(QUEUE)
    BENCH_IF_MPI(MPI_Type_contiguous(sizeof(scalars), MPI_BYTE, &s.type); MPI_Type_commit(&s.type);
                 MPI_Op_create(combine, 1, &s.op);)
    bench_measure(&(bench_race){&s, by_missive, .reset = reset, .check = check, .produce = produce,
                                .consume = consume,
                                BENCH_RIVALS({"8 MPI_Iallreduce", by_requests}, {"4 MPI_Allreduce", by_kind},
                                             {"own operator", by_operator})});
    BENCH_IF_MPI(MPI_Type_free(&s.type); MPI_Op_free(&s.op);)
    msv_batch_free(s.batch);
}

BENCH_GROUP(batch) = {{"batch", "8 scalar reductions of mixed types and operators", .order = 31}, run};
