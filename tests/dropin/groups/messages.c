#include "dropin/groups/plain.h"

enum { LONG = 100000 };

static int out[LONG], in[LONG + 1];

static void fill(int count, int key) {
    for (int i = 0; i < count; i++)
        out[i] = key + 3 * i + rank_in(WORLD);
    memset(in, 0xff, sizeof in);
}

static void expect_from_left(const MPI_Status *status, int count, int key, int tag) {
    assert_int_equal(status->MPI_SOURCE, left());
    assert_int_equal(status->MPI_TAG, tag);
    assert_int_equal(ints_in(status), count);
    for (int i = 0; i < count; i++)
        assert_int_equal(in[i], key + 3 * i + left());
    assert_int_equal(in[count], -1);
}

static void each_mode_of_send_arrives(void **state) {
    (void)state;
    static char attached[2 * (sizeof out + MPI_BSEND_OVERHEAD)];
    __typeof__(MPI_Send) *const blocking[] = {MPI_Send, MPI_Ssend, MPI_Rsend, MPI_Bsend};
    __typeof__(MPI_Isend) *const started[] = {MPI_Isend, MPI_Issend, MPI_Irsend, MPI_Ibsend};
    __typeof__(MPI_Send_init) *const persistent[] = {MPI_Send_init, MPI_Ssend_init, MPI_Rsend_init,
                                                     MPI_Bsend_init};
    MPI_Buffer_attach(attached, sizeof attached);
    for (int round = 0; round < 4 * 3 * 3; round++) {
        const int mode = round % 4;
        const int form = round / 4 % 3;
        const int count = (int[]){0, 5, LONG}[round / 12];
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
        MPI_Status statuses[2];
        fill(count, round);
        MPI_Irecv(in, LONG, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &requests[0]);
        MPI_Barrier(WORLD);
        if (form == 0)
            blocking[mode](out, count, MPI_INT, right(), round, WORLD);
        else
            (form == 1 ? started : persistent)[mode](out, count, MPI_INT, right(), round, WORLD,
                                                     &requests[1]);
        if (form == 2)
            MPI_Start(&requests[1]);
        MPI_Waitall(2, requests, statuses);
        expect_from_left(&statuses[0], count, round, round);
        assert_true((requests[1] != MPI_REQUEST_NULL) == (form == 2));
        if (form == 2)
            MPI_Request_free(&requests[1]);
    }
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
}

static void a_buffered_send_frees_its_source_at_once(void **state) {
    (void)state;
    static char attached[sizeof out + MPI_BSEND_OVERHEAD];
    MPI_Status status;
    MPI_Buffer_attach(attached, sizeof attached);
    fill(LONG, 1);
    MPI_Bsend(out, LONG, MPI_INT, right(), 2, WORLD);
    memset(out, 0, sizeof out);
    MPI_Barrier(WORLD);
    MPI_Recv(in, LONG, MPI_INT, left(), 2, WORLD, &status);
    expect_from_left(&status, LONG, 1, 2);
    MPI_Buffer_detach(&(void *){NULL}, &(int){0});
}

static void a_message_replaces_the_one_sent(void **state) {
    (void)state;
    MPI_Status status;
    fill(LONG, 4);
    memcpy(in, out, sizeof out);
    MPI_Sendrecv_replace(in, LONG, MPI_INT, right(), 3, left(), 3, WORLD, &status);
    expect_from_left(&status, LONG, 4, 3);
}

static void receives_may_share_a_buffer(void **state) {
    (void)state;
    const int me = rank_in(WORLD);
    MPI_Request requests[2];
    in[0] = -1;
    MPI_Irecv(in, 1, MPI_INT, me, 0, WORLD, &requests[0]);
    MPI_Irecv(in, 1, MPI_INT, left(), 1, WORLD, &requests[1]);
    MPI_Send(&me, 1, MPI_INT, me, 0, WORLD);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Send(&me, 1, MPI_INT, right(), 1, WORLD);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    assert_true(in[0] == me || in[0] == left());
}

static void nobody_sends_an_empty_status(void **state) {
    (void)state;
    MPI_Status status = {.MPI_ERROR = 12345};
    MPI_Sendrecv(out, 1, MPI_INT, MPI_PROC_NULL, 0, in, 1, MPI_INT, MPI_PROC_NULL, 5, WORLD, &status);
    assert_true(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG && ints_in(&status) == 0);
    assert_int_equal(status.MPI_ERROR, 12345);
}

