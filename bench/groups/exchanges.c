/* Exchanges whose sizes or partners may change from call to call, and the same as a plan. */
#include "compare/compare.h"

#include <string.h>

enum { BELOW, ABOVE, SIDES };

/* A block of doubles for each peer, and one from each. */
typedef struct exchange {
    size_t count; /* in a block */
    int blocks;
    int *to, *from;
    double *sent, *arrived;
    msv_buffer *send, *recv;
    msv_plan *plan;
    BENCH_IF_MPI(MPI_Request *requests;)
} exchange;

#define EXCHANGE_LOOP(function, ...)                             \
    static void function(void *state, size_t rounds) {           \
        for (const exchange *e = state; rounds--;) {             \
            const size_t doubles = (size_t)e->blocks * e->count; \
            bench_produce(e->sent, doubles * sizeof(double));    \
            __VA_ARGS__;                                         \
            bench_consume(e->arrived, doubles * sizeof(double)); \
        }                                                        \
    }

EXCHANGE_LOOP(with_all, msv_exchange(bench_job.world, e->send, e->recv))
EXCHANGE_LOOP(with_neighbours, msv_exchange_neighbours(bench_job.world, msv_span(e->to, SIDES), e->send,
                                                       e->recv, .from = msv_span(e->from, SIDES)))
EXCHANGE_LOOP(by_plan, msv_plan_run(e->plan, msv_span(e->sent, doubles), .to = msv_span(e->arrived, doubles)))

#if MSV_HAVE_MPI
static void send_and_receive(const exchange *e) {
    for (int i = 0; i < e->blocks; i++)
        MPI_Irecv(e->arrived + (size_t)i * e->count, (int)e->count, MPI_DOUBLE, e->from[i], 0, MPI_COMM_WORLD,
                  &e->requests[i]);
    for (int i = 0; i < e->blocks; i++)
        MPI_Isend(e->sent + (size_t)i * e->count, (int)e->count, MPI_DOUBLE, e->to[i], 0, MPI_COMM_WORLD,
                  &e->requests[e->blocks + i]);
    MPI_Waitall(2 * e->blocks, e->requests, bench_no_statuses());
}

EXCHANGE_LOOP(by_messages, send_and_receive(e))
EXCHANGE_LOOP(by_alltoall, MPI_Alltoall(e->sent, (int)e->count, MPI_DOUBLE, e->arrived, (int)e->count,
                                        MPI_DOUBLE, MPI_COMM_WORLD))
#endif

/* Of the block at `index` in a list of peers: how many went between the same two ranks before it. */
static uint64_t seed_of(int from, int to, const int *peers, int index) {
    uint64_t earlier = 0;
    for (int i = 0; i < index; i++)
        earlier += peers[i] == peers[index];
    return ((uint64_t)from << 32 | (uint64_t)to) * SIDES + earlier;
}

static void reset(void *state) {
    const exchange *e = state;
    for (int i = 0; i < e->blocks; i++)
        bench_fill(e->sent + (size_t)i * e->count, e->count * sizeof(double),
                   seed_of(bench_job.rank, e->to[i], e->to, i));
    memset(e->arrived, BENCH_POISON, (size_t)e->blocks * e->count * sizeof(double));
}

static bool check(void *state) {
    const exchange *e = state;
    bool right = true;
    for (int i = 0; i < e->blocks; i++)
        right &= bench_filled(e->arrived + (size_t)i * e->count, e->count * sizeof(double),
                              seed_of(e->from[i], bench_job.rank, e->from, i));
    return right;
}

static msv_plan *new_plan(const exchange *e) {
    const size_t count = e->count;
    msv_layout *below = msv_layout_subarray(double, {SIDES * count, 0, count});
    msv_layout *above = msv_layout_subarray(double, {SIDES * count, count, count});
    const msv_plan_entry entries[] = {{e->to[BELOW], below, NULL},
                                      {e->to[ABOVE], above, NULL},
                                      {e->from[BELOW], NULL, below},
                                      {e->from[ABOVE], NULL, above}};
    msv_plan *plan = msv_plan_new(bench_job.world, entries, MSV_LENGTH(entries));
    msv_layout_free(below);
    msv_layout_free(above);
    return plan;
}

static void exchange_row(const char *name, bench_loop *missive, size_t bytes) {
    const int ranks = bench_job.size;
    const bool in_ring = missive != with_all;
    const size_t blocks = in_ring ? SIDES : (size_t)ranks;
    if (!bench_row(bytes, 2 * blocks * bytes, "%s", name))
        return;
    exchange e = {.count = bytes / sizeof(double),
                  .blocks = (int)blocks,
                  .to = bench_alloc(blocks * sizeof(int)),
                  .from = bench_alloc(blocks * sizeof(int)),
                  .sent = bench_alloc(blocks * bytes),
                  .arrived = bench_alloc(blocks * bytes),
                  .send = bench_alloc(blocks * sizeof(msv_buffer)),
                  .recv = bench_alloc(blocks * sizeof(msv_buffer))};
    BENCH_IF_MPI(e.requests = bench_alloc(2 * blocks * sizeof(MPI_Request));)
    for (int i = 0; i < e.blocks; i++) {
        const int step = i == BELOW ? -1 : 1;
        e.to[i] = in_ring ? (bench_job.rank + ranks + step) % ranks : i;
        e.from[i] = in_ring ? (bench_job.rank + ranks - step) % ranks : i;
        e.send[i] = msv_span(e.sent + (size_t)i * e.count, e.count);
        e.recv[i] = msv_span(e.arrived + (size_t)i * e.count, e.count);
    }
    e.plan = missive == by_plan ? new_plan(&e) : NULL;
    bench_measure(&(bench_race){&e, missive, .reset = reset, .check = check,
                                BENCH_RIVALS({"MPI_Irecv and MPI_Isend", by_messages},
                                             {"MPI_Alltoall", in_ring ? NULL : by_alltoall})});
    msv_plan_free(e.plan);
}

