/* What a program leaves behind, while errors are returned. */
#include "support/ranks.h"
#include "support/trials.h"

static msv_comm *lenient_copy(void) {
    msv_comm *copy = msv_dup(test_world(), .name = "copy");
    msv_on_error(copy, MSV_ERRORS_RETURN);
    return copy;
}

static void requests_keep_their_communicator(void **state) {
    (void)state;
    msv_comm *copy = lenient_copy();
    const bool leaks = msv_rank(copy) == msv_size(copy) - 1;
    int values[8];
    msv_request *pending[8] = {NULL};
    for (int i = 0; leaks && i < 8; i++)
        pending[i] = msv_irecv(copy, msv_one(values[i]), 0, .site = {"left.c", 10 + i});
    assert_int_equal(msv_comm_free(copy).error, leaks ? MSV_ERR_LEAK : MSV_ERR_PEER);
    assert_non_null(strstr(msv_error_text(copy), "8 requests on \"copy\" were never waited for"));
    assert_error(copy, leaks ? MSV_ERR_LEAK : MSV_ERR_PEER, "msv_irecv at left.c:15\n  and 2 more");
    for (int i = 0; i < 8; i++)
        msv_cancel(&pending[i]);
    assert_int_equal(msv_comm_free(copy).error, MSV_OK);
}

static void a_plan_that_has_begun_counts(void **state) {
    (void)state;
    msv_comm *copy = lenient_copy();
    const int me = msv_rank(copy);
    msv_plan *ghosts = msv_plan_ghosts(copy, msv_one(me), msv_value((me + 1) % msv_size(copy)));
    int ranks[2] = {me, -1};
    msv_plan_begin(ghosts, msv_span(ranks, 2), .site = {"left.c", 3});
    assert_int_equal(msv_comm_free(copy).error, MSV_ERR_LEAK);
    assert_error(copy, MSV_ERR_LEAK, "msv_plan_begin at left.c:3");
    assert_int_equal(msv_plan_end(ghosts).error, MSV_OK);
    assert_int_equal(ranks[1], (me + 1) % msv_size(copy));
    msv_plan_free(ghosts);
    assert_int_equal(msv_comm_free(copy).error, MSV_OK);
}

static void messages_name_their_sender(void **state) {
    (void)state;
    msv_comm *copy = lenient_copy();
    const bool receives = msv_rank(copy) == msv_size(copy) - 1;
    if (msv_rank(copy) == 0)
        msv_send(copy, msv_value(1.5), msv_size(copy) - 1, .tag = 5, .site = {"left.c", 4});
    assert_int_equal(msv_comm_free(copy).error, receives ? MSV_ERR_LEAK : MSV_OK);
    if (receives)
        assert_error(NULL, MSV_ERR_LEAK, "rank 0: sent 1 x double with tag 5 at left.c:4");
}

static void plans_and_batches_outlive_their_communicator(void **state) {
    (void)state;
    msv_on_error(NULL, MSV_ERRORS_RETURN);
    for (int lenient = 0; lenient < 2; lenient++) {
        msv_comm *copy = lenient ? lenient_copy() : msv_dup(test_world(), .name = "copy");
        const int me = msv_rank(copy);
        int ranks[2] = {me, -1};
        msv_plan *ghosts = msv_plan_ghosts(copy, msv_one(me), msv_value((me + 1) % msv_size(copy)));
        msv_batch *batch = msv_batch_new(copy);
        msv_batch_allreduce(batch, msv_one(ranks[0]), msv_one(ranks[1]), MSV_SUM);
        msv_comm_free(copy);
        /* The next communicator takes the freed one apart. */
        msv_comm_free(msv_dup(test_world()));
        assert_int_equal(msv_plan_run(ghosts, msv_span(ranks, 2)).error, MSV_ERR_STATE);
        assert_error(NULL, MSV_ERR_STATE, "its communicator, \"copy\", was freed");
        assert_int_equal(msv_plan_begin(ghosts, msv_span(ranks, 2)).error, MSV_ERR_STATE);
        assert_false(msv_plan_test(ghosts));
        assert_int_equal(msv_plan_end(ghosts).error, MSV_ERR_STATE);
        assert_int_equal(msv_batch_bcast(batch, msv_one(ranks[0])), MSV_ERR_STATE);
        assert_null(msv_batch_start(batch));
        assert_int_equal(msv_batch_run(batch).error, MSV_ERR_STATE);
        assert_error(NULL, MSV_ERR_STATE, "msv_batch_run");
        assert_int_equal(ranks[1], -1);
        assert_int_equal(msv_plan_free(ghosts).error, MSV_OK);
        assert_int_equal(msv_batch_free(batch).error, MSV_OK);
    }
}

static void a_grid_outlives_its_communicator(void **state) {
    (void)state;
    msv_on_error(NULL, MSV_ERRORS_RETURN);
    msv_grid *grid = msv_grid_new(test_world(), msv_ints(0));
    msv_comm_free(grid->comm);
    msv_comm_free(msv_dup(test_world()));
    assert_null(msv_darray_new(grid, int, msv_ints(9)));
    assert_error(NULL, MSV_ERR_STATE, "its communicator, \"grid\", was freed");
    assert_int_equal(msv_grid_free(grid).error, MSV_ERR_STATE);
}

static void a_begin_that_failed_needs_no_end_before_the_free(void **state) {
    (void)state;
    msv_comm *copy = lenient_copy();
    const int me = msv_rank(copy);
    msv_plan *ghosts = msv_plan_ghosts(copy, msv_one(me), msv_value((me + 1) % msv_size(copy)));
    int ranks[2] = {me, -1};
    if (msv_plan_begin(ghosts, msv_span(ranks, me ? 2 : 1)).error == MSV_OK)
        msv_plan_end(ghosts);
    else
        assert_error(copy, MSV_ERR_TRUNCATE, "too short");
    assert_int_equal(msv_comm_free(copy).error, MSV_OK);
    assert_int_equal(msv_plan_free(ghosts).error, MSV_OK);
}

RANK_TESTS(leaks, cmocka_unit_test(a_grid_outlives_its_communicator),
           cmocka_unit_test(plans_and_batches_outlive_their_communicator),
           cmocka_unit_test(a_begin_that_failed_needs_no_end_before_the_free),
           cmocka_unit_test(requests_keep_their_communicator), cmocka_unit_test(a_plan_that_has_begun_counts),
           cmocka_unit_test(messages_name_their_sender));
