/* Batches of unlike operations. */
#include "compare/compare.h"
#include "groups/shared.h"

#include <string.h>

enum { GATHERED, SUMMED, TOLD, OPERATIONS };

/* An allgather, a sum at rank 0 and a broadcast from it, of `count` integers each. */
typedef struct step {
    size_t count;
    int64_t *given[OPERATIONS]; /* one after the other */
    int64_t *gathered, *sums;
    int64_t *everything; /* what all ranks gave */
    msv_batch *batch;
} step;

static void queue(const step *s) {
    msv_batch_allgather(s->batch, msv_span(s->given[GATHERED], s->count),
                        msv_span(s->gathered, (size_t)bench_job.size * s->count));
    msv_batch_bcast(s->batch, msv_span(s->given[TOLD], s->count));
    msv_batch_reduce(s->batch, msv_span(s->given[SUMMED], s->count), msv_span(s->sums, s->count), MSV_SUM);
}

BENCH_LOOP(by_run, const step *s, msv_batch_run(s->batch))
BENCH_LOOP(by_start, const step *s, msv_request *request = msv_batch_start(s->batch); msv_wait(&request))
BENCH_LOOP(by_queuing, const step *s, msv_batch_clear(s->batch); queue(s); msv_batch_run(s->batch))

#if MSV_HAVE_MPI
#define INTEGERS(data) data, (int)s->count, MPI_INT64_T
#define ALLGATHER INTEGERS(s->given[GATHERED]), INTEGERS(s->gathered), MPI_COMM_WORLD
#define BCAST INTEGERS(s->given[TOLD]), 0, MPI_COMM_WORLD
#define REDUCE s->given[SUMMED], INTEGERS(s->sums), MPI_SUM, 0, MPI_COMM_WORLD
BENCH_LOOP(by_calls, const step *s, MPI_Allgather(ALLGATHER); MPI_Bcast(BCAST); MPI_Reduce(REDUCE))
BENCH_LOOP(by_requests, const step *s, MPI_Request requests[3]; MPI_Iallgather(ALLGATHER, &requests[0]);
           MPI_Ibcast(BCAST, &requests[1]); MPI_Ireduce(REDUCE, &requests[2]);
           MPI_Waitall(3, requests, bench_no_statuses()))

/* One round, as a batch takes: all ranks get everything, and pick out their results. */
static void pick_results(const step *s) {
    const size_t count = s->count;
    const size_t bytes = count * sizeof(int64_t);
    memcpy(s->given[TOLD], s->everything + TOLD * count, bytes);
    for (size_t rank = 0; rank < (size_t)bench_job.size; rank++) {
        const int64_t *theirs = s->everything + rank * OPERATIONS * count;
        memcpy(s->gathered + rank * count, theirs + GATHERED * count, bytes);
        for (size_t i = 0; bench_job.rank == 0 && i < count; i++)
            s->sums[i] = (rank ? s->sums[i] : 0) + theirs[SUMMED * count + i];
    }
}

#define ALL_OF(data) data, OPERATIONS *(int)s->count, MPI_INT64_T
#define FUSED ALL_OF(s->given[0]), ALL_OF(s->everything), MPI_COMM_WORLD
BENCH_LOOP(by_one_call, const step *s, MPI_Allgather(FUSED); pick_results(s))
BENCH_LOOP(by_one_request, const step *s, MPI_Request request; MPI_Iallgather(FUSED, &request);
           MPI_Wait(&request, MPI_STATUS_IGNORE); pick_results(s))
#endif

static void produce(void *state) {
    const step *s = state;
    bench_rewrite(s->given[0], (bench_job.rank == 0 ? OPERATIONS : TOLD) * s->count * sizeof(int64_t));
}

static void consume(void *state) {
    const step *s = state;
    bench_read(s->gathered, (size_t)bench_job.size * s->count * sizeof(int64_t));
    bench_read(bench_job.rank == 0 ? s->sums : s->given[TOLD], s->count * sizeof(int64_t));
}

static int64_t value_of(size_t rank, size_t operation, size_t index) {
    return (int64_t)((bench_epoch << 32) + (rank << 20) + index * OPERATIONS + operation);
}

static void reset(void *state) {
    const step *s = state;
    for (size_t operation = 0; operation < OPERATIONS; operation++)
        for (size_t i = 0; i < s->count; i++)
            s->given[operation][i] = value_of((size_t)bench_job.rank, operation, i);
    memset(s->sums, BENCH_POISON, s->count * sizeof(int64_t));
    memset(s->gathered, BENCH_POISON, (size_t)bench_job.size * s->count * sizeof(int64_t));
}

static bool check(void *state) {
    const step *s = state;
    bool right = true;
    for (size_t i = 0; i < s->count; i++) {
        int64_t sum = 0;
        for (size_t rank = 0; rank < (size_t)bench_job.size; rank++) {
            right &= s->gathered[rank * s->count + i] == value_of(rank, GATHERED, i);
            sum += value_of(rank, SUMMED, i);
        }
        right &= s->given[TOLD][i] == value_of(0, TOLD, i) && (bench_job.rank != 0 || s->sums[i] == sum);
    }
    return right;
}

static void race(const char *name, size_t count, bench_loop *missive) {
    const size_t ranks = (size_t)bench_job.size;
    const size_t bytes = count * sizeof(int64_t);
    if (!bench_row(bytes, 4 * (1 + ranks) * bytes, "%s", name))
        return;
    int64_t *given = bench_alloc(OPERATIONS * bytes);
    step s = {count,
              {given, given + count, given + 2 * count},
              .gathered = bench_alloc(ranks * bytes),
              .sums = bench_alloc(bytes),
              .everything = bench_alloc(ranks * OPERATIONS * bytes),
              .batch = msv_batch_new(bench_job.world)};
    queue(&s);
    BENCH_IF_MPI(const bool blocks = missive != by_start;)
    bench_measure(&(bench_race){
        &s, missive, .reset = reset, .check = check, .produce = produce, .consume = consume,
        BENCH_RIVALS(
            {"3 requests", by_requests}, {"3 blocking calls", blocks ? by_calls : NULL},
            {blocks ? "1 MPI_Allgather" : "1 MPI_Iallgather", blocks ? by_one_call : by_one_request})});
    msv_batch_free(s.batch);
}

static void run(void) {
    for (size_t count = 1; count <= 32768; count *= 32) {
        race("allgather + bcast + reduce", count, by_run);
        race("the three queued anew", count, by_queuing);
        race("the three started", count, by_start);
        bench_exact_batch_row(8 * count);
    }
}

BENCH_GROUP(batch_mixed) = {{"batch-mixed", "batches of unlike operations", .order = 86}, run};
