/* Ghosts of an unstructured mesh. Each rank needs a quarter of the next rank's points, in no order. */
#include "compare/compare.h"

enum { POINTS_PER_GHOST = 4 };

typedef struct mesh {
    size_t owned, ghosts;
    bool adds;
    int reader, owner; /* the ranks before and after this one */
    double *values;    /* the owned points, then the ghosts */
    double *packed;
    const int *wanted; /* the points that each rank takes from the next */
    int64_t *ids;      /* as `values` */
    msv_plan *plan;
    BENCH_IF_MPI(MPI_Request persistent[2];)
} mesh;

static msv_plan *new_plan(const mesh *m) {
    return msv_plan_ghosts(bench_job.world, msv_span(m->ids, m->owned),
                           msv_span(m->ids + m->owned, m->ghosts));
}

#define POINTS msv_span(m->values, m->owned + m->ghosts)
BENCH_LOOP(update_by_missive, const mesh *m, msv_plan_begin(m->plan, POINTS); msv_plan_end(m->plan))
BENCH_LOOP(add_by_missive, const mesh *m, msv_plan_reduce(m->plan, POINTS, MSV_SUM))
BENCH_LOOP(plan_by_missive, const mesh *m, msv_plan_free(new_plan(m)))

#if MSV_HAVE_MPI
/* The ghosts of one owner are contiguous, so they need no packing. */
#define AT_GHOSTS m->values + m->owned, (int)m->ghosts, MPI_DOUBLE, m->owner, 0, MPI_COMM_WORLD
#define AT_OWNER m->packed, (int)m->ghosts, MPI_DOUBLE, m->reader, 0, MPI_COMM_WORLD
#define RECEIVE(call, request) (m->adds ? call(AT_OWNER, request) : call(AT_GHOSTS, request))
#define SEND(call, request) (m->adds ? call(AT_GHOSTS, request) : call(AT_OWNER, request))

static void gather(double *restrict packed, const double *values, const int *wanted, size_t count) {
    for (size_t i = 0; i < count; i++)
        packed[i] = values[wanted[i]];
}

MSV_INLINE void exchange(mesh *m, bool persistent) {
    MPI_Request plain[2];
    MPI_Request *requests = persistent ? m->persistent : plain;
    persistent ? MPI_Start(&requests[0]) : RECEIVE(MPI_Irecv, &requests[0]);
    if (!m->adds)
        gather(m->packed, m->values, m->wanted, m->ghosts);
    persistent ? MPI_Start(&requests[1]) : SEND(MPI_Isend, &requests[1]);
    MPI_Waitall(2, requests, bench_no_statuses());
    for (size_t i = 0, count = m->adds ? m->ghosts : 0; i < count; i++)
        m->values[m->wanted[i]] += m->packed[i];
}

BENCH_LOOP(by_hand, mesh *m, exchange(m, false))
BENCH_LOOP(by_persistent, mesh *m, exchange(m, true))

static void make_requests(mesh *m) {
    RECEIVE(MPI_Recv_init, &m->persistent[0]);
    SEND(MPI_Send_init, &m->persistent[1]);
}
#endif

/* A solver sweeps all its points, not only those that others read. */
static void touch(const mesh *m, bool writes) {
    const bool of_ghosts = writes == m->adds;
    bench_touch_rows(m->values + (of_ghosts ? m->owned : 0), 1, of_ghosts ? m->ghosts : m->owned, 0, writes);
}

static void produce(void *state) {
    touch(state, true);
}

static void consume(void *state) {
    touch(state, false);
}

static double value_of(const mesh *m, size_t point) {
    return (double)(bench_epoch << 32) + (double)m->ids[point];
}

/* The side that sends starts with the points' values, and the other with halves. */
static void reset(void *state) {
    const mesh *m = state;
    for (size_t i = 0; i < m->owned + m->ghosts; i++)
        m->values[i] = (i < m->owned) != m->adds ? value_of(m, i) : 0.5;
}

static bool check(void *state) {
    const mesh *m = state;
    bool right = true;
    for (size_t i = 0; i < m->owned + m->ghosts; i++) {
        if (m->adds && i < m->owned)
            right &= m->values[m->wanted[i]] == 0.5 + (i < m->ghosts ? value_of(m, (size_t)m->wanted[i]) : 0);
        else
            right &= m->values[i] == value_of(m, i);
    }
    return right;
}

static void race(const char *name, bench_loop *missive) {
    static const size_t counts[] = {100, 3000, 100000};
    for (size_t k = 0; k < MSV_LENGTH(counts); k++) {
        mesh m = {POINTS_PER_GHOST * counts[k], counts[k], missive == add_by_missive,
                  (bench_job.rank + bench_job.size - 1) % bench_job.size,
                  .owner = (bench_job.rank + 1) % bench_job.size};
        const size_t points = m.owned + m.ghosts;
        if (!bench_row(m.ghosts * sizeof(double), 4 * points * sizeof(double), "%s %zu", name, m.ghosts))
            continue;
        m.values = bench_alloc(points * sizeof(double));
        m.packed = bench_alloc(m.ghosts * sizeof(double));
        m.ids = bench_alloc(points * sizeof(int64_t));
        m.wanted = bench_shuffled(m.owned, 1);
        for (size_t i = 0; i < points; i++)
            m.ids[i] = (int64_t)(i < m.owned ? (size_t)bench_job.rank * m.owned + i
                                             : (size_t)m.owner * m.owned + (size_t)m.wanted[i - m.owned]);
        m.plan = new_plan(&m);
        BENCH_IF_MPI(make_requests(&m);)
        if (missive == plan_by_missive)
            bench_measure(&(bench_race){&m, .missive = missive});
        else
            bench_measure(&(bench_race){
                &m, missive, .reset = reset, .check = check, .produce = produce, .consume = consume,
                BENCH_RIVALS({"hand packing", by_hand}, {"persistent hand packing", by_persistent})});
        BENCH_IF_MPI(MPI_Request_free(&m.persistent[0]); MPI_Request_free(&m.persistent[1]);)
        msv_plan_free(m.plan);
    }
}

static void run(void) {
    race("update", update_by_missive);
}

static void run_rest(void) {
    race("add into owners", add_by_missive);
    race("make the plan", plan_by_missive);
}

BENCH_GROUP(ghost) = {{"ghost", "ghosts of a mesh, by unsorted index", .order = 33}, run};
BENCH_GROUP(ghost_rest) = {{"ghost-rest", "adding ghosts into owners, and making the plan", .order = 83},
                           run_rest};