typedef struct particle {
    double position[3];
    int source, index;
} particle;

/* Each particle goes to a random rank, or one in `leaving` does and the rest stay. */
typedef struct swarm {
    size_t count;
    unsigned leaving;
    particle *mine, *sorted;
    int *homes;
    msv_vec(particle) arrived;
    int *tables; /* four, with an entry for each rank */
    BENCH_IF_MPI(MPI_Datatype type;)
} swarm;

static int home_of(const swarm *s, int source, size_t index) {
    uint64_t seed = (uint64_t)source << 32 | index;
    const uint64_t random = bench_random(&seed) >> 16;
    return random % s->leaving ? source : (int)(random / s->leaving % (uint64_t)bench_job.size);
}

static void route_by_missive(void *state, size_t rounds) {
    for (swarm *s = state; rounds--;) {
        bench_produce(s->mine, s->count * sizeof(particle));
        msv_route(bench_job.world, msv_span(s->mine, s->count), msv_span(s->homes, s->count),
                  msv_into(&s->arrived));
        bench_consume(s->arrived.data, s->arrived.len * sizeof(particle));
    }
}

#if MSV_HAVE_MPI
static size_t add_up(const int *counts, int *starts) {
    int total = 0;
    for (int rank = 0; rank < bench_job.size; total += counts[rank++])
        starts[rank] = total;
    return (size_t)total;
}

static void route_by_hand(void *state, size_t rounds) {
    swarm *s = state;
    const size_t ranks = (size_t)bench_job.size;
    const size_t count = s->count;
    int *send_counts = s->tables;
    int *send_starts = send_counts + ranks;
    int *recv_counts = send_starts + ranks;
    int *recv_starts = recv_counts + ranks;
    while (rounds--) {
        bench_produce(s->mine, count * sizeof(particle));
        memset(send_counts, 0, ranks * sizeof *send_counts);
        for (size_t i = 0; i < count; i++)
            send_counts[s->homes[i]]++;
        add_up(send_counts, send_starts);
        for (size_t i = 0; i < count; i++)
            s->sorted[send_starts[s->homes[i]]++] = s->mine[i];
        add_up(send_counts, send_starts);
        MPI_Alltoall(send_counts, 1, MPI_INT, recv_counts, 1, MPI_INT, MPI_COMM_WORLD);
        s->arrived.len = add_up(recv_counts, recv_starts);
        MPI_Alltoallv(s->sorted, send_counts, send_starts, s->type, s->arrived.data, recv_counts, recv_starts,
                      s->type, MPI_COMM_WORLD);
        bench_consume(s->arrived.data, s->arrived.len * sizeof(particle));
    }
}
#endif

static particle particle_of(int source, size_t index) {
    return (particle){{source, (double)index, 0.5}, source, (int)index};
}

static void reset_swarm(void *state) {
    swarm *s = state;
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

static void route_row(const char *name, unsigned leaving, size_t count) {
    const size_t bytes = count * sizeof(particle);
    if (!bench_row(bytes, 5 * bytes, "%s", name))
        return;
    swarm s = {.count = count,
               .leaving = leaving,
               .mine = bench_alloc(bytes),
               .sorted = bench_alloc(bytes),
               .homes = bench_alloc(count * sizeof(int)),
               .tables = bench_alloc(4 * (size_t)bench_job.size * sizeof(int))};
    for (size_t i = 0; i < count; i++) {
        s.mine[i] = particle_of(bench_job.rank, i);
        s.homes[i] = home_of(&s, bench_job.rank, i);
    }
    msv_vec_reserve(&s.arrived, 1);
    route_by_missive(&s, 1); /* makes room for all sides */
    BENCH_IF_MPI(MPI_Type_contiguous(sizeof(particle), MPI_BYTE, &s.type); MPI_Type_commit(&s.type);)
    bench_measure(&(bench_race){&s, route_by_missive, .reset = reset_swarm, .check = check_swarm,
                                BENCH_RIVALS({"sort and MPI_Alltoallv", route_by_hand})});
    BENCH_IF_MPI(MPI_Type_free(&s.type);)
    msv_vec_free(&s.arrived);
}

static void run(void) {
    static const size_t sizes[] = {8, BENCH_KIB, 64 * BENCH_KIB, 4 * BENCH_MIB};
    for (size_t i = 0; i < MSV_LENGTH(sizes); i++) {
        exchange_row("exchange", with_all, sizes[i]);
        exchange_row("neighbours in a ring", with_neighbours, sizes[i]);
        exchange_row("plan of a ring", by_plan, sizes[i]);
    }
    for (size_t count = 16; count <= 65536; count *= 64) {
        route_row("route all particles", 1, count);
        route_row("route 1 particle in 16", 16, count);
    }
}

BENCH_GROUP(exchanges) = {{"exchanges", "with all ranks, with neighbours, and routing", .order = 84}, run};
