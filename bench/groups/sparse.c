/* Exchanges with unknown senders: of blocks, and of particles that each have a destination. */
#include "compare/compare.h"
#include "groups/shared.h"

#include <string.h>

/* The arguments of an all-to-all-v, with an entry for each rank. */
typedef struct tables {
    int *send_counts, *send_starts, *recv_counts, *recv_starts;
} tables;

static int *new_table(void) {
    return bench_alloc((size_t)bench_job.size * sizeof(int));
}

static tables new_tables(void) {
    return (tables){new_table(), new_table(), new_table(), new_table()};
}

#if MSV_HAVE_MPI
static size_t add_up(const int *counts, int *starts) {
    int total = 0;
    for (int rank = 0; rank < bench_job.size; total += counts[rank++])
        starts[rank] = total;
    return (size_t)total;
}

/* Gives how much will arrive. */
static size_t exchange_counts(const tables *t) {
    MPI_Alltoall(t->send_counts, 1, MPI_INT, t->recv_counts, 1, MPI_INT, MPI_COMM_WORLD);
    return add_up(t->recv_counts, t->recv_starts);
}

static void exchange_data(const tables *t, const void *sent, void *arrived, MPI_Datatype type) {
    MPI_Alltoallv(sent, t->send_counts, t->send_starts, type, arrived, t->recv_counts, t->recv_starts, type,
                  MPI_COMM_WORLD);
}
#endif

/* Each rank sends to the next two, or to as many others as there are. */
enum { MOST_PARTNERS = 2 };

typedef struct exchange {
    size_t count; /* of doubles for each partner */
    int partners, to[MOST_PARTNERS];
    double *sent[MOST_PARTNERS]; /* one after the other */
    /* What came: who sent, how much, and the values in that order. */
    size_t senders;
    int *sources, *counts;
    msv_vec(double) arrived;
    tables tables;
    int tag;
} exchange;

BENCH_LOOP(by_missive, exchange *e,
           msv_exchange_sparse(bench_job.world, msv_span(e->to, e->partners),
                               ((msv_buffer[]){msv_span(e->sent[0], e->count),
                                               msv_span(e->sent[1], e->count)}),
                               msv_into(&e->arrived), .sources = msv_span(e->sources, bench_job.size),
                               .counts = msv_span(e->counts, bench_job.size), .senders = &e->senders))

#if MSV_HAVE_MPI
static void note_sender(exchange *e, int source, int count) {
    e->sources[e->senders] = source;
    e->counts[e->senders++] = count;
}

static void receive_any(exchange *e) {
    int found = 0;
    int count = 0;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Status status;
    MPI_Improbe(MPI_ANY_SOURCE, e->tag, MPI_COMM_WORLD, &found, &message, &status);
    if (!found)
        return;
    MPI_Get_count(&status, MPI_DOUBLE, &count);
    MPI_Mrecv(e->arrived.data + e->arrived.len, count, MPI_DOUBLE, &message, MPI_STATUS_IGNORE);
    e->arrived.len += (size_t)count;
    note_sender(e, status.MPI_SOURCE, count);
}

/* NBX. It leaves the messages in order of arrival. Two tags keep a round's from those of the next. */
static void reach_consensus(exchange *e) {
    MPI_Request sends[MOST_PARTNERS];
    MPI_Request barrier = MPI_REQUEST_NULL;
    e->tag ^= 1;
    for (int i = 0; i < e->partners; i++)
        MPI_Issend(e->sent[i], (int)e->count, MPI_DOUBLE, e->to[i], e->tag, MPI_COMM_WORLD, &sends[i]);
    e->senders = e->arrived.len = 0;
    for (int matched = 0; !matched; MPI_Testall(e->partners, sends, &matched, bench_no_statuses()))
        receive_any(e);
    MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    for (int done = 0; !done; MPI_Test(&barrier, &done, MPI_STATUS_IGNORE))
        receive_any(e);
}

static void exchange_with_all(exchange *e) {
    const tables *t = &e->tables;
    memset(t->send_counts, 0, (size_t)bench_job.size * sizeof(int));
    for (int i = 0; i < e->partners; i++) {
        t->send_counts[e->to[i]] = (int)e->count;
        t->send_starts[e->to[i]] = i * (int)e->count;
    }
    e->arrived.len = exchange_counts(t);
    e->senders = 0;
    for (int rank = 0; rank < bench_job.size; rank++)
        if (t->recv_counts[rank])
            note_sender(e, rank, t->recv_counts[rank]);
    exchange_data(t, e->sent[0], e->arrived.data, MPI_DOUBLE);
}

BENCH_LOOP(by_consensus, exchange *e, reach_consensus(e))
BENCH_LOOP(by_alltoall, exchange *e, exchange_with_all(e))
#endif

static void produce(void *state) {
    const exchange *e = state;
    bench_rewrite(e->sent[0], (size_t)e->partners * e->count * sizeof(double));
}

static void consume(void *state) {
    const exchange *e = state;
    bench_read(e->arrived.data, e->arrived.len * sizeof(double));
}

static void reset(void *state) {
    exchange *e = state;
    for (int i = 0; i < e->partners; i++)
        bench_fill(e->sent[i], e->count * sizeof(double), bench_seed(bench_job.rank, (size_t)e->to[i]));
    memset(e->arrived.data, BENCH_POISON, e->arrived.cap * sizeof(double));
    e->senders = e->arrived.len = 0;
}

static bool check(void *state) {
    const exchange *e = state;
    bool right = e->senders == (size_t)e->partners && e->arrived.len == e->senders * e->count;
    for (size_t i = 0; right && i < e->senders; i++)
        right = e->counts[i] == (int)e->count && (i == 0 || e->sources[i] != e->sources[i - 1]) &&
                bench_filled(e->arrived.data + i * e->count, e->count * sizeof(double),
                             bench_seed(e->sources[i], (size_t)bench_job.rank));
    return right;
}

