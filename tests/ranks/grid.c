#include "support/darrays.h"
#include "support/ranks.h"

static void places_and_ranks_convert(void **state) {
    (void)state;
    for (int dims = 2; dims <= MSV_MOST_DIMS; dims += 2) {
        msv_grid *grid = test_random_grid(test_world(), dims);
        assert_int_equal(grid->spare, msv_rank(test_world()) >= grid->size);
        assert_int_equal(grid->rank, grid->spare ? MSV_NOBODY : msv_rank(test_world()));
        assert_int_equal(grid->comm ? msv_size(grid->comm) : 0, grid->spare ? 0 : grid->size);
        for (int rank = 0; rank < grid->size; rank++) {
            const msv_coords place = msv_grid_coords(grid, rank);
            assert_int_equal(msv_grid_rank(grid, msv_span(place.at, dims)), rank);
            if (rank == grid->rank)
                assert_memory_equal(place.at, grid->coords, sizeof place.at);
        }
        msv_grid_free(grid);
    }
}

static void neighbours_wrap_only_where_periodic(void **state) {
    (void)state;
    const int me = msv_rank(test_world());
    const int ranks = msv_size(test_world());
    msv_grid *ring = msv_grid_new(test_world(), msv_ints(1, 0), .periodic = {false, true});
    assert_int_equal(ring->below[1], (me + ranks - 1) % ranks);
    assert_int_equal(ring->above[1], (me + 1) % ranks);
    assert_true(ring->below[0] == MSV_NOBODY && ring->above[0] == MSV_NOBODY);
    assert_int_equal(msv_grid_neighbour(ring, msv_ints(0, 2 - 5 * ranks)), (me + 2) % ranks);
    assert_int_equal(msv_grid_neighbour(ring, msv_ints(INT64_MIN, INT64_MAX)), MSV_NOBODY);
    msv_grid *pair = msv_grid_block(ring, msv_ints(0, 2));
    assert_int_equal(pair->periodic[1], ranks <= 2);
    assert_int_equal(pair->size, me / 2 * 2 + 1 < ranks ? 2 : 1);
    msv_grid_free(ring);
    assert_int_equal(pair->whole->size, ranks);
    msv_grid_free(pair);
}

static void communicators_run_along_axes(void **state) {
    (void)state;
    msv_grid *grid = msv_grid_new(test_world(), msv_ints(0, 1, 0));
    msv_comm *column = msv_grid_along(grid, msv_ints(0));
    msv_comm *row = msv_grid_along(grid, msv_ints(2, 1));
    assert_true(msv_size(column) == grid->shape[0] && msv_rank(column) == grid->coords[0]);
    assert_true(msv_size(row) == grid->shape[2] && msv_rank(row) == grid->coords[2]);
    assert_int_equal(msv_min(column, grid->rank), grid->coords[2]);
    msv_comm_free(column);
    msv_comm_free(row);
    msv_grid_free(grid);
}

static void mistakes_are_named(void **state) {
    (void)state;
    msv_comm *world = test_world();
    msv_on_error(world, MSV_ERRORS_RETURN);
    assert_null(msv_grid_new(world, msv_ints(msv_size(world), 2, 0)));
    assert_failed_with(world, MSV_ERR_ARGUMENT, ", 2, 0) needs more than the");
    assert_null(msv_grid_new(world, msv_ints(INT64_MAX, INT64_MAX)));
    assert_null(msv_grid_new(world, msv_ints(1, -1)));
    assert_failed_with(world, MSV_ERR_ARGUMENT, "(1, -1) is negative along axis 1");
    assert_null(msv_grid_new(world, msv_ints(1, 1, 1, 1, 1, 1, 1, 1, 1)));
    assert_failed_with(world, MSV_ERR_ARGUMENT, "1 to 8 axes");
    assert_null(msv_grid_new(world, msv_ints(0), .periodic = {true, true}));
    assert_failed_with(world, MSV_ERR_ARGUMENT, ".periodic names axis 1");
    assert_null(msv_grid_new(world, msv_ints(msv_rank(world) ? 0 : -1)));
    assert_failed_with(world, msv_rank(world) ? MSV_ERR_PEER : MSV_ERR_ARGUMENT, "negative");
    if (msv_size(world) > 1) {
        assert_null(msv_grid_new(world, msv_ints(0), .periodic = {msv_rank(world) == 1}));
        assert_failed_with(world, MSV_ERR_MISMATCH, "periodic along (0)");
    }

    msv_grid *grid = msv_grid_new(world, msv_ints(0, 1), .periodic = {true, true});
    assert_int_equal(msv_grid_rank(grid, msv_ints(0, -1)), 0);
    assert_failed_with(grid->comm, MSV_ERR_ARGUMENT, "(0, -1) is out of range along axis 1");
    assert_int_equal(msv_grid_rank(grid, msv_ints(grid->size, 0)), 0);
    assert_failed_with(grid->comm, MSV_ERR_ARGUMENT, "out of range along axis 0");
    (void)msv_grid_coords(grid, -1);
    assert_failed_with(grid->comm, MSV_ERR_ARGUMENT, "rank -1 is out of range");
    assert_null(msv_grid_block(grid, msv_ints(1)));
    assert_failed_with(grid->comm, MSV_ERR_ARGUMENT, "has 1 entries, but there are 2 axes");
    assert_null(msv_grid_along(grid, msv_ints(2)));
    assert_failed_with(grid->comm, MSV_ERR_ARGUMENT, "axis 2 is out of range");

    int never_sent = 0;
    msv_request *pending = msv_irecv(grid->comm, msv_one(never_sent), MSV_ANY);
    assert_int_equal(msv_grid_free(grid).error, MSV_ERR_LEAK);
    assert_failed_with(grid->comm, MSV_ERR_LEAK, "msv_grid_free at");
    assert_true(msv_cancel(&pending).cancelled);

    msv_darray *array = msv_darray_new(grid, int, msv_ints(4, 4));
    assert_int_equal(msv_grid_free(grid).error, MSV_OK);
    msv_on_error(NULL, MSV_ERRORS_RETURN);
    assert_null(msv_plan_halo(array));
    assert_failed_with(NULL, MSV_ERR_STATE, "the grid was freed");
    msv_on_error(NULL, MSV_ERRORS_ABORT);
    msv_darray_free(array);
}

RANK_TESTS(grid, cmocka_unit_test(places_and_ranks_convert),
           cmocka_unit_test(neighbours_wrap_only_where_periodic),
           cmocka_unit_test(communicators_run_along_axes), cmocka_unit_test(mistakes_are_named));
