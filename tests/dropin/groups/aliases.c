#include "dropin/groups/plain.h"

static void two_parts_of_one_array_are_apart(void **state) {
    (void)state;
    const int size = size_of(WORLD);
    int data[2 * MAX_RANKS];
    int sent[MAX_RANKS];
    int received[MAX_RANKS];
    int sources[MAX_RANKS];
    int destinations[MAX_RANKS];
    for (int rank = 0; rank < size; rank++) {
        sent[rank] = received[rank] = 1;
        sources[rank] = 2 * rank;
        destinations[rank] = 2 * rank + 1;
        data[sources[rank]] = rank_in(WORLD);
    }
    MPI_Alltoallv(data, sent, sources, MPI_INT, data, received, destinations, MPI_INT, WORLD);
    for (int rank = 0; rank < size; rank++)
        assert_int_equal(data[destinations[rank]], rank);

    data[0] = 7 * rank_in(WORLD);
    MPI_Allgatherv(data, 1, MPI_INT, data, received, destinations, MPI_INT, WORLD);
    for (int rank = 0; rank < size; rank++)
        assert_int_equal(data[destinations[rank]], 7 * rank);
}

#ifdef MPICH
#define REFUSED(call) assert_int_equal(class_of(call), MPI_ERR_BUFFER)

/* Most come on the last rank alone, so that the others must not hear of them. Open MPI lets them pass. */
static void the_same_block_on_both_sides_is_refused(void **state) {
    (void)state;
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    const int last = size_of(comm) - 1;
    int data[MAX_RANKS] = {0};
    int ones[MAX_RANKS];
    int places[MAX_RANKS];
    for (int rank = 0; rank <= last; rank++) {
        ones[rank] = 1;
        places[rank] = rank;
    }
    MPI_Request request;
    if (rank_in(comm) == last) {
        REFUSED(MPI_Iallreduce(data, data, 1, MPI_INT, MPI_SUM, comm, &request));
        REFUSED(MPI_Igather(&data[last], 1, MPI_INT, data, 1, MPI_INT, last, comm, &request));
        REFUSED(MPI_Iscatter(data, 1, MPI_INT, &data[last], 1, MPI_INT, last, comm, &request));
        REFUSED(MPI_Iallgatherv(&data[last], 1, MPI_INT, data, ones, places, MPI_INT, comm, &request));
        REFUSED(MPI_Ialltoall(data, 1, MPI_INT, data, 1, MPI_INT, comm, &request));
        REFUSED(MPI_Ialltoallv(data, ones, places, MPI_INT, data, ones, places, MPI_INT, comm, &request));
    }
    REFUSED(MPI_Scan(data, data, 1, MPI_INT, MPI_SUM, comm));
    REFUSED(MPI_Allgather(&data[rank_in(comm)], 1, MPI_INT, data, 1, MPI_INT, comm));
    MPI_Allreduce(ones, data, 1, MPI_INT, MPI_SUM, comm);
    assert_int_equal(data[0], last + 1);
    MPI_Comm_free(&comm);
}

RANK_TESTS(aliases, cmocka_unit_test(two_parts_of_one_array_are_apart),
           cmocka_unit_test(the_same_block_on_both_sides_is_refused));
#else
RANK_TESTS(aliases, cmocka_unit_test(two_parts_of_one_array_are_apart));
#endif
