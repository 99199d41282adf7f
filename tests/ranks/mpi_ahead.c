/* Ranks leave rooted collectives, and free communicators, without waiting for those that they do not need. */
#include "support/ranks.h"
#include "support/trials.h"
#include "support/workload.h"

#include <missive/mpi.h>

enum { AHEAD = 64, SMALL = 1024 };

static void skip_if_mpi_decides(void) {
    if (!collectives_are_checked())
        skip();
}

/* The ranks that are held start only once the others have made all their calls. */
static void run_ahead(operation what, size_t bytes, int root, bool is_held) {
    msv_comm *world = test_world();
    msv_barrier(world);
    if (is_held)
        MPI_Barrier(MPI_COMM_WORLD);
    for (int call = 0; call < AHEAD; call++) {
        trial_plan plan = workload_plan(world, what, bytes, test_random());
        plan.root = root;
        plan.nonblocking = call % 8 == 7;
        assert_no_problem(trial_run(world, &plan));
    }
    if (!is_held)
        MPI_Barrier(MPI_COMM_WORLD);
}

static bool is_on_last_node(void) {
    msv_comm *world = test_world();
    msv_comm *node = msv_split_node(world);
    const int me = msv_rank(world);
    const int highest = strcmp(msv_transport(node), "node") == 0 ? msv_max(node, me) : me;
    msv_comm_free(node);
    return highest == msv_size(world) - 1;
}

/* A rank that passes data on waits for it. So in a tree and between nodes, those whose data another rank
 * relays cannot be held while that one runs ahead. */
static void run_ahead_at_each_size(operation what) {
    skip_if_mpi_decides();
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    const int last = msv_size(world) - 1;
    const bool is_one_node = strcmp(msv_transport(world), "node") == 0;
    const bool is_flat = last < 2 || (is_one_node && !getenv("MISSIVE_FAN_IN"));
    const operation_facts *facts = &operations[what];
    const bool is_scan = !facts->from_root && !facts->to_root;
    if (is_scan && getenv("TEST_PLACEMENT"))
        skip();
    const size_t blocks =
        what == DO_BCAST || what == DO_REDUCE || (is_scan && is_one_node) ? 1 : (size_t)last + 1;
    const size_t sizes[] = {8, SMALL / blocks / 8 * 8};
    for (size_t i = 0; i < LENGTH_OF(sizes); i++) {
        if (facts->from_root) {
            run_ahead(what, sizes[i], 0, me != 0);
            run_ahead(what, sizes[i], last, me != last);
        } else if (facts->to_root) {
            run_ahead(what, sizes[i], 0, me != last);
            if (is_flat)
                run_ahead(what, sizes[i], last, me == last);
        } else if (is_one_node) {
            run_ahead(what, sizes[i], 0, me != 0);
            run_ahead(what, sizes[i], 0, me == last);
        } else {
            run_ahead(what, sizes[i], 0, is_on_last_node());
        }
    }
}

#define AHEAD_TEST(name, what)        \
    static void name(void **state) {  \
        (void)state;                  \
        run_ahead_at_each_size(what); \
    }

AHEAD_TEST(bcast, DO_BCAST)
AHEAD_TEST(scatter, DO_SCATTER)
AHEAD_TEST(scatterv, DO_SCATTERV)
AHEAD_TEST(gather, DO_GATHER)
AHEAD_TEST(gatherv, DO_GATHERV)
AHEAD_TEST(reduce, DO_REDUCE)
AHEAD_TEST(scan, DO_SCAN)
AHEAD_TEST(exscan, DO_EXSCAN)

static void a_send_overtakes_a_broadcast(void **state) {
    (void)state;
    skip_if_mpi_decides();
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    double value = me == 0 ? 2.5 : 0;
    if (me != 0)
        msv_recv(world, MSV_NONE, 0);
    msv_bcast(world, msv_one(value));
    for (int rank = 1; me == 0 && rank < msv_size(world); rank++)
        msv_send(world, MSV_NONE, rank);
    assert_true(value == 2.5);
}

static void ranks_free_in_opposite_orders(void **state) {
    (void)state;
    skip_if_mpi_decides();
    msv_comm *world = test_world();
    for (int has_messages = 0; has_messages < 2; has_messages++) {
        msv_comm *copies[] = {msv_dup(world), msv_dup(world)};
        for (int i = 0; has_messages && i < 2; i++)
            workload_one(copies[i], DO_SENDRECV, 8);
        for (int i = 0; i < 2; i++)
            assert_int_equal(msv_comm_free(copies[(i + msv_rank(world)) % 2]).error, MSV_OK);
    }
}

static void freeing_waits_for_no_rank(void **state) {
    (void)state;
    skip_if_mpi_decides();
    msv_comm *world = test_world();
    for (int early = 0; early < msv_size(world); early++) {
        msv_comm *copy = msv_dup(world);
        workload_one(copy, DO_SENDRECV, 8);
        if (msv_rank(world) != early)
            MPI_Barrier(MPI_COMM_WORLD);
        assert_int_equal(msv_comm_free(copy).error, MSV_OK);
        if (msv_rank(world) == early)
            MPI_Barrier(MPI_COMM_WORLD);
    }
}

/* Those ranks wait for all, while the others leave early. */
static void only_some_ranks_have_errors_returned(void **state) {
    (void)state;
    msv_comm *world = test_world();
    for (int round = 0; round < 4; round++) {
        msv_comm *copy = msv_dup(world);
        const int me = msv_rank(copy);
        if (round < 2 ? me % 2 == round : (me == 0) == (round == 2))
            msv_on_error(copy, MSV_ERRORS_RETURN);
        workload_drawn(copy, 64, 2, test_random());
        workload_drawn(copy, 5000, 1, test_random());
        assert_int_equal(msv_comm_free(copy).error, MSV_OK);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

static void a_leak_is_returned_though_the_others_have_left(void **state) {
    (void)state;
    msv_comm *copy = msv_dup(test_world());
    const int me = msv_rank(copy);
    if (me == 0)
        msv_on_error(copy, MSV_ERRORS_RETURN);
    if (me == msv_size(copy) - 1)
        msv_send(copy, msv_value(1), 0);
    if (me == 0)
        msv_probe(copy, MSV_ANY);
    assert_int_equal(msv_comm_free(copy).error, me == 0 ? MSV_ERR_LEAK : MSV_OK);
    MPI_Barrier(MPI_COMM_WORLD);
    if (me == 0)
        assert_error(NULL, MSV_ERR_LEAK, "never received");
}

RANK_TESTS(ahead, cmocka_unit_test(bcast), cmocka_unit_test(scatter), cmocka_unit_test(scatterv),
           cmocka_unit_test(gather), cmocka_unit_test(gatherv), cmocka_unit_test(reduce),
           cmocka_unit_test(scan), cmocka_unit_test(exscan), cmocka_unit_test(a_send_overtakes_a_broadcast),
           cmocka_unit_test(ranks_free_in_opposite_orders), cmocka_unit_test(freeing_waits_for_no_rank),
           cmocka_unit_test(only_some_ranks_have_errors_returned),
           cmocka_unit_test(a_leak_is_returned_though_the_others_have_left));
