/* Scans whose direction changes at each call. In a loop of plain ones MPI's first rank runs ahead of the
 * others, as a root does that never changes. */
#include "compare/compare.h"

typedef struct scans {
    msv_comm *comms[2]; /* in rising and in falling order */
    size_t turn, count;
    bool exclusive;
    double *terms, *sums;
    BENCH_IF_MPI(MPI_Comm mpi_comms[2];)
} scans;

#define OURS s->comms[s->turn], msv_span(s->terms, s->count), msv_span(s->sums, s->count), MSV_SUM
BENCH_LOOP(by_missive, scans *s, s->turn ^= 1; s->exclusive ? msv_exscan(OURS) : msv_scan(OURS))

#if MSV_HAVE_MPI
#define THEIRS s->terms, s->sums, (int)s->count, MPI_DOUBLE, MPI_SUM, s->mpi_comms[s->turn]
BENCH_LOOP(by_mpi, scans *s, s->turn ^= 1; s->exclusive ? MPI_Exscan(THEIRS) : MPI_Scan(THEIRS))
#endif

static void produce(void *state) {
    const scans *s = state;
    bench_rewrite(s->terms, s->count * sizeof(double));
}

static void consume(void *state) {
    const scans *s = state;
    bench_read(s->sums, s->count * sizeof(double));
}

static double term(size_t index) {
    return (double)(index + 1 + bench_epoch);
}

static void reset(void *state) {
    const scans *s = state;
    for (size_t i = 0; i < s->count; i++) {
        s->terms[i] = term(i);
        s->sums[i] = -1;
    }
}

/* MPI leaves an exclusive scan's first result undefined. */
static bool check(void *state) {
    const scans *s = state;
    const int ranks = msv_rank(s->comms[s->turn]) + !s->exclusive;
    bool right = true;
    for (size_t i = 0; ranks && i < s->count; i++)
        right &= s->sums[i] == ranks * term(i);
    return right;
}

static void run(void) {
    scans s = {{msv_dup(bench_job.world), msv_split(bench_job.world, 0, .key = -bench_job.rank)}, .turn = 0};
    BENCH_IF_MPI(s.mpi_comms[0] = msv_to_mpi(s.comms[0]); s.mpi_comms[1] = msv_to_mpi(s.comms[1]);)
    for (s.count = 1; s.count <= 64; s.count *= 8) {
        for (int exclusive = 0; exclusive < 2; exclusive++) {
            const size_t bytes = s.count * sizeof(double);
            if (!bench_row(bytes, 2 * bytes, "%s", exclusive ? "exscan" : "scan"))
                continue;
            s.exclusive = exclusive;
            s.terms = bench_alloc(bytes);
            s.sums = bench_alloc(bytes);
            reset(&s);
            bench_measure(&(bench_race){&s, by_missive, .reset = reset, .check = check, .checks = 2,
                                        .cycle = 2, .produce = produce, .consume = consume,
                                        BENCH_RIVALS({exclusive ? "MPI_Exscan" : "MPI_Scan", by_mpi})});
        }
    }
    msv_comm_free(s.comms[0]);
    msv_comm_free(s.comms[1]);
}

BENCH_GROUP(turns) = {{"turns", "scans whose direction changes at each call", .order = 79}, run};
