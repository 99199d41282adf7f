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

typedef struct step {
    scalars mine, all;
    msv_batch *batch;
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

#define EACH_ROUND(s, rounds, work)                 \
    while (rounds--) {                              \
        bench_produce(&(s)->mine, sizeof(scalars)); \
        work;                                       \
        bench_consume(&(s)->all, sizeof(scalars));  \
    }

static void by_missive(void *state, size_t rounds) {
    step *s = state;
    EACH_ROUND(s, rounds, msv_batch_run(s->batch))
}

#if MSV_HAVE_MPI
static void start_all_then_wait(step *s) {
    MPI_Request requests[8];
    MPI_Status statuses[8];
    int count = 0;
#define START(member, type, op) \
    MPI_Iallreduce(&s->mine.member, &s->all.member, 1, type, MPI_##op, MPI_COMM_WORLD, &requests[count++]);
    REDUCTIONS(START)
    MPI_Waitall(count, requests, statuses);
}

static void reduce_each_kind(step *s) {
    MPI_Allreduce(s->mine.sums, s->all.sums, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(s->mine.maxima, s->all.maxima, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    MPI_Allreduce(s->mine.counts, s->all.counts, 2, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(&s->mine.least, &s->all.least, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
}

static void by_nonblocking_calls(void *state, size_t rounds) {
    step *s = state;
    EACH_ROUND(s, rounds, start_all_then_wait(s))
}

static void by_blocking_calls(void *state, size_t rounds) {
    step *s = state;
    EACH_ROUND(s, rounds, reduce_each_kind(s))
}
#endif

static scalars scalars_from(int sum, int greatest, int least) {
    return (scalars){{sum, 2.0 * sum, 3.0 * sum}, {greatest, 2.0 * greatest}, {4LL * sum, 5LL * sum}, least};
}

static void reset(void *state) {
    step *s = state;
    s->mine = scalars_from(bench_job.rank + 1, bench_job.rank + 1, -bench_job.rank);
    memset(&s->all, BENCH_POISON, sizeof s->all);
}

static bool check(void *state) {
    const int ranks = bench_job.size;
    const scalars expected = scalars_from(ranks * (ranks + 1) / 2, ranks, 1 - ranks);
    return memcmp(&((step *)state)->all, &expected, offsetof(scalars, least) + sizeof expected.least) == 0;
}

static void run(void) {
    if (!bench_row(offsetof(scalars, least) + sizeof(int), 0, "8 scalar reductions"))
        return;
    step s = {.batch = msv_batch_new(bench_job.world)};
#define QUEUE(member, type, op) \
    msv_batch_allreduce(s.batch, msv_one(s.mine.member), msv_one(s.all.member), MSV_##op);
    REDUCTIONS(QUEUE)
    reset(&s);
    bench_measure(&(bench_race){
        &s, by_missive, .reset = reset, .check = check,
        BENCH_RIVALS({"8 MPI_Iallreduce", by_nonblocking_calls}, {"4 MPI_Allreduce", by_blocking_calls})});
    msv_batch_free(s.batch);
}

BENCH_GROUP(batch) = {{"batch", "8 scalar reductions of mixed types and operators", .order = 31}, run};
