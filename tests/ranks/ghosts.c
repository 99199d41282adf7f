/* Ghosts of a mesh whose points are dealt out at random. The ghosts are drawn at random too, with repeats. */
#include "support/exchanges.h"

enum { MAX_POINTS = 3000, MAX_GHOSTS = 1500, MAX_VALUES = MAX_POINTS + MAX_GHOSTS };

typedef struct mesh {
    uint64_t seed;
    size_t points, owned, ghosts;
    size_t point[MAX_VALUES]; /* the owned, then the ghosts */
    uint64_t ids[MAX_VALUES];
} mesh;

static size_t ghosts_on(const mesh *m, int rank) {
    return test_hash(m->seed + 77 * (uint64_t)rank) % (m->points / 2 + 1);
}

static size_t ghost_of(const mesh *m, int rank, size_t index) {
    return test_hash(m->seed << 32 ^ index << 8 ^ (uint64_t)rank) % m->points;
}

static msv_plan *mesh_plan(msv_comm *comm, mesh *m, uint64_t seed, size_t points) {
    const int me = msv_rank(comm);
    *m = (mesh){.seed = seed, .points = points};
    for (size_t point = points; point-- > 0;)
        if (test_hash(seed + point) % (uint64_t)msv_size(comm) == (uint64_t)me)
            m->point[m->owned++] = point;
    for (; m->ghosts < ghosts_on(m, me); m->ghosts++)
        m->point[m->owned + m->ghosts] = ghost_of(m, me, m->ghosts);
    for (size_t i = 0; i < m->owned + m->ghosts; i++)
        m->ids[i] = seed % 2 ? m->point[i] : m->point[i] * 0x9e3779b97f4a7c15U;
    return msv_plan_ghosts(comm, msv_span(m->ids, m->owned), msv_span(m->ids + m->owned, m->ghosts));
}

/* Three types in one message. */
static bool update_ghosts(msv_plan *plan, const mesh *m) {
    static char marks[MAX_VALUES];
    static double reals[MAX_VALUES];
    static float vectors[MAX_VALUES][3];
    const size_t count = m->owned + m->ghosts;
    for (size_t i = 0; i < count; i++) {
        const size_t point = i < m->owned ? m->point[i] : 0;
        marks[i] = (char)(point % 100);
        reals[i] = vectors[i][0] = vectors[i][2] = (float)point;
    }
    const msv_status status = msv_plan_run(
        plan, msv_span(marks, count), .also = msv_arrays(msv_span(reals, count), msv_span(vectors, count)));
    for (size_t i = 0; !status.error && i < count; i++)
        assert_true(marks[i] == (char)(m->point[i] % 100) && reals[i] == (double)m->point[i] &&
                    vectors[i][0] == reals[i] && vectors[i][2] == reals[i]);
    return !status.error;
}

/* Its result shows the order. */
static void chain(const void *left, void *right, size_t count, void *context) {
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)right)[i] += ((const uint64_t *)left)[i] * *(const uint64_t *)context;
}

static void reduce_ghosts(msv_comm *comm, msv_plan *plan, const mesh *m) {
    static uint64_t chained[MAX_VALUES], expected[MAX_POINTS], latest[MAX_POINTS];
    static int32_t pairs[MAX_VALUES][2], uses[MAX_POINTS];
    static int8_t bytes[MAX_VALUES][2]; /* they put the pairs out of alignment in the message */
    static float floats[MAX_VALUES][2];
    static double doubles[MAX_VALUES][2], singles[MAX_VALUES];
    uint64_t factor = 31;
    for (size_t point = 0; point < m->points; point++) {
        expected[point] = latest[point] = point;
        uses[point] = 1;
    }
    for (int rank = 0; rank < msv_size(comm); rank++) {
        for (size_t i = 0; i < ghosts_on(m, rank); i++) {
            const size_t point = ghost_of(m, rank, i);
            latest[point] = i << 8 | (uint64_t)rank;
            expected[point] = expected[point] * factor + latest[point];
            uses[point]++;
        }
    }
    const size_t count = m->owned + m->ghosts;
    for (size_t i = 0; i < count; i++) {
        chained[i] = i < m->owned ? m->point[i] : (i - m->owned) << 8 | (uint64_t)msv_rank(comm);
        pairs[i][0] = pairs[i][1] = 1;
        bytes[i][0] = bytes[i][1] = 1;
        singles[i] = doubles[i][0] = floats[i][0] = 1;
        doubles[i][1] = floats[i][1] = 2;
    }
    msv_plan_reduce(plan, msv_span(chained + m->owned, m->ghosts), MSV_CUSTOM,
                    .to = msv_span(chained, m->owned), .combine = chain, .context = &factor);
    msv_plan_reduce(plan, msv_as(int8_t, msv_span(bytes, count)), MSV_SUM, .width = 2,
                    .also = msv_arrays(msv_as(int32_t, msv_span(pairs, count)),
                                       msv_as(float, msv_span(floats, count)),
                                       msv_as(double, msv_span(doubles, count))));
    msv_plan_reduce(plan, msv_span(singles, count), MSV_SUM);
    for (size_t i = 0; i < count; i++) {
        const int32_t total = i < m->owned ? uses[m->point[i]] : 1;
        assert_true(pairs[i][0] == total && pairs[i][1] == total && bytes[i][1] == total);
        assert_true(singles[i] == total && doubles[i][0] == total && doubles[i][1] == 2 * total &&
                    floats[i][0] == doubles[i][0] && floats[i][1] == doubles[i][1]);
        assert_true(i >= m->owned || chained[i] == expected[m->point[i]]);
    }
    msv_plan_run(plan, msv_span(chained, count), .backward = true);
    for (size_t i = 0; i < m->owned; i++)
        assert_int_equal(chained[i], latest[m->point[i]]);
}

