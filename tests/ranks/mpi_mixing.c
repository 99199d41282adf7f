/* Missive beside raw MPI. */
#include "support/ranks.h"
#include "support/trials.h"

#include <missive/mpi.h>

enum { MIB = 1 << 20 };
static char sent[MIB], got[MIB];

static void ssend_before_a_barrier(void) {
    msv_comm *world = test_world();
    const int last = msv_size(world) - 1;
    MPI_Request pending = MPI_REQUEST_NULL;
    fill_bytes(sent, MIB, test_random());
    if (msv_rank(world) == 0)
        MPI_Irecv(got, MIB, MPI_BYTE, last, 0, MPI_COMM_WORLD, &pending);
    if (msv_rank(world) == last)
        MPI_Ssend(sent, MIB, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    msv_barrier(world);
    MPI_Wait(&pending, MPI_STATUS_IGNORE);
    assert_true(msv_rank(world) > 0 || memcmp(got, sent, MIB) == 0);
}

static void a_wait_lets_mpi_advance(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    const int last = msv_size(world) - 1;
    ssend_before_a_barrier();

    /* A probe that finds a message makes no progress in some MPIs. */
    int unreceived = 7;
    MPI_Request pending = MPI_REQUEST_NULL;
    MPI_Isend(&me, 1, MPI_INT, last - me, 1, MPI_COMM_WORLD, &pending);
    MPI_Probe(last - me, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    ssend_before_a_barrier();
    MPI_Recv(&unreceived, 1, MPI_INT, last - me, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&pending, MPI_STATUS_IGNORE);
    assert_int_equal(unreceived, last - me);
}

static void a_wait_that_starts_on_one_rank_lets_mpi_advance(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    const int last = msv_size(world) - 1;
    msv_comm *alone = msv_split(world, me);
    int word = 0;
    MPI_Request raw = MPI_REQUEST_NULL;
    msv_request *pending[2] = {msv_ibarrier(alone)};
    if (me == 0) {
        MPI_Irecv(got, MIB, MPI_BYTE, last, 0, MPI_COMM_WORLD, &raw);
        pending[1] = msv_irecv(world, msv_one(word), last);
    }
    if (me == last) {
        MPI_Ssend(sent, MIB, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        msv_send(world, msv_value(5), 0);
    }
    msv_wait_all(pending, 2);
    MPI_Wait(&raw, MPI_STATUS_IGNORE);
    assert_int_equal(word, me == 0 ? 5 : 0);
    msv_comm_free(alone);
}

static void requests_survive_a_raw_barrier(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int partner = msv_size(world) - 1 - msv_rank(world);
    fill_bytes(sent, MIB, msv_rank(world));
    msv_request *pending[] = {msv_isend(world, msv_span(sent, MIB), partner),
                              msv_irecv(world, msv_span(got, MIB), partner)};
    MPI_Barrier(MPI_COMM_WORLD);
    msv_wait_all(pending, 2);
    fill_bytes(sent, MIB, partner);
    assert_true(memcmp(got, sent, MIB) == 0);
}

/* A rank that is done goes into MPI, where it can no longer help the others. */
static void blocking_calls_leave_nothing_undone(void **state) {
    (void)state;
    for (operation what = DO_BARRIER; what < OPERATIONS; what++)
        for (size_t bytes = 100; bytes <= 40000; bytes *= 20) {
            trial_plan plan = trial_draw(test_random(), what, 0, msv_size(test_world()));
            plan.nonblocking = false;
            trial_plan_resize(&plan, plan.element, bytes);
            assert_no_problem(trial_run(test_world(), &plan));
            MPI_Barrier(MPI_COMM_WORLD);
        }
}

static void the_two_kinds_of_message_never_match(void **state) {
    (void)state;
    msv_comm *wrapped = msv_from_mpi(MPI_COMM_WORLD);
    assert_true(msv_to_mpi(wrapped) == MPI_COMM_WORLD);
    msv_comm *const comms[] = {wrapped, test_world()};
    for (size_t i = 0; i < LENGTH_OF(comms); i++) {
        msv_comm *comm = comms[i];
        const int partner = msv_size(comm) - 1 - msv_rank(comm);
        int raw = 0;
        int typed = 0;
        MPI_Request pending = MPI_REQUEST_NULL;
        MPI_Irecv(&raw, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, msv_to_mpi(comm), &pending);
        msv_sendrecv(comm, msv_value(1), partner, msv_one(typed), MSV_ANY, .recv_tag = MSV_ANY);
        msv_barrier(comm);
        MPI_Send(&(int){2}, 1, MPI_INT, partner, 0, msv_to_mpi(comm));
        MPI_Wait(&pending, MPI_STATUS_IGNORE);
        assert_true(typed == 1 && raw == 2);
        assert_false(msv_try_probe(comm, MSV_ANY, NULL, .tag = MSV_ANY));
        msv_barrier(comm);
    }
    msv_comm_free(wrapped);
}

static void a_split_hands_back_its_ranks(void **state) {
    (void)state;
    const int me = msv_rank(test_world());
    msv_comm *part = msv_split(test_world(), me % 2, .key = -me);
    int rank = -1;
    int sum = 0;
    MPI_Comm_rank(msv_to_mpi(part), &rank);
    MPI_Allreduce(&me, &sum, 1, MPI_INT, MPI_SUM, msv_to_mpi(part));
    assert_int_equal(rank, msv_rank(part));
    assert_int_equal(sum, msv_sum(part, me));
    msv_comm_free(part);
}

static void statuses_convert_both_ways(void **state) {
    (void)state;
    const double values[3] = {0};
    double room[5];
    MPI_Status raw;
    MPI_Sendrecv(values, 3, MPI_DOUBLE, 0, 6, room, 5, MPI_DOUBLE, 0, 6, MPI_COMM_SELF, &raw);
    const msv_status status = msv_status_from_mpi(double, &raw);
    assert_true(status.count == 3 && status.bytes == sizeof values && status.source == 0 && status.tag == 6);

    int count = 0;
    raw = msv_status_to_mpi((msv_status){.count = 1000000000, .bytes = 8000000000, .source = 2, .tag = 9});
    MPI_Get_count(&raw, MPI_DOUBLE, &count);
    assert_true(count == 1000000000 && raw.MPI_SOURCE == 2 && raw.MPI_TAG == 9);
    assert_int_equal(msv_status_from_mpi(char, &raw).count, 8000000000);

    raw = msv_status_to_mpi((msv_status){.source = MSV_NOBODY, .cancelled = true});
    assert_int_equal(raw.MPI_SOURCE, MPI_PROC_NULL);
    const msv_status back = msv_status_from_mpi(char, &raw);
    assert_true(back.source == MSV_NOBODY && back.cancelled);
}

static void only_an_intracommunicator_can_be_wrapped(void **state) {
    (void)state;
    msv_on_error(NULL, MSV_ERRORS_RETURN);
    assert_null(msv_from_mpi(MPI_COMM_NULL));
    assert_error(NULL, MSV_ERR_ARGUMENT, "MPI_COMM_NULL");
    const int me = msv_rank(test_world());
    if (msv_size(test_world()) == 1)
        return;
    MPI_Comm side = MPI_COMM_NULL;
    MPI_Comm between = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, me % 2, 0, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, 1 - me % 2, 0, &between);
    assert_null(msv_from_mpi(between));
    assert_error(NULL, MSV_ERR_ARGUMENT, "intercommunicator");
    MPI_Comm_free(&between);
    MPI_Comm_free(&side);
}

RANK_TESTS(mpi_mixing, cmocka_unit_test(a_wait_lets_mpi_advance),
           cmocka_unit_test(a_wait_that_starts_on_one_rank_lets_mpi_advance),
           cmocka_unit_test(requests_survive_a_raw_barrier),
           cmocka_unit_test(blocking_calls_leave_nothing_undone),
           cmocka_unit_test(the_two_kinds_of_message_never_match),
           cmocka_unit_test(a_split_hands_back_its_ranks), cmocka_unit_test(statuses_convert_both_ways),
           cmocka_unit_test(only_an_intracommunicator_can_be_wrapped));
