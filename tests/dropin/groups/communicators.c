#include "dropin/groups/plain.h"

/* Enough collectives for one that spans nodes to be served. */
static void use(MPI_Comm comm) {
    const int me = rank_in(comm);
    const int ranks = size_of(comm);
    int got = -1;
    MPI_Sendrecv(&me, 1, MPI_INT, (me + 1) % ranks, 0, &got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm,
                 MPI_STATUS_IGNORE);
    assert_int_equal(got, (me + ranks - 1) % ranks);
    for (int round = 0; round < 20; round++) {
        MPI_Allreduce(&(int){me + round}, &got, 1, MPI_INT, MPI_MAX, comm);
        assert_int_equal(got, ranks - 1 + round);
    }
}

static int copies, deletions;

static int copy(MPI_Comm comm, int key, void *extra, void *value, void *copied, int *keeps) {
    (void)comm, (void)key, (void)extra, (void)value;
    copies++;
    *(void **)copied = NULL;
    *keeps = 1;
    return MPI_SUCCESS;
}

static int delete_and_use(MPI_Comm comm, int key, void *value, void *extra) {
    (void)key, (void)value, (void)extra;
    deletions++;
    /* MPICH crashes on a communicator that is being freed. */
#ifndef OPEN_MPI
    comm = WORLD;
#endif
    use(comm);
    return MPI_SUCCESS;
}

static void each_constructor_gives_one_that_works(void **state) {
    (void)state;
    enum { MADE = 10 };
    const int me = rank_in(WORLD);
    MPI_Comm made[MADE];
    MPI_Group all;
    MPI_Request request;
    int key = 0;
    copies = deletions = 0;
    MPI_Comm_create_keyval(copy, delete_and_use, &key, NULL);
    MPI_Comm_split(WORLD, 0, -me, &made[0]);
    MPI_Comm_set_attr(made[0], key, NULL);
    MPI_Comm_group(made[0], &all);
    MPI_Comm_dup(made[0], &made[1]);
    MPI_Comm_idup(made[0], &made[2], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made[3]);
    MPI_Comm_create(WORLD, all, &made[4]);
    /* MPICH 4.0.2 crashes here on a parent that has never been asked for its group. */
    MPI_Group world;
    MPI_Comm_group(WORLD, &world);
    MPI_Group_free(&world);
    MPI_Comm_create_group(WORLD, all, 3, &made[5]);
    MPI_Cart_create(WORLD, 2, (int[]){size_of(WORLD), 1}, (int[]){0, 0}, 1, &made[6]);
    MPI_Cart_sub(made[6], (int[]){0, 1}, &made[7]);
    MPI_Comm_split(made[0], me / 2, 0, &made[8]);
    made[9] = MPI_COMM_NULL;
    if (size_of(WORLD) > 2) {
        MPI_Comm side;
        MPI_Comm between;
        MPI_Comm_split(WORLD, me % 2, 0, &side);
        MPI_Intercomm_create(side, 0, WORLD, !(me % 2), 1, &between);
        MPI_Intercomm_merge(between, me % 2, &made[9]);
        MPI_Comm_free(&between);
        MPI_Comm_free(&side);
    }
    for (int i = 0; i < MADE && made[i] != MPI_COMM_NULL; i++) {
        use(made[i]);
        MPI_Comm_free(&made[i]);
    }
    assert_true(copies == 2 && deletions == 3);
    MPI_Comm_free_keyval(&key);
    MPI_Group_free(&all);
}

/* More than have the node path. The last is freed unused. */
static void hundreds_live_at_once(void **state) {
    (void)state;
    enum { MANY = 280 };
    static MPI_Comm made[MANY];
    for (int i = 0; i < MANY - 1; i++)
        MPI_Comm_dup(WORLD, &made[i]);
    use(made[0]);
    use(made[MANY - 2]);
    for (int i = 0; i < MANY - 1; i++)
        MPI_Comm_free(&made[i]);
    MPI_Request request;
    MPI_Comm_idup(WORLD, &made[0], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Comm_free(&made[0]);
}

RANK_TESTS(communicators, cmocka_unit_test(each_constructor_gives_one_that_works),
           cmocka_unit_test(hundreds_live_at_once));
