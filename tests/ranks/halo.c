#include "support/darrays.h"
#include "support/ranks.h"

#include <stdlib.h>

/* The number of the element that a halo puts at an offset, or that is owned there. */
static int64_t expected_at(msv_darray *array, size_t offset, bool corners) {
    const test_cell cell = test_cell_at(array, offset);
    bool is_reached = !cell.is_padding && (corners || cell.ghost_axes <= 1);
    for (int axis = 0; axis < array->dims; axis++)
        is_reached &= array->count[axis] > 0;
    return is_reached ? test_cell_number(array, &cell) : TEST_UNTOUCHED;
}

static void check_forward(msv_darray *array, msv_plan *halo, bool corners) {
    int64_t *tile = test_tile(array, true);
    int64_t *second = test_tile(array, true);
    for (size_t i = 0; i < array->elements; i++)
        second[i] *= 3;
    msv_plan_begin(halo, msv_span(tile, array->elements),
                   .also = msv_arrays(msv_span(second, array->elements)));
    msv_plan_end(halo);
    for (size_t i = 0; i < array->elements; i++) {
        assert_int_equal(tile[i], expected_at(array, i, corners));
        assert_int_equal(second[i], 3 * tile[i]);
    }
    free(tile);
    free(second);
}

/* Each owner must end up with the sum over all of its copies. */
static void check_reverse(msv_darray *array, msv_plan *halo, bool corners) {
    size_t total = 1;
    for (int axis = 0; axis < array->dims; axis++)
        total *= array->shape[axis];
    int64_t *sums = calloc(total + 1, sizeof *sums);
    int64_t *tile = test_tile(array, false);
    assert_non_null(sums);
    for (size_t i = 0; i < array->elements; i++) {
        tile[i] = (int64_t)(test_hash(i * 100 + (size_t)msv_rank(test_world())) >> 32);
        if (expected_at(array, i, corners) != TEST_UNTOUCHED)
            sums[expected_at(array, i, corners)] += tile[i];
    }
    msv_allreduce(test_world(), msv_span(sums, total), msv_span(sums, total), MSV_SUM);
    msv_plan_reduce(halo, msv_span(tile, array->elements), MSV_SUM);
    for (size_t i = 0; i < array->elements; i++)
        if (test_cell_at(array, i).ghost_axes == 0)
            assert_int_equal(tile[i], sums[expected_at(array, i, corners)]);
    free(tile);
    free(sums);
}

static void check_and_free(msv_darray *array, msv_plan *halo, bool corners) {
    check_forward(array, halo, corners);
    check_reverse(array, halo, corners);
    msv_plan_free(halo);
}

static msv_plan *halo_from_neighbours(msv_darray *array, bool corners) {
    msv_grid *grid = array->grid;
    return msv_plan_halo_of(
        test_world(), int64_t, msv_span(array->count, grid->dims), msv_span(grid->below, grid->dims),
        msv_span(grid->above, grid->dims), .low = {array->low[0], array->low[1], array->low[2]},
        .high = {array->high[0], array->high[1], array->high[2]},
        .extent = {array->extent[0], array->extent[1], array->extent[2]}, .corners = corners);
}

static void small_periodic_grids_fill_faces_and_corners(void **state) {
    (void)state;
    static const int shapes[][2] = {{1, 1}, {2, 1}, {2, 2}};
    for (int i = 0; i < 3 && shapes[i][0] * shapes[i][1] <= msv_size(test_world()); i++) {
        msv_grid *grid = msv_grid_new(test_world(), msv_span(shapes[i], 2), .periodic = {true, true});
        msv_darray *even = msv_darray_new(grid, int64_t, msv_ints(6, 7), .ghosts = 1);
        msv_darray *uneven = msv_darray_new(grid, int64_t, msv_ints(6, 7), .low = {1, 3}, .high = {2, 0});
        check_and_free(even, msv_plan_halo(even, .corners = true), true);
        check_and_free(uneven, msv_plan_halo(uneven, .corners = true), true);
        msv_darray_free(even);
        msv_darray_free(uneven);
        msv_grid_free(grid);
    }
}

static void random_arrays_match_the_model(void **state) {
    (void)state;
    for (int round = 0; round < 8; round++) {
        const int dims = 1 + round % 4;
        msv_grid *grid = test_random_grid(test_world(), dims - (round == 7));
        for (int corners = 0; corners < 2; corners++) {
            size_t shape[4];
            for (int axis = 0; axis < dims; axis++)
                shape[axis] = test_between(1, (size_t)(16 / dims));
            msv_darray *array = test_random_darray(grid, shape, dims);
            check_and_free(array, msv_plan_halo(array, .corners = corners), corners);
            msv_darray_free(array);
        }
        msv_grid_free(grid);
    }
}

