/* Mistakes in messages while errors are returned. */
#include "support/ranks.h"
#include "support/trials.h"

static const msv_site sender = {"sender.c", 12};
static const msv_site receiver = {"receiver.c", 34};

static int return_errors(void **state) {
    (void)state;
    msv_on_error(test_world(), MSV_ERRORS_RETURN);
    return 0;
}

static int rank_at(int distance) {
    return (msv_rank(test_world()) + msv_size(test_world()) + distance) % msv_size(test_world());
}

static void assert_still_usable(void) {
    int got = -1;
    assert_int_equal(msv_sendrecv(test_world(), msv_value(rank_at(0)), rank_at(1), msv_one(got), rank_at(-1),
                                  .send_tag = 5, .recv_tag = 5)
                         .error,
                     MSV_OK);
    assert_int_equal(got, rank_at(-1));
}

/* Sends `count` floats to a guarded destination that does not suit them. */
static void refuse(size_t count, const char *type, form shape, size_t room, msv_code code,
                   const char *words) {
    msv_comm *world = test_world();
    static float sent[200000];
    for (int posted_first = 0; posted_first < 2; posted_first++) {
        operand into;
        operand_open(&into, element_named(type), shape, room, 0, &(dice){test_random()});
        msv_request *pending[2] = {NULL};
        if (posted_first) {
            pending[0] = msv_irecv(world, into.buffer, rank_at(-1), .site = receiver);
            msv_barrier(world);
        }
        pending[1] = msv_isend(world, msv_span(sent, count), rank_at(1), .site = sender);
        if (!posted_first)
            msv_probe(world, rank_at(-1));
        const msv_status status = posted_first ? msv_wait(&pending[0])
                                               : msv_recv(world, into.buffer, rank_at(-1), .site = receiver);
        assert_int_equal(status.error, code);
        if (!strstr(msv_error_text(world), "sender.c:12") || !strstr(msv_error_text(world), "receiver.c:34"))
            fail_msg("an end is not named in: %s", msv_error_text(world));
        assert_error(world, code, words);
        assert_no_problem(operand_check_bounds(&into));
        msv_wait(&pending[1]);
        operand_close(&into);
        assert_still_usable();
    }
}

static void a_message_that_does_not_suit_names_both_ends(void **state) {
    (void)state;
    static const size_t counts[] = {1, 9, 1001, 200000 - 1};
    for (size_t i = 0; i < LENGTH_OF(counts); i++) {
        const size_t count = counts[i];
        refuse(count, "float", FORM_SPAN, count - 1, MSV_ERR_TRUNCATE, "float");
        refuse(count, "float", FORM_VIEW, count / 2, MSV_ERR_TRUNCATE, "float");
        refuse(count, "bytes", FORM_SPAN, 4 * count - 1, MSV_ERR_TRUNCATE, "float");
        refuse(count, "int32_t", FORM_SPAN, count, MSV_ERR_TYPE, "int");
        refuse(count, "double", FORM_INTO, 0, MSV_ERR_TYPE, "double");
    }
}

static void bytes_must_make_whole_elements(void **state) {
    (void)state;
    msv_comm *world = test_world();
    msv_vec(double) got = {0};
    msv_sendrecv(world, msv_bytes("eleven long", 11), rank_at(1), msv_into(&got), rank_at(-1));
    assert_error(world, MSV_ERR_TYPE, "11");
    assert_int_equal(got.len, 0);
    msv_vec_free(&got);
}

static msv_code finish(msv_request *request) {
    return request ? msv_wait(&request).error : msv_error_code(test_world());
}

#define assert_refused(error, code, words)       \
    do {                                         \
        assert_int_equal(error, code);           \
        assert_error(test_world(), code, words); \
    } while (0)

static void peers_and_tags_out_of_range(void **state) {
    (void)state;
    msv_comm *world = test_world();
    int value = 0;
    const msv_buffer one = msv_one(value);
    const int peers[] = {-1, -2, msv_size(world), INT_MAX, INT_MIN};
    for (size_t i = 0; i < LENGTH_OF(peers); i++) {
        assert_refused(msv_send(world, one, peers[i]).error, MSV_ERR_ARGUMENT, __FILE__);
        assert_refused(msv_recv(world, one, peers[i]).error, MSV_ERR_ARGUMENT, __FILE__);
        assert_refused(msv_probe(world, peers[i]).error, MSV_ERR_ARGUMENT, __FILE__);
        assert_refused(finish(msv_issend(world, one, peers[i])), MSV_ERR_ARGUMENT, __FILE__);
        assert_refused(finish(msv_irecv(world, one, peers[i])), MSV_ERR_ARGUMENT, __FILE__);
        assert_refused(msv_sendrecv(world, one, peers[i], one, 0).error, MSV_ERR_ARGUMENT, __FILE__);
        assert_refused(msv_sendrecv(world, one, 0, one, peers[i]).error, MSV_ERR_ARGUMENT, __FILE__);
    }
    assert_refused(msv_send(world, one, MSV_ANY).error, MSV_ERR_ARGUMENT, "MSV_ANY");
    assert_refused(msv_send(world, one, 0, .tag = MSV_ANY).error, MSV_ERR_ARGUMENT, "tag");
    assert_refused(msv_send(world, one, 0, .tag = -4).error, MSV_ERR_ARGUMENT, "-4");
    assert_refused(msv_recv(world, one, 0, .tag = -1).error, MSV_ERR_ARGUMENT, "-1");
    assert_false(msv_try_probe(world, 0, NULL, .tag = -1));
    assert_error(world, MSV_ERR_ARGUMENT, "-1");

    /* None of those sent anything. */
    msv_barrier(world);
    assert_false(msv_try_probe(world, MSV_ANY, NULL, .tag = MSV_ANY));
    msv_barrier(world);
    assert_still_usable();
}

static void buffers_that_cannot_serve(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    const int fixed = 0;
    int values[4] = {0};
    assert_refused(msv_recv(world, msv_one(fixed), me).error, MSV_ERR_ARGUMENT, "const");
    assert_refused(msv_recv(world, msv_value(1), me).error, MSV_ERR_ARGUMENT, __FILE__);
    assert_refused(msv_send(world, msv_span((int *)NULL, 2), me).error, MSV_ERR_ARGUMENT, "NULL");
    assert_refused(msv_send(world, msv_span(values, -1), me).error, MSV_ERR_COUNT, __FILE__);
    assert_refused(msv_sendrecv(world, msv_span(values, 3), me, msv_span(values + 1, 3), me).error,
                   MSV_ERR_OVERLAP, "overlap");
    msv_layout *twice = msv_layout_strided(int, 2, 2, 1);
    assert_refused(msv_recv(world, msv_view(values, twice), me).error, MSV_ERR_OVERLAP, __FILE__);
    msv_layout_free(twice);
    assert_still_usable();
}

static void only_a_receive_can_be_cancelled(void **state) {
    (void)state;
    msv_comm *world = test_world();
    msv_request *pending = msv_ibarrier(world);
    assert_refused(msv_cancel(&pending).error, MSV_ERR_ARGUMENT, "msv_cancel");
    assert_int_equal(msv_wait(&pending).error, MSV_OK);
}

#define RETURNING(test) cmocka_unit_test_setup(test, return_errors)

RANK_TESTS(bad_messages, RETURNING(a_message_that_does_not_suit_names_both_ends),
           RETURNING(bytes_must_make_whole_elements), RETURNING(peers_and_tags_out_of_range),
           RETURNING(buffers_that_cannot_serve), RETURNING(only_a_receive_can_be_cancelled));
