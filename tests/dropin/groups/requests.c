#include "dropin/groups/plain.h"

static int describe(void *extra, MPI_Status *status) {
    (void)extra;
    status->MPI_TAG = 99;
    status->MPI_SOURCE = 0;
    MPI_Status_set_elements(status, MPI_INT, 0);
    return MPI_Status_set_cancelled(status, 0);
}

static int release(void *extra) {
    (void)extra;
    return MPI_SUCCESS;
}

static int cancel(void *extra, int is_complete) {
    (void)extra, (void)is_complete;
    return MPI_SUCCESS;
}

enum { PAIRS = 100, COUNT = 2 * PAIRS + 3, GENERAL = 7, WAYS = 8 };

/* Finishes some in that way, and lists them with their statuses. */
static int finish_some(int way, MPI_Request *requests, int *indices, MPI_Status *statuses) {
    int found = 0;
    int flag = 1;
    for (int i = 0; i < COUNT; i++)
        indices[i] = i;
    while (way >= 6 && requests[indices[0]] == MPI_REQUEST_NULL && indices[0] < COUNT - 1)
        indices[0]++;
    /* clang-format off */
    switch (way) {
    case 0: MPI_Waitall(COUNT, requests, statuses); return COUNT;
    case 1: MPI_Testall(COUNT, requests, &flag, statuses); return flag ? COUNT : 0;
    case 2: MPI_Waitany(COUNT, requests, indices, statuses); return 1;
    case 3: MPI_Testany(COUNT, requests, indices, &flag, statuses); return flag;
    case 4: MPI_Waitsome(COUNT, requests, &found, indices, statuses); return found;
    case 5: MPI_Testsome(COUNT, requests, &found, indices, statuses); return found;
    case 6: MPI_Wait(&requests[indices[0]], statuses); return 1;
    default: MPI_Test(&requests[indices[0]], &flag, statuses); return flag;
    }
    /* clang-format on */
}

/* A generalized request is always MPI's own. */
static void each_wait_and_test_takes_mixed_requests(void **state) {
    (void)state;
    for (int round = 0; round < 2 * WAYS; round++) {
        MPI_Request requests[COUNT];
        MPI_Status statuses[COUNT];
        int indices[COUNT];
        int got[COUNT];
        int sum = 0;
        const int one = 1;
        const int me = rank_in(WORLD);
        for (int i = 0; i < COUNT; i++)
            requests[i] = MPI_REQUEST_NULL;
        if (round >= WAYS) {
            MPI_Grequest_start(describe, release, cancel, NULL, &requests[GENERAL]);
            MPI_Grequest_complete(requests[GENERAL]);
        }
        MPI_Iallreduce(&one, &sum, 1, MPI_INT, MPI_SUM, WORLD, &requests[COUNT - 1]);
        for (int i = 0; i < PAIRS; i++) {
            MPI_Irecv(&got[i], 1, MPI_INT, left(), i, WORLD, &requests[i + (i >= GENERAL)]);
            MPI_Issend(&me, 1, MPI_INT, right(), PAIRS - 1 - i, WORLD, &requests[PAIRS + 2 + i]);
        }
        for (int remaining = round % WAYS < 2 ? COUNT : COUNT - 2 + (round >= WAYS); remaining;) {
            const int found = finish_some(round % WAYS, requests, indices, statuses);
            for (int i = 0; i < found; i++) {
                const int index = indices[i];
                assert_true(requests[index] == MPI_REQUEST_NULL);
                if (index == GENERAL)
                    assert_int_equal(statuses[i].MPI_TAG, round >= WAYS ? 99 : MPI_ANY_TAG);
                else if (index <= PAIRS)
                    assert_true(statuses[i].MPI_TAG == index - (index > GENERAL) &&
                                got[statuses[i].MPI_TAG] == left());
            }
            remaining -= found;
        }
        assert_int_equal(sum, size_of(WORLD));
        MPI_Waitany(COUNT, requests, indices, MPI_STATUS_IGNORE);
        assert_int_equal(indices[0], MPI_UNDEFINED);
    }
}

static void a_cancelled_receive_takes_nothing(void **state) {
    (void)state;
    int got = -1;
    int flag = 0;
    MPI_Request request;
    MPI_Status status;
    MPI_Recv_init(&got, 1, MPI_INT, left(), 4, WORLD, &request);
    for (int round = 0; round < 2; round++) {
        MPI_Start(&request);
        if (round == 0)
            MPI_Cancel(&request);
        else
            MPI_Send(&round, 1, MPI_INT, right(), 4, WORLD);
        for (flag = 0; !flag;)
            MPI_Request_get_status(request, &flag, &status);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &flag);
        assert_true(flag == (round == 0) && got == (round == 0 ? -1 : 1));
        MPI_Barrier(WORLD);
    }
    MPI_Wait(&request, &status);
    assert_true(status.MPI_SOURCE == MPI_ANY_SOURCE && request != MPI_REQUEST_NULL);
    MPI_Request_free(&request);
}

static void a_freed_send_arrives_after_its_communicator_is_freed(void **state) {
    (void)state;
    enum { LONG = 100000 };
    static int out[LONG], in[LONG];
    MPI_Comm comm;
    MPI_Request requests[2];
    MPI_Comm_dup(WORLD, &comm);
    out[LONG - 1] = rank_in(WORLD) + 1;
    MPI_Isend(out, LONG, MPI_INT, right(), 0, comm, &requests[0]);
    MPI_Request_free(&requests[0]);
    MPI_Irecv(in, LONG, MPI_INT, left(), 0, comm, &requests[1]);
    MPI_Comm_free(&comm);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    assert_int_equal(in[LONG - 1], left() + 1);
    MPI_Barrier(WORLD);
}

/* An intercommunicator's calls all go to MPI. */
static void a_request_advances_while_its_rank_is_in_another_call(void **state) {
    (void)state;
    enum { LONG = 300000 };
    static int data[LONG];
    const int me = rank_in(WORLD);
    if (size_of(WORLD) == 1)
        return;
    MPI_Comm side;
    MPI_Comm between;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_split(WORLD, me == 0, 0, &side);
    MPI_Intercomm_create(side, 0, WORLD, me == 0, 0, &between);
    data[LONG - 1] = me;
    if (me == 0)
        MPI_Irecv(data, LONG, MPI_INT, 1, 0, WORLD, &request);
    if (me == 1)
        MPI_Ssend(data, LONG, MPI_INT, 0, 0, WORLD);
    MPI_Barrier(between);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    assert_int_equal(data[LONG - 1], me ? me : 1);
    MPI_Comm_free(&between);
    MPI_Comm_free(&side);
}

RANK_TESTS(requests, cmocka_unit_test(each_wait_and_test_takes_mixed_requests),
           cmocka_unit_test(a_cancelled_receive_takes_nothing),
           cmocka_unit_test(a_freed_send_arrives_after_its_communicator_is_freed),
           cmocka_unit_test(a_request_advances_while_its_rank_is_in_another_call));
