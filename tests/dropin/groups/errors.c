#include "dropin/groups/plain.h"

static int handled, latest_class;

static void note(MPI_Comm *comm, int *code, ...) {
    (void)comm;
    handled++;
    latest_class = class_of(*code);
}

static MPI_Comm with_handler(void) {
    MPI_Comm comm;
    MPI_Errhandler handler;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_create_errhandler(note, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    MPI_Errhandler_free(&handler);
    return comm;
}

#define EXPECT(error_class, call)                                   \
    do {                                                            \
        handled = 0;                                                \
        assert_int_equal(class_of(call), error_class);              \
        assert_true(handled == 1 && latest_class == (error_class)); \
    } while (0)

/* On one rank, so that the others must not hear of them. */
static void invalid_arguments_reach_the_handler(void **state) {
    (void)state;
    MPI_Comm comm = with_handler();
    MPI_Datatype uncommitted;
    MPI_Type_contiguous(2, MPI_INT, &uncommitted);
    int data[2] = {0};
    double real[2] = {0};
    if (rank_in(comm) == 0) {
        EXPECT(MPI_ERR_RANK, MPI_Send(data, 1, MPI_INT, size_of(comm), 0, comm));
        EXPECT(MPI_ERR_TAG, MPI_Send(data, 1, MPI_INT, 0, -5, comm));
        EXPECT(MPI_ERR_COUNT, MPI_Recv(data, -1, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE));
        EXPECT(MPI_ERR_TYPE, MPI_Send(data, 1, MPI_DATATYPE_NULL, 0, 0, comm));
        EXPECT(MPI_ERR_TYPE, MPI_Send(data, 1, uncommitted, 0, 0, comm));
        EXPECT(MPI_ERR_BUFFER, MPI_Send(NULL, 1, MPI_INT, 0, 0, comm));
        EXPECT(MPI_ERR_ROOT, MPI_Bcast(data, 1, MPI_INT, size_of(comm), comm));
        EXPECT(MPI_ERR_OP, MPI_Allreduce(data, data + 1, 1, MPI_INT, MPI_OP_NULL, comm));
        EXPECT(MPI_ERR_OP, MPI_Allreduce(real, real + 1, 1, MPI_DOUBLE, MPI_BAND, comm));
    }
    MPI_Allreduce(&(int){1}, data, 1, MPI_INT, MPI_SUM, comm);
    assert_int_equal(data[0], size_of(comm));
    MPI_Type_free(&uncommitted);
    MPI_Comm_free(&comm);
}

/* MPICH raises the errors of a wait on the world. */
static void truncation_is_returned_and_the_next_message_is_whole(void **state) {
    (void)state;
    const int out[3] = {1, 2, 3};
    int in[3] = {0};
    int short_in = 0;
    MPI_Request requests[5];
    MPI_Status statuses[2];
    if (size_of(WORLD) == 1)
        return;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < 3; i++)
        MPI_Isend(out, 3, MPI_INT, right(), 0, WORLD, &requests[2 + i]);
    assert_int_equal(class_of(MPI_Recv(in, 2, MPI_INT, left(), 0, WORLD, statuses)), MPI_ERR_TRUNCATE);
    assert_true(statuses[0].MPI_SOURCE == left() && in[2] == 0);
    MPI_Irecv(&short_in, 1, MPI_INT, left(), 0, WORLD, &requests[1]);
    MPI_Irecv(in, 3, MPI_INT, left(), 0, WORLD, &requests[0]);
    /* Open MPI 4's MPI_Waitall hangs on a request that has failed already. */
    int code = MPI_SUCCESS;
    for (int are_done = 0; !are_done && code == MPI_SUCCESS;)
        code = MPI_Testall(2, requests, &are_done, statuses);
    assert_int_equal(class_of(code), MPI_ERR_IN_STATUS);
    assert_int_equal(class_of(statuses[1].MPI_ERROR), MPI_ERR_TRUNCATE);
    assert_true(statuses[0].MPI_ERROR == MPI_SUCCESS || statuses[0].MPI_ERROR == MPI_ERR_PENDING);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    assert_int_equal(in[2], 3);
    MPI_Waitall(3, requests + 2, MPI_STATUSES_IGNORE);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
}

RANK_TESTS(errors, cmocka_unit_test(invalid_arguments_reach_the_handler),
           cmocka_unit_test(truncation_is_returned_and_the_next_message_is_whole));
