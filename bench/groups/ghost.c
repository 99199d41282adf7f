/* Ghosts of an unstructured mesh. Each rank needs a quarter of the next rank's points, in no order. */
#include "compare/compare.h"

#include <string.h>

enum { POINTS_PER_GHOST = 4 };

typedef struct mesh {
    size_t owned, ghosts;
    int reader, owner; /* the ranks before and after this one */
    double *values;    /* the owned points, then the ghosts */
    double *packed;
    const int *wanted; /* the points that each rank takes from the next */
    int64_t *ids;      /* as `values` */
    msv_plan *plan;
} mesh;

static void update_by_missive(void *state, size_t rounds) {
    for (const mesh *m = state; rounds--;) {
        bench_produce(m->values, m->owned * sizeof(double));
        msv_plan_begin(m->plan, msv_span(m->values, m->owned + m->ghosts));
        msv_plan_end(m->plan);
        bench_consume(m->values + m->owned, m->ghosts * sizeof(double));
    }
}

static void add_by_missive(void *state, size_t rounds) {
    for (const mesh *m = state; rounds--;) {
        bench_produce(m->values + m->owned, m->ghosts * sizeof(double));
        msv_plan_reduce(m->plan, msv_span(m->values, m->owned + m->ghosts), MSV_SUM);
        bench_consume(m->values, m->owned * sizeof(double));
    }
}

static msv_plan *new_plan(const mesh *m) {
    return msv_plan_ghosts(bench_job.world, msv_span(m->ids, m->owned),
                           msv_span(m->ids + m->owned, m->ghosts));
}

static void plan_by_missive(void *state, size_t rounds) {
    while (rounds--)
        msv_plan_free(new_plan(state));
}

#if MSV_HAVE_MPI
/* The ghosts of one owner are contiguous, so they are received where they belong. */
static void update_by_hand(void *state, size_t rounds) {
    for (const mesh *m = state; rounds--;) {
        bench_produce(m->values, m->owned * sizeof(double));
        MPI_Request requests[2];
        MPI_Irecv(m->values + m->owned, (int)m->ghosts, MPI_DOUBLE, m->owner, 0, MPI_COMM_WORLD,
                  &requests[0]);
        double *restrict packed = m->packed;
        for (size_t i = 0; i < m->ghosts; i++)
            packed[i] = m->values[m->wanted[i]];
        MPI_Isend(packed, (int)m->ghosts, MPI_DOUBLE, m->reader, 0, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, bench_no_statuses());
        bench_consume(m->values + m->owned, m->ghosts * sizeof(double));
    }
}

static void add_by_hand(void *state, size_t rounds) {
    for (const mesh *m = state; rounds--;) {
        bench_produce(m->values + m->owned, m->ghosts * sizeof(double));
        MPI_Request requests[2];
        MPI_Irecv(m->packed, (int)m->ghosts, MPI_DOUBLE, m->reader, 0, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(m->values + m->owned, (int)m->ghosts, MPI_DOUBLE, m->owner, 0, MPI_COMM_WORLD,
                  &requests[1]);
        MPI_Waitall(2, requests, bench_no_statuses());
        const double *restrict packed = m->packed;
        for (size_t i = 0; i < m->ghosts; i++)
            m->values[m->wanted[i]] += packed[i];
        bench_consume(m->values, m->owned * sizeof(double));
    }
}
#endif

/* A point starts as its id, and a ghost as a half. */
static void reset(void *state) {
    const mesh *m = state;
    for (size_t i = 0; i < m->owned + m->ghosts; i++)
        m->values[i] = i < m->owned ? (double)m->ids[i] : 0.5;
}

static bool updated(void *state) {
    const mesh *m = state;
    bool right = true;
    for (size_t i = 0; i < m->owned + m->ghosts; i++)
        right &= m->values[i] == (double)m->ids[i];
    return right;
}

static bool added(void *state) {
    const mesh *m = state;
    bool right = true;
    for (size_t i = 0; i < m->owned; i++)
        right &= m->values[m->wanted[i]] == (double)m->ids[m->wanted[i]] + (i < m->ghosts ? 0.5 : 0);
    return right;
}

static void race(const char *name, bench_race sides) {
    static const size_t counts[] = {100, 3000, 100000};
    for (size_t k = 0; k < MSV_LENGTH(counts); k++) {
        mesh m = {POINTS_PER_GHOST * counts[k], counts[k],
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
        sides.state = &m;
        bench_measure(&sides);
        msv_plan_free(m.plan);
    }
}

static void run(void) {
    race("update", (bench_race){.missive = update_by_missive,
                                .reset = reset,
                                .check = updated,
                                BENCH_RIVALS({"hand packing", update_by_hand})});
}

static void run_rest(void) {
    race("add into owners", (bench_race){.missive = add_by_missive,
                                         .reset = reset,
                                         .check = added,
                                         BENCH_RIVALS({"hand packing", add_by_hand})});
    race("make the plan", (bench_race){.missive = plan_by_missive});
}

BENCH_GROUP(ghost) = {{"ghost", "ghosts of a mesh, by unsorted index", .order = 33}, run};
BENCH_GROUP(ghost_rest) = {{"ghost-rest", "adding ghosts into owners, and making the plan", .order = 83},
                           run_rest};
