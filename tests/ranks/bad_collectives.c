/* Mistakes in collectives while errors are returned. */
#include "support/mistakes.h"
#include "support/ranks.h"
#include "support/trials.h"

#include <stdio.h>

static int return_errors(void **state) {
    (void)state;
    msv_on_error(test_world(), MSV_ERRORS_RETURN);
    return 0;
}

static const char *judge(const trial *call, const mistake *made, bool is_culprit) {
    const msv_code code = trial_error(call);
    const char *text = msv_error_text(call->comm);
    if (!is_culprit && made->others == PEERS_MAY_SUCCEED && code == MSV_OK)
        return trial_check(call);
    const bool is_own = is_culprit || made->others == PEERS_DISAGREE;
    const bool sees_it_too = made->others == PEERS_MAY_SUCCEED && code == made->code;
    const bool right =
        is_own ? code == made->code && strstr(text, made->words) : code == MSV_ERR_PEER || sees_it_too;
    if (right && code == msv_error_code(call->comm) && strstr(text, "verify/model/"))
        return trial_check_bounds(call);
    char problem[1500];
    (void)snprintf(problem, sizeof problem, "%s gave code %d and \"%s\"", made->name, (int)code, text);
    return trial_describe(call, problem);
}

static void make(const mistake *made, operation in, size_t bytes) {
    msv_comm *world = test_world();
    trial call;
    const uint64_t seed = test_random();
    const int culprit = trial_draw(seed, in, 0, msv_size(world)).root;
    mistake_prepare(&call, world, made, in, bytes, seed);
    trial_start(&call);
    trial_wait(&call);
    assert_no_problem(judge(&call, made, msv_rank(world) == culprit));
    trial_close(&call);
    msv_error_clear(world);
}

static void each_is_reported_and_harms_nothing(void **state) {
    (void)state;
    if (!collectives_are_checked())
        skip();
    msv_comm *world = test_world();
    for (const mistake *made = mistakes; made < mistakes + mistake_count; made++) {
        for (operation in = DO_BARRIER; in < COLLECTIVES; in++)
            if (made->operations & 1U << in && msv_size(world) >= made->min_ranks) {
                make(made, in, 12);
                make(made, in, 20000);
            }
        const trial_plan plan =
            trial_draw(test_random(), (operation)test_below(COLLECTIVES), 16 << 10, msv_size(world));
        assert_no_problem(trial_run(world, &plan));
    }
}

static void a_disagreement_names_both_calls(void **state) {
    (void)state;
    msv_comm *world = test_world();
    if (!collectives_are_checked() || msv_size(world) == 1)
        skip();
    msv_comm *solver = msv_dup(world, .name = (char[]){"solver"});
    double values[20] = {0};
    const bool is_last = msv_rank(world) == msv_size(world) - 1;
    const msv_buffer some = msv_span(values, is_last ? 20 : 10);
    const msv_site site = {is_last ? "right.c" : "left.c", is_last ? 99 : 88};
    assert_int_equal(msv_allreduce(solver, some, some, MSV_SUM, .site = site).error, MSV_ERR_MISMATCH);
    char last[100];
    (void)snprintf(last, sizeof last, "rank %d: msv_allreduce(sum, 20 x double) at right.c:99",
                   msv_size(world) - 1);
    const char *const parts[] = {"missive: ranks disagree on collective", "\"solver\"",
                                 "msv_allreduce(sum, 10 x double) at left.c:88", last};
    for (size_t i = 0; i < LENGTH_OF(parts); i++)
        if (!strstr(msv_error_text(solver), parts[i]))
            fail_msg("no '%s' in: %s", parts[i], msv_error_text(solver));
    assert_int_equal(msv_error_code(world), MSV_OK);
    msv_comm_free(solver);
}

static void calls_that_give_a_value_give_zero(void **state) {
    (void)state;
    if (!collectives_are_checked())
        skip();
    msv_comm *world = test_world();
    const bool is_last = msv_rank(world) == msv_size(world) - 1;
    assert_null(msv_bcast_string(world, "text", .root = -7));
    assert_error(world, MSV_ERR_ARGUMENT, "-7");
    assert_null(msv_bcast_string(world, NULL));
    assert_error(world, msv_rank(world) == 0 ? MSV_ERR_ARGUMENT : MSV_ERR_PEER, "msv_bcast_string");
    assert_null(msv_split(world, is_last ? -3 : 0));
    assert_error(world, is_last ? MSV_ERR_ARGUMENT : MSV_ERR_PEER, is_last ? "-3" : "msv_split");
    if (msv_size(world) > 1) {
        assert_int_equal(is_last ? msv_min(world, 5) : msv_max(world, 5), 0);
        assert_error(world, MSV_ERR_MISMATCH, __FILE__);
        assert_null(is_last ? msv_dup(world) : msv_split(world, 0));
        assert_error(world, MSV_ERR_MISMATCH, "msv_dup");
    }
    assert_string_equal(msv_error_text(world), "");
    assert_int_equal(msv_sum(world, 1), msv_size(world));
}

/* Bytes match any type, which must not hide that two other ranks differ. */
static void bytes_hide_no_disagreement(void **state) {
    (void)state;
    msv_comm *world = test_world();
    if (!collectives_are_checked() || msv_size(world) < 3)
        skip();
    const int last = msv_size(world) - 1;
    const int me = msv_rank(world);
    int32_t value = 0;
    const msv_buffer data = me == last ? msv_as(float, msv_one(value))
                            : me == 1  ? msv_one(value)
                                       : msv_bytes(&value, 4);
    assert_int_equal(msv_bcast(world, data).error, MSV_ERR_MISMATCH);
}

