/* An exchange with unknown senders. Each rank sends to the next two, or to as many others as there are. */
#include "compare/compare.h"

#include <string.h>

enum { MOST_PARTNERS = 2 };

typedef struct exchange {
    size_t count; /* of doubles for each partner */
    int partners, to[MOST_PARTNERS];
    double *sent;
    /* What came: who sent, how much, and the values in that order. */
    size_t senders;
    int *sources, *counts;
    msv_vec(double) arrived;
    int *tables; /* four, with an entry for each rank */
    int round;
} exchange;

static void by_missive(void *state, size_t rounds) {
    exchange *e = state;
    const int ranks = bench_job.size;
    while (rounds--) {
        bench_produce(e->sent, (size_t)e->partners * e->count * sizeof(double));
        msv_buffer send[MOST_PARTNERS];
        for (int i = 0; i < e->partners; i++)
            send[i] = msv_span(e->sent + (size_t)i * e->count, e->count);
        msv_exchange_sparse(bench_job.world, msv_span(e->to, e->partners), send, msv_into(&e->arrived),
                            .sources = msv_span(e->sources, ranks), .counts = msv_span(e->counts, ranks),
                            .senders = &e->senders);
        bench_consume(e->arrived.data, e->arrived.len * sizeof(double));
    }
}

#if MSV_HAVE_MPI
static void receive_found(exchange *e, MPI_Message *message, const MPI_Status *status) {
    int count = 0;
    MPI_Get_count(status, MPI_DOUBLE, &count);
    MPI_Mrecv(e->arrived.data + e->arrived.len, count, MPI_DOUBLE, message, MPI_STATUS_IGNORE);
    e->arrived.len += (size_t)count;
    e->sources[e->senders] = status->MPI_SOURCE;
    e->counts[e->senders++] = count;
}

/* It leaves the messages in order of arrival. Two tags keep a round's from those of the next. */
static void by_consensus(void *state, size_t rounds) {
    for (exchange *e = state; rounds--;) {
        bench_produce(e->sent, (size_t)e->partners * e->count * sizeof(double));
        const int tag = e->round ^= 1;
        MPI_Request sends[MOST_PARTNERS];
        MPI_Request barrier = MPI_REQUEST_NULL;
        for (int i = 0; i < e->partners; i++)
            MPI_Issend(e->sent + (size_t)i * e->count, (int)e->count, MPI_DOUBLE, e->to[i], tag,
                       MPI_COMM_WORLD, &sends[i]);
        e->senders = e->arrived.len = 0;
        for (int done = 0, matched = 0; !done;) {
            int found = 0;
            MPI_Message message = MPI_MESSAGE_NULL;
            MPI_Status status;
            MPI_Improbe(MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, &found, &message, &status);
            if (found)
                receive_found(e, &message, &status);
            if (matched) {
                MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
                continue;
            }
            MPI_Testall(e->partners, sends, &matched, bench_no_statuses());
            if (matched)
                MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
        }
        bench_consume(e->arrived.data, e->arrived.len * sizeof(double));
    }
}

static void by_alltoall(void *state, size_t rounds) {
    exchange *e = state;
    const int ranks = bench_job.size;
    int *send_counts = e->tables;
    int *send_starts = send_counts + ranks;
    int *recv_counts = send_starts + ranks;
    int *recv_starts = recv_counts + ranks;
    while (rounds--) {
        bench_produce(e->sent, (size_t)e->partners * e->count * sizeof(double));
        memset(send_counts, 0, (size_t)ranks * sizeof *send_counts);
        for (int i = 0; i < e->partners; i++) {
            send_counts[e->to[i]] = (int)e->count;
            send_starts[e->to[i]] = i * (int)e->count;
        }
        MPI_Alltoall(send_counts, 1, MPI_INT, recv_counts, 1, MPI_INT, MPI_COMM_WORLD);
        e->senders = e->arrived.len = 0;
        for (int rank = 0; rank < ranks; rank++) {
            recv_starts[rank] = (int)e->arrived.len;
            e->arrived.len += (size_t)recv_counts[rank];
            if (recv_counts[rank]) {
                e->sources[e->senders] = rank;
                e->counts[e->senders++] = recv_counts[rank];
            }
        }
        MPI_Alltoallv(e->sent, send_counts, send_starts, MPI_DOUBLE, e->arrived.data, recv_counts,
                      recv_starts, MPI_DOUBLE, MPI_COMM_WORLD);
        bench_consume(e->arrived.data, e->arrived.len * sizeof(double));
    }
}
#endif

static uint64_t seed_of(int from, int to) {
    return (uint64_t)from << 32 | (uint64_t)to;
}

static void reset(void *state) {
    exchange *e = state;
    for (int i = 0; i < e->partners; i++)
        bench_fill(e->sent + (size_t)i * e->count, e->count * sizeof(double),
                   seed_of(bench_job.rank, e->to[i]));
    memset(e->arrived.data, BENCH_POISON, e->arrived.cap * sizeof(double));
    e->senders = e->arrived.len = 0;
}

static bool check(void *state) {
    const exchange *e = state;
    bool right = e->senders == (size_t)e->partners && e->arrived.len == e->senders * e->count;
    for (size_t i = 0; right && i < e->senders; i++)
        right = e->counts[i] == (int)e->count && (i == 0 || e->sources[i] != e->sources[i - 1]) &&
                bench_filled(e->arrived.data + i * e->count, e->count * sizeof(double),
                             seed_of(e->sources[i], bench_job.rank));
    return right;
}

static void race(size_t bytes) {
    if (!bench_row(bytes, 2 * MOST_PARTNERS * bytes, "unknown senders"))
        return;
    const size_t ranks = (size_t)bench_job.size;
    exchange e = {.count = bytes / sizeof(double),
                  .partners = ranks > MOST_PARTNERS ? MOST_PARTNERS : 1,
                  .sent = bench_alloc(MOST_PARTNERS * bytes),
                  .sources = bench_alloc(ranks * sizeof(int)),
                  .counts = bench_alloc(ranks * sizeof(int)),
                  .tables = bench_alloc(4 * ranks * sizeof(int))};
    for (int i = 0; i < e.partners; i++)
        e.to[i] = (bench_job.rank + 1 + i) % bench_job.size;
    msv_vec_reserve(&e.arrived, MOST_PARTNERS * e.count);
    bench_measure(&(bench_race){&e, by_missive, .reset = reset, .check = check,
                                BENCH_RIVALS({"consensus", by_consensus}, {"all-to-all", by_alltoall})});
    msv_vec_free(&e.arrived);
}

static void run(void) {
    race(8);
    race(256);
    race(BENCH_KIB);
}

static void run_large(void) {
    race(5000);
    race(64 * BENCH_KIB);
    race(4 * BENCH_MIB);
}

BENCH_GROUP(sparse) = {{"sparse", "an exchange with unknown senders", .order = 32}, run};
BENCH_GROUP(sparse_large) = {{"sparse-large", "the same with more for each partner", .order = 82}, run_large};
