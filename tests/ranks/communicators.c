#include "support/ranks.h"
#include "support/trials.h"

static void exercise(msv_comm *comm, size_t calls) {
    for (size_t i = 0; i < calls; i++) {
        const operation what = (operation)test_below(OPERATIONS);
        const trial_plan plan = trial_draw(test_random(), what, 16 << 10, msv_size(comm));
        assert_no_problem(trial_run(comm, &plan));
    }
}

static void the_world_is_the_job(void **state) {
    (void)state;
    msv_comm *world = test_world();
    assert_int_equal(msv_rank(world), msv_job_rank());
    assert_int_equal(msv_size(world), msv_job_size());
    assert_int_equal(msv_thread_level(), MSV_THREADS_FUNNELED);
    const double before = msv_time();
    assert_int_equal(msv_sum(world, 1), msv_size(world));
    assert_true(msv_time() >= before);
}

static void the_settings_choose_the_transport(void **state) {
    (void)state;
    const int ranks = msv_size(test_world());
    const char *transport = getenv("MISSIVE_TRANSPORT");
    const char *node_size = getenv("MISSIVE_NODE_SIZE");
    const char *used = msv_transport(test_world());
    if (ranks == 1)
        assert_string_equal(used, "self");
    else if (transport && strcmp(transport, "mpi") == 0)
        assert_string_equal(used, "mpi");
    else if (getenv("TEST_PLACEMENT") || (node_size && strtol(node_size, NULL, 10) < ranks))
        assert_non_null(strstr(used, "mpi"));
    else
        assert_non_null(strstr(used, "node"));
}

static void a_split_orders_by_key_then_rank(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int ranks = msv_size(world);
    const int me = msv_rank(world);
    static const int colours[] = {0, 0, 0, INT_MAX, INT_MAX, MSV_NOBODY};
    static const int keys[] = {INT_MIN, -1, 0, 0, INT_MAX};
    for (int round = 0; round < 6; round++) {
        const uint64_t seed = test_random();
        const int colour = colours[dice_mix(seed, me) % LENGTH_OF(colours)];
        msv_comm *part = msv_split(world, colour, .key = keys[dice_mix(~seed, me) % LENGTH_OF(keys)]);
        assert_int_equal(part == NULL, colour == MSV_NOBODY);
        msv_vec(int) members = {0};
        if (part)
            msv_allgather(part, msv_one(me), msv_into(&members));
        size_t found = 0;
        for (size_t k = 0; part && k < LENGTH_OF(keys); k++)
            for (int rank = 0; rank < ranks && (k == 0 || keys[k] != keys[k - 1]); rank++)
                if (colours[dice_mix(seed, rank) % LENGTH_OF(colours)] == colour &&
                    keys[dice_mix(~seed, rank) % LENGTH_OF(keys)] == keys[k]) {
                    assert_true(found < members.len && members.data[found] == rank);
                    assert_int_equal(rank == me, msv_rank(part) == (int)found);
                    found++;
                }
        assert_int_equal(members.len, found);
        assert_int_equal(msv_job_rank(), me);
        msv_vec_free(&members);
        msv_comm_free(part);
    }
}

/* Under MISSIVE_NODE_SIZE, neighbours in these are on different nodes. */
static void shuffled_and_nested_communicators_work(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    msv_comm *shuffled = msv_split(world, 0, .key = me % 2 ? -me : me);
    msv_comm *inner = msv_split(shuffled, msv_rank(shuffled) == 1);
    exercise(shuffled, 80);
    msv_comm_free(shuffled);
    exercise(inner, 30);
    msv_comm_free(inner);
}

static void nodes_divide_the_ranks(void **state) {
    (void)state;
    msv_comm *world = test_world();
    msv_comm *node = msv_split_node(world);
    assert_int_equal(msv_sum(world, msv_rank(node) == 0 ? msv_size(node) : 0), msv_size(world));
    const char *node_size = getenv("MISSIVE_NODE_SIZE");
    if (node_size)
        assert_int_equal(msv_rank(node), msv_rank(world) % strtol(node_size, NULL, 10));
    else if (strcmp(msv_transport(world), "node") == 0)
        assert_int_equal(msv_size(node), msv_size(world));
    exercise(node, 10);
    msv_comm_free(node);
}

static void a_duplicate_has_its_own_traffic(void **state) {
    (void)state;
    msv_comm *world = test_world();
    msv_comm *copy = msv_dup(world);
    const int me = msv_rank(world);
    const int next = (me + 1) % msv_size(world);
    assert_true(msv_rank(copy) == me && msv_size(copy) == msv_size(world));

    /* Odd ranks start on the two in the other order. */
    msv_comm *const both[] = {world, copy};
    int max[2] = {0};
    int got[2] = {0};
    msv_request *pending[4];
    for (int i = 0; i < 2; i++) {
        const int which = (i + me) % 2;
        pending[i] = msv_iallreduce(both[which], msv_value(10 + which), msv_one(max[which]), MSV_MAX);
        pending[2 + i] = msv_isend(both[i], msv_value(20 + i), next);
    }
    msv_recv(copy, msv_one(got[1]), MSV_ANY, .tag = MSV_ANY);
    msv_recv(world, msv_one(got[0]), MSV_ANY, .tag = MSV_ANY);
    msv_wait_all(pending, 4);
    assert_true(max[0] == 10 && max[1] == 11 && got[0] == 20 && got[1] == 21);
    msv_comm_free(copy);
}

/* More than the shared memory has slots for. */
static void many_at_once_all_work(void **state) {
    (void)state;
    msv_comm *world = test_world();
    msv_comm *copies[150];
    for (size_t i = 0; i < LENGTH_OF(copies); i++)
        copies[i] = msv_dup(world);
    exercise(copies[LENGTH_OF(copies) - 1], 20);
    for (size_t i = 0; i < LENGTH_OF(copies); i++) {
        assert_int_equal(msv_max(copies[i], i + msv_rank(world)), i + msv_size(world) - 1);
        msv_comm_free(copies[i]);
    }
    msv_comm *fresh = msv_dup(world);
    assert_string_equal(msv_transport(fresh), msv_transport(world));
    exercise(fresh, 5);
    msv_comm_free(fresh);
}

RANK_TESTS(communicators, cmocka_unit_test(the_world_is_the_job),
           cmocka_unit_test(the_settings_choose_the_transport),
           cmocka_unit_test(a_split_orders_by_key_then_rank),
           cmocka_unit_test(shuffled_and_nested_communicators_work), cmocka_unit_test(nodes_divide_the_ranks),
           cmocka_unit_test(a_duplicate_has_its_own_traffic), cmocka_unit_test(many_at_once_all_work));