static void race(size_t bytes) {
    if (!bench_row(bytes, 2 * MOST_PARTNERS * bytes, "unknown senders"))
        return;
    exchange e = {.count = bytes / sizeof(double),
                  .partners = bench_job.size > MOST_PARTNERS ? MOST_PARTNERS : 1,
                  .sources = new_table(),
                  .counts = new_table(),
                  .tables = new_tables()};
    double *sent = bench_alloc(MOST_PARTNERS * bytes);
    for (int i = 0; i < MOST_PARTNERS; i++) {
        e.to[i] = (bench_job.rank + 1 + i) % bench_job.size;
        e.sent[i] = sent + (size_t)i * e.count;
    }
    msv_vec_reserve(&e.arrived, MOST_PARTNERS * e.count);
    bench_measure(&(bench_race){&e, by_missive, .reset = reset, .check = check, .produce = produce,
                                .consume = consume,
                                BENCH_RIVALS({"consensus", by_consensus}, {"all-to-all", by_alltoall})});
    msv_vec_free(&e.arrived);
}

typedef struct particle {
    double position[3];
    int source, index;
} particle;

typedef struct swarm {
    size_t count;
    unsigned leaving;
    particle *mine, *sorted;
    particle **cursors; /* where the next one for each rank goes */
    int *homes;
    msv_vec(particle) arrived;
    tables tables;
    BENCH_IF_MPI(MPI_Datatype type;)
} swarm;

BENCH_LOOP(route_by_missive, swarm *s,
           msv_route(bench_job.world, msv_span(s->mine, s->count), msv_span(s->homes, s->count),
                     msv_into(&s->arrived)))

#if MSV_HAVE_MPI
/* A counting sort, which puts those that stay straight into their place. */
static void sort_and_exchange(swarm *s) {
    const swarm kept = *s;
    const tables *t = &kept.tables;
    const int me = bench_job.rank;
    memset(t->send_counts, 0, (size_t)bench_job.size * sizeof(int));
    for (size_t i = 0; i < kept.count; i++)
        t->send_counts[kept.homes[i]]++;
    s->arrived.len = exchange_counts(t);
    t->send_counts[me] = t->recv_counts[me] = 0;
    add_up(t->send_counts, t->send_starts);
    for (int rank = 0; rank < bench_job.size; rank++)
        kept.cursors[rank] =
            rank == me ? kept.arrived.data + t->recv_starts[me] : kept.sorted + t->send_starts[rank];
    for (size_t i = 0; i < kept.count; i++)
        *kept.cursors[kept.homes[i]]++ = kept.mine[i];
    exchange_data(t, kept.sorted, kept.arrived.data, kept.type);
}

BENCH_LOOP(route_by_hand, swarm *s, sort_and_exchange(s))
#endif

static int home_of(const swarm *s, int source, size_t index) {
    uint64_t seed = (uint64_t)source << 32 | index;
    const uint64_t random = bench_random(&seed) >> 16;
    return random % s->leaving ? source : (int)(random / s->leaving % (uint64_t)bench_job.size);
}

static particle particle_of(int source, size_t index) {
    return (particle){{source, (double)index, (double)bench_epoch}, source, (int)index};
}

static void produce_swarm(void *state) {
    const swarm *s = state;
    bench_rewrite(s->mine, s->count * sizeof(particle));
}

static void consume_swarm(void *state) {
    const swarm *s = state;
    bench_read(s->arrived.data, s->arrived.len * sizeof(particle));
}

static void reset_swarm(void *state) {
    swarm *s = state;
    for (size_t i = 0; i < s->count; i++)
        s->mine[i] = particle_of(bench_job.rank, i);
    memset(s->arrived.data, BENCH_POISON, s->arrived.cap * sizeof(particle));
    s->arrived.len = 0;
}

static bool check_swarm(void *state) {
    const swarm *s = state;
    size_t next = 0;
    for (int source = 0; source < bench_job.size; source++) {
        for (size_t i = 0; i < s->count; i++) {
            const particle expected = particle_of(source, i);
            if (home_of(s, source, i) == bench_job.rank &&
                (next == s->arrived.len || memcmp((const char *)&s->arrived.data[next++],
                                                  (const char *)&expected, sizeof expected) != 0))
                return false;
        }
    }
    return next == s->arrived.len;
}

void bench_route_row(const char *name, unsigned leaving, size_t count) {
    const size_t bytes = count * sizeof(particle);
    if (!bench_row(bytes, 5 * bytes, "%s", name))
        return;
    swarm s = {.count = count,
               .leaving = leaving,
               .mine = bench_alloc(bytes),
               .sorted = bench_alloc(bytes),
               .cursors = bench_alloc((size_t)bench_job.size * sizeof(particle *)),
               .homes = bench_alloc(count * sizeof(int)),
               .tables = new_tables()};
    for (size_t i = 0; i < count; i++)
        s.homes[i] = home_of(&s, bench_job.rank, i);
    msv_vec_reserve(&s.arrived, 1);
    route_by_missive(&s, 1); /* makes room for all sides */
    BENCH_IF_MPI(MPI_Type_contiguous(sizeof(particle), MPI_BYTE, &s.type); MPI_Type_commit(&s.type);)
    bench_measure(&(bench_race){&s, route_by_missive, .reset = reset_swarm, .check = check_swarm,
                                .produce = produce_swarm, .consume = consume_swarm,
                                BENCH_RIVALS({"sort and MPI_Alltoallv", route_by_hand})});
    BENCH_IF_MPI(MPI_Type_free(&s.type);)
    msv_vec_free(&s.arrived);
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