static void long_faces_with_one_peer_travel_together(void **state) {
    (void)state;
    const int ranks = msv_size(test_world());
    msv_grid *grid =
        msv_grid_new(test_world(), msv_ints(ranks < 3 ? 1 : 2, 2 - ranks % 2), .periodic = {true, true});
    for (size_t columns = 3; columns <= 9; columns += 6) {
        msv_darray *array =
            msv_darray_new(grid, int64_t, msv_ints(4096 * grid->shape[0] + 1, columns), .ghosts = 2);
        check_and_free(array, msv_plan_halo(array, .corners = true), true);
        msv_darray_free(array);
    }
    msv_grid_free(grid);
}

static void own_neighbours_give_the_same_halo(void **state) {
    (void)state;
    for (int round = 0; round < 3; round++) {
        msv_grid *grid =
            msv_grid_new(test_world(), msv_ints(0, 0, 0), .periodic = {round != 0, round != 1, true});
        msv_darray *array = msv_darray_new(
            grid, int64_t, msv_ints(2 * grid->shape[0] + 1, 2 * grid->shape[1] + 1, grid->shape[2] + 2),
            .low = {2, 1, 1}, .high = {1, 2, 0}, .align = 8);
        check_and_free(array, halo_from_neighbours(array, round < 2), round < 2);
        msv_darray_free(array);
        msv_grid_free(grid);
    }
}

/* Rank 1 is right of rank 0, and rank 2 is under it. The fourth square is missing. */
static void corners_are_found_around_a_hole(void **state) {
    (void)state;
    const int me = msv_rank(test_world());
    if (msv_size(test_world()) < 3)
        return;
    msv_plan *halo = msv_plan_halo_of(
        test_world(), int, msv_ints(1, 1), msv_ints(me == 2 ? 0 : MSV_NOBODY, me == 1 ? 0 : MSV_NOBODY),
        msv_ints(me == 0 ? 2 : MSV_NOBODY, me == 0 ? 1 : MSV_NOBODY), .ghosts = 1, .corners = true);
    int tile[9] = {[4] = 10 + me};
    msv_plan_run(halo, msv_span(tile, 9));
    static const int expected[3][9] = {
        {0, 0, 0, 0, 10, 11, 0, 12, 0}, {0, 0, 0, 10, 11, 0, 12, 0, 0}, {0, 10, 11, 0, 12, 0, 0, 0, 0}};
    if (me < 3)
        assert_memory_equal(tile, expected[me], sizeof tile);
    msv_plan_free(halo);
}

static void disagreement_is_an_error_on_all_ranks(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    const int next = (me + 1) % msv_size(world);
    const int previous = (me + msv_size(world) - 1) % msv_size(world);
    msv_on_error(world, MSV_ERRORS_RETURN);
    assert_null(msv_plan_halo_of(world, int, msv_ints(4), msv_ints(-1), msv_ints(next), .ghosts = 1));
    assert_failed_with(world, MSV_ERR_ARGUMENT, "the rank below along axis 0 is -1");
    assert_null(msv_plan_halo_of(world, int, msv_ints(4), msv_ints(previous), msv_ints(next), .ghosts = 5));
    assert_failed_with(world, MSV_ERR_COUNT, "owns 4 along axis 0, too few for its neighbour's 5 ghosts");
    assert_null(msv_plan_halo_of(world, int, msv_ints(4), msv_ints(me ? previous : MSV_NOBODY),
                                 msv_ints(next), .ghosts = 1, .corners = true));
    assert_failed_with(world, MSV_ERR_MISMATCH, "but rank 0 does not have rank");

    msv_grid *grid = msv_grid_new(world, msv_ints(0, 1), .periodic = {true, true});
    msv_darray *wide = msv_darray_new(grid, int, msv_ints(1, 1), .low = {0, (size_t)1 << 40});
    assert_null(msv_plan_halo(wide));
    assert_failed_with(grid->comm, me ? MSV_ERR_PEER : MSV_ERR_ARGUMENT, "more than 65536 tiles");
    if (msv_size(world) > 1) {
        assert_null(msv_darray_new(grid, int, msv_ints(9, 9), .ghosts = me == 1 ? 2 : 1));
        assert_failed_with(grid->comm, MSV_ERR_MISMATCH, "ghosts (2, 2) and (2, 2)");
        assert_null(msv_plan_halo_of(world, int, msv_ints(4, me == 1 ? 5 : 6), msv_ints(previous, MSV_NOBODY),
                                     msv_ints(next, MSV_NOBODY), .ghosts = 1));
        assert_failed_with(world, MSV_ERR_MISMATCH, "their faces differ: they own (4, 6) and (4, 5)");
    }
    msv_darray_free(wide);
    msv_grid_free(grid);
}

RANK_TESTS(halo, cmocka_unit_test(small_periodic_grids_fill_faces_and_corners),
           cmocka_unit_test(random_arrays_match_the_model),
           cmocka_unit_test(own_neighbours_give_the_same_halo),
           cmocka_unit_test(long_faces_with_one_peer_travel_together),
           cmocka_unit_test(corners_are_found_around_a_hole),
           cmocka_unit_test(disagreement_is_an_error_on_all_ranks));