static void a_matched_message_is_hidden_from_other_receives(void **state) {
    (void)state;
    const int second = 77;
    MPI_Request requests[3];
    MPI_Status status;
    MPI_Message message;
    fill(LONG, 5);
    MPI_Isend(out, LONG, MPI_INT, right(), 9, WORLD, &requests[0]);
    MPI_Isend(&second, 1, MPI_INT, right(), 9, WORLD, &requests[1]);
    for (int found = 0; !found;)
        MPI_Iprobe(left(), MPI_ANY_TAG, WORLD, &found, &status);
    assert_int_equal(ints_in(&status), LONG);
    MPI_Mprobe(MPI_ANY_SOURCE, 9, WORLD, &message, &status);
    assert_int_equal(ints_in(&status), LONG);
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
    assert_int_equal(ints_in(&status), 1);
    MPI_Message other;
    int got = 0;
    for (int found = 0; !found;)
        MPI_Improbe(left(), 9, WORLD, &found, &other, MPI_STATUS_IGNORE);
    MPI_Imrecv(&got, 1, MPI_INT, &other, &requests[2]);
    MPI_Mrecv(in, LONG, MPI_INT, &message, &status);
    expect_from_left(&status, LONG, 5, 9);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    assert_true(got == second && message == MPI_MESSAGE_NULL && other == MPI_MESSAGE_NULL);
}

static void a_persistent_pair_outlives_its_datatype(void **state) {
    (void)state;
    for (int deep = 0; deep < 2; deep++) {
        MPI_Datatype type = deep ? deep_spaced_int() : spaced_int();
        MPI_Request requests[2];
        MPI_Recv_init(in, 4, type, left(), 0, WORLD, &requests[0]);
        MPI_Send_init(out, 3, type, right(), 0, WORLD, &requests[1]);
        MPI_Type_free(&type);
        for (int round = 0; round < 3; round++) {
            fill(6, round);
            MPI_Startall(2, requests);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
            for (int i = 0; i < 8; i++)
                assert_int_equal(in[i], i % 2 || i > 4 ? -1 : round + 3 * i + left());
        }
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    }
}

/* MPI hands out the same handle again, which must not bring the old layout back. */
static void a_new_datatype_is_not_taken_for_a_freed_one(void **state) {
    (void)state;
    for (int stride = 1; stride < 6; stride++) {
        MPI_Datatype type;
        MPI_Type_vector(3, 1, stride, MPI_INT, &type);
        MPI_Type_commit(&type);
        fill(20, 0);
        MPI_Sendrecv(out, 1, type, right(), 0, in, 3, MPI_INT, left(), 0, WORLD, MPI_STATUS_IGNORE);
        assert_int_equal(in[2], 6 * stride + left());
        MPI_Type_free(&type);
    }
}

static void absolute_addresses_go_from_the_bottom(void **state) {
    (void)state;
    double near = rank_in(WORLD);
    MPI_Aint addresses[2];
    MPI_Datatype type;
    MPI_Get_address(&near, &addresses[0]);
    MPI_Get_address(in, &addresses[1]);
    MPI_Type_create_struct(2, (int[]){1, 1}, addresses, (MPI_Datatype[]){MPI_DOUBLE, MPI_INT}, &type);
    MPI_Type_commit(&type);
    in[0] = -rank_in(WORLD);
    MPI_Sendrecv_replace(MPI_BOTTOM, 1, type, right(), 0, left(), 0, WORLD, MPI_STATUS_IGNORE);
    assert_true(*(volatile double *)&near == left() && in[0] == -left());
    MPI_Type_free(&type);
}

#if MPI_VERSION >= 4
static void large_count_forms_match_the_others(void **state) {
    (void)state;
    MPI_Request request;
    MPI_Status status;
    fill(9, 2);
    MPI_Isend_c(out, 9, MPI_INT, right(), 1, WORLD, &request);
    MPI_Recv(in, 9, MPI_INT, left(), 1, WORLD, &status);
    expect_from_left(&status, 9, 2, 1);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Isendrecv_c(out, 1, MPI_INT, right(), 2, in, 1, MPI_INT, left(), 2, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert_int_equal(in[0], 2 + left());
}

RANK_TESTS(large_counts, cmocka_unit_test(large_count_forms_match_the_others));
#endif

RANK_TESTS(messages, cmocka_unit_test(each_mode_of_send_arrives),
           cmocka_unit_test(a_buffered_send_frees_its_source_at_once),
           cmocka_unit_test(a_message_replaces_the_one_sent), cmocka_unit_test(receives_may_share_a_buffer),
           cmocka_unit_test(nobody_sends_an_empty_status),
           cmocka_unit_test(a_matched_message_is_hidden_from_other_receives),
           cmocka_unit_test(a_persistent_pair_outlives_its_datatype),
           cmocka_unit_test(a_new_datatype_is_not_taken_for_a_freed_one),
           cmocka_unit_test(absolute_addresses_go_from_the_bottom));