static void a_failed_call_leaves_a_vector_as_it_was(void **state) {
    (void)state;
    if (!collectives_are_checked())
        skip();
    msv_comm *world = test_world();
    msv_vec(int) kept = {0};
    msv_vec_push(&kept, 7);
    const int *nothing = NULL;
    const msv_buffer send = msv_rank(world) == 0 ? msv_span(nothing, 1) : msv_value(1);
    assert_int_not_equal(msv_allgather(world, send, msv_append(&kept)).error, MSV_OK);
    assert_int_not_equal(msv_allgatherv(world, send, msv_into(&kept)).error, MSV_OK);
    assert_int_not_equal(msv_allreduce(world, send, msv_append(&kept), MSV_SUM).error, MSV_OK);
    int min = 0;
    assert_int_not_equal(
        msv_allreduce(world, send, msv_one(min), MSV_MINLOC, .owners = msv_append(&kept)).error, MSV_OK);
    assert_true(kept.len == 1 && kept.data[0] == 7);

    /* Rank 0 finds out only once the counts have arrived, when the others have handed theirs back. */
    static int block[1000];
    msv_vec(int) all = {0};
    const msv_buffer room = msv_rank(world) == 0 ? msv_one(min) : msv_into(&all);
    if (msv_size(world) > 1)
        assert_int_not_equal(
            msv_allgatherv(world, msv_span(block, 1000), room, .recv_counts_out = msv_append(&kept)).error,
            MSV_OK);
    assert_int_not_equal(msv_exchange_sparse(world, msv_ints((msv_rank(world) + 1) % msv_size(world)),
                                             (msv_buffer[]){msv_span(block, 2)}, room,
                                             .sources = msv_append(&kept))
                             .error,
                         MSV_OK);
    assert_true(kept.len == 1 && kept.data[0] == 7 && all.len == 0);
    msv_vec_free(&all);
    msv_vec_free(&kept);
}

static void results_too_large_for_their_type_are_refused(void **state) {
    (void)state;
    if (!collectives_are_checked())
        skip();
    msv_comm *world = test_world();
    static const char mine[300];
    msv_vec(char) all = {0};
    msv_vec(uint8_t) narrow = {0};
    msv_allgatherv(world, msv_span(mine, 300), msv_into(&all), .recv_counts_out = msv_into(&narrow));
    assert_error(world, MSV_ERR_COUNT, "300");
    int min = 0;
    msv_allreduce(world, msv_value(1), msv_one(min), MSV_MINLOC, .index = msv_value(300),
                  .owners = msv_into(&narrow));
    assert_error(world, MSV_ERR_COUNT, "300");
    msv_vec_free(&all);
    msv_vec_free(&narrow);
}

static void later_requests_outlive_a_failed_one(void **state) {
    (void)state;
    if (!collectives_are_checked())
        skip();
    msv_comm *world = test_world();
    int sums[2] = {0};
    int lost = 0;
    msv_request *pending[] = {msv_iallreduce(world, msv_value(1), msv_one(sums[0]), MSV_SUM),
                              msv_ibcast(world, msv_one(lost), .root = msv_rank(world) ? 0 : -1),
                              msv_iallreduce(world, msv_value(2), msv_one(sums[1]), MSV_SUM)};
    const msv_code code = msv_rank(world) ? MSV_ERR_PEER : MSV_ERR_ARGUMENT;
    msv_status statuses[3];
    assert_int_equal(msv_wait_all(pending, 3, .status = statuses), code);
    assert_true(statuses[0].error == MSV_OK && statuses[1].error == code && statuses[2].error == MSV_OK);
    assert_true(sums[0] == msv_size(world) && sums[1] == 2 * msv_size(world));
}

static void a_null_communicator_is_an_error(void **state) {
    (void)state;
    msv_on_error(NULL, MSV_ERRORS_RETURN);
    int value = 0;
    assert_int_equal(msv_barrier(NULL).error, MSV_ERR_STATE);
    assert_error(NULL, MSV_ERR_STATE, __FILE__);
    assert_int_equal(msv_allreduce(NULL, msv_one(value), msv_one(value), MSV_SUM).error, MSV_ERR_STATE);
    assert_int_equal(msv_send(NULL, msv_one(value), 0).error, MSV_ERR_STATE);
    assert_null(msv_ibcast(NULL, msv_one(value)));
    assert_null(msv_dup(NULL));
    assert_int_equal(msv_sum(NULL, 1), 0);
    assert_int_equal(msv_size(NULL), 0);
    assert_error(NULL, MSV_ERR_STATE, "msv_size");
}

#define RETURNING(test) cmocka_unit_test_setup(test, return_errors)

RANK_TESTS(bad_collectives, RETURNING(each_is_reported_and_harms_nothing),
           RETURNING(a_disagreement_names_both_calls), RETURNING(calls_that_give_a_value_give_zero),
           RETURNING(bytes_hide_no_disagreement), RETURNING(a_failed_call_leaves_a_vector_as_it_was),
           RETURNING(results_too_large_for_their_type_are_refused),
           RETURNING(later_requests_outlive_a_failed_one), RETURNING(a_null_communicator_is_an_error));