EXCHANGE_TEST(ghosts_of_any_type_go_both_ways) {
    static const size_t points[] = {1, 5, 40, 41, MAX_POINTS};
    static mesh m;
    for (uint64_t seed = 0; seed < MSV_LENGTH(points); seed++) {
        msv_plan *plan = mesh_plan(comm, &m, seed, points[seed]);
        assert_true(plan && update_ghosts(plan, &m));
        reduce_ghosts(comm, plan, &m);
        msv_plan_free(plan);
    }
}

/* The id's home rank finds the mistake. */
static void assert_one_rank_says(msv_comm *comm, const char *words) {
    const bool knows = msv_error_code(comm) != MSV_ERR_PEER;
    assert_error(comm, knows ? MSV_ERR_ARGUMENT : MSV_ERR_PEER, knows ? words : "");
    assert_int_equal(msv_sum(comm, knows), 1);
}

EXCHANGE_TEST(each_id_needs_one_owner) {
    const int me = msv_rank(comm);
    const short owned[] = {(short)me, 0};
    const long needed[] = {0, -77};
    assert_null(msv_plan_ghosts(comm, msv_span(owned, 1), msv_span(needed, me == 0 ? 2 : 1)));
    assert_one_rank_says(comm, "nobody owns id -77, which rank 0 needs (entry 1)");
    assert_null(msv_plan_ghosts(comm, msv_span(owned, me == msv_size(comm) - 1 ? 2 : 1), MSV_NONE));
    assert_one_rank_says(comm, "id 0 is owned twice: by rank 0 (entry 0) and by rank");
    assert_null(msv_plan_ghosts(comm, me == 0 ? msv_value(1.5) : msv_one(me), MSV_NONE));
    assert_blamed(comm, 0, MSV_ERR_TYPE, "the owned ids");
}

EXCHANGE_TEST(ranks_must_give_arrays_alike) {
    const int me = msv_rank(comm), last = msv_size(comm) - 1;
    if (last == 0)
        return;
    msv_plan *plan = msv_plan_ghosts(comm, msv_one(me), msv_span(&last, me == 0));
    double u[4] = {me, -1};
    msv_plan_run(plan, me == 0 ? msv_as(long, msv_span(u, 2)) : msv_span(u, 2));
    if (me == 0)
        assert_error(comm, MSV_ERR_TYPE, "double");
    msv_plan_run(plan, msv_span(u, 4), .width = me == last ? 2 : 1);
    if (me == 0)
        assert_error(comm, MSV_ERR_TRUNCATE, "2 x double");
    assert_true(u[1] == -1);
    msv_plan_run(plan, msv_span(u, 4), .width = me == 0 ? 2 : 1);
    if (me == 0)
        assert_error(comm, MSV_ERR_COUNT, "sent 8 bytes");
    msv_plan_free(plan);
}

/* What is allowed is for the first step, and for the few messages that can be unexpected at once. */
EXCHANGE_TEST(runs_allocate_nothing) {
    static mesh m;
    static double u[2][MAX_VALUES];
    static ledger account;
    enum { STEPS = 200 };
    msv_plan *plan = mesh_plan(comm, &m, 3, 400);
    ledger_open(&account);
    for (int step = 0; step < STEPS; step++) {
        msv_plan_begin(plan, msv_span(u[step % 2], MAX_VALUES),
                       .also = msv_arrays(msv_span(u[1 - step % 2], MAX_VALUES)));
        msv_plan_end(plan);
        msv_plan_reduce(plan, msv_span(u[0], MAX_VALUES), MSV_MAX);
    }
    ledger_close();
    assert_in_range(account.requests, 0, 10 * (msv_size(comm) - 1));
    msv_plan_free(plan);
}

static bool make_and_run(msv_comm *comm) {
    static mesh m;
    msv_plan *plan = mesh_plan(comm, &m, 2, 20);
    const bool succeeded = plan && update_ghosts(plan, &m);
    msv_plan_free(plan);
    return succeeded;
}

EXCHANGE_TEST(ghosts_survive_any_allocation_failing) {
    if (msv_size(comm) <= 3)
        refuse_each_allocation(comm, make_and_run);
}

RANK_TESTS(ghosts, cmocka_unit_test(ghosts_of_any_type_go_both_ways),
           cmocka_unit_test(each_id_needs_one_owner), cmocka_unit_test(ranks_must_give_arrays_alike),
           cmocka_unit_test(runs_allocate_nothing), cmocka_unit_test(ghosts_survive_any_allocation_failing));
