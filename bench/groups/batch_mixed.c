/* Batches of unlike operations. */
#include "compare/compare.h"

#include <string.h>

/* An allgather, a broadcast and a sum of `count` integers each; or else an exact sum and an exact dot. */
typedef struct step {
    size_t count;
    int64_t *mine, *gathered, *told, *sums;
    double *terms, results[2];
    msv_batch *batch;
} step;

#define STEP_LOOP(function, ...)                                                             \
    static void function(void *state, size_t rounds) {                                       \
        for (step *s = state; rounds--;) {                                                   \
            bench_produce(s->mine, s->count * sizeof(int64_t));                              \
            __VA_ARGS__;                                                                     \
            bench_consume(s->gathered, (size_t)bench_job.size * s->count * sizeof(int64_t)); \
        }                                                                                    \
    }

static void queue_mixed(const step *s) {
    msv_batch_allgather(s->batch, msv_span(s->mine, s->count),
                        msv_span(s->gathered, (size_t)bench_job.size * s->count));
    msv_batch_bcast(s->batch, msv_span(s->told, s->count));
    msv_batch_reduce(s->batch, msv_span(s->mine, s->count), msv_span(s->sums, s->count), MSV_SUM);
}

STEP_LOOP(by_run, msv_batch_run(s->batch))
STEP_LOOP(by_start, msv_request *request = msv_batch_start(s->batch); msv_wait(&request))
STEP_LOOP(by_queuing, msv_batch_clear(s->batch); queue_mixed(s); msv_batch_run(s->batch))

static void exact_by_missive(void *state, size_t rounds) {
    for (const step *s = state; rounds--;) {
        bench_produce(s->terms, s->count * sizeof(double));
        msv_batch_run(s->batch);
    }
}

#if MSV_HAVE_MPI
static void call_each(const step *s) {
    const int count = (int)s->count;
    MPI_Allgather(s->mine, count, MPI_INT64_T, s->gathered, count, MPI_INT64_T, MPI_COMM_WORLD);
    MPI_Bcast(s->told, count, MPI_INT64_T, 0, MPI_COMM_WORLD);
    MPI_Reduce(s->mine, s->sums, count, MPI_INT64_T, MPI_SUM, 0, MPI_COMM_WORLD);
}

static void start_each(const step *s) {
    const int count = (int)s->count;
    MPI_Request requests[3];
    MPI_Iallgather(s->mine, count, MPI_INT64_T, s->gathered, count, MPI_INT64_T, MPI_COMM_WORLD,
                   &requests[0]);
    MPI_Ibcast(s->told, count, MPI_INT64_T, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Ireduce(s->mine, s->sums, count, MPI_INT64_T, MPI_SUM, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Waitall(3, requests, bench_no_statuses());
}

STEP_LOOP(by_calls, call_each(s))
STEP_LOOP(by_requests, start_each(s))

static void exact_by_loop(void *state, size_t rounds) {
    for (step *s = state; rounds--;) {
        bench_produce(s->terms, s->count * sizeof(double));
        double sum = 0;
        double squares = 0;
        for (size_t i = 0; i < s->count; i++) {
            sum += s->terms[i];
            squares += s->terms[i] * s->terms[i];
        }
        MPI_Allreduce((double[]){sum, squares}, s->results, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
}
#endif

static void reset(void *state) {
    step *s = state;
    for (size_t i = 0; i < s->count; i++) {
        s->mine[i] = (int64_t)((size_t)bench_job.rank * s->count + i);
        s->told[i] = bench_job.rank == 0 ? (int64_t)i : -1;
        s->sums[i] = -1;
        s->terms[i] = (double)(i + 1);
    }
    memset(s->gathered, BENCH_POISON, (size_t)bench_job.size * s->count * sizeof(int64_t));
    s->results[0] = s->results[1] = -1;
}

static bool check_mixed(void *state) {
    const step *s = state;
    const size_t ranks = (size_t)bench_job.size;
    bool right = true;
    for (size_t i = 0; i < ranks * s->count; i++)
        right &= s->gathered[i] == (int64_t)i;
    for (size_t i = 0; i < s->count; i++)
        right &=
            s->told[i] == (int64_t)i &&
            (bench_job.rank != 0 || s->sums[i] == (int64_t)(ranks * i + ranks * (ranks - 1) / 2 * s->count));
    return right;
}

static bool check_exact(void *state) {
    const step *s = state;
    const double n = (double)s->count;
    const double sum = bench_job.size * n * (n + 1) / 2;
    return s->results[0] == sum && s->results[1] == sum * (2 * n + 1) / 3;
}

static void batch_row(const char *name, size_t count, bench_race sides) {
    const size_t bytes = count * sizeof(int64_t);
    if (!bench_row(bytes, (4 + (size_t)bench_job.size) * bytes, "%s", name))
        return;
    step s = {count,
              bench_alloc(bytes),
              bench_alloc((size_t)bench_job.size * bytes),
              bench_alloc(bytes),
              bench_alloc(bytes),
              bench_alloc(bytes),
              .batch = msv_batch_new(bench_job.world)};
    if (sides.check == check_exact) {
        msv_batch_sum_exact(s.batch, msv_span(s.terms, count), msv_one(s.results[0]));
        msv_batch_dot_exact(s.batch, msv_span(s.terms, count), msv_span(s.terms, count),
                            msv_one(s.results[1]));
    } else {
        queue_mixed(&s);
    }
    reset(&s);
    sides.state = &s;
    sides.reset = reset;
    bench_measure(&sides);
    msv_batch_free(s.batch);
}

static void run(void) {
    for (size_t count = 1; count <= 32768; count *= 32) {
        bench_race mixed = {.missive = by_run,
                            .check = check_mixed,
                            BENCH_RIVALS({"3 blocking calls", by_calls}, {"3 requests", by_requests})};
        batch_row("allgather + bcast + reduce", count, mixed);
        mixed.missive = by_queuing;
        batch_row("the three queued anew", count, mixed);
        batch_row("the three started", count,
                  (bench_race){
                      .missive = by_start, .check = check_mixed, BENCH_RIVALS({"3 requests", by_requests})});
        batch_row("exact sum + exact dot", 8 * count,
                  (bench_race){.missive = exact_by_missive,
                               .check = check_exact,
                               BENCH_RIVALS({"loop and MPI_Allreduce", exact_by_loop})});
    }
}

BENCH_GROUP(batch_mixed) = {{"batch-mixed", "batches of unlike operations", .order = 86}, run};
