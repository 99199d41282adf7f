#include "support/darrays.h"
#include "support/ranks.h"

#include <stdlib.h>

typedef msv_vec(int64_t) numbers;

static void scatter_and_gather(msv_darray *array, int root) {
    size_t total = array->grid->rank == root;
    for (int axis = 0; axis < array->dims; axis++)
        total *= array->shape[axis];
    numbers whole = {0};
    numbers back = {0};
    for (size_t i = 0; i < total; i++)
        msv_vec_push(&whole, (int64_t)i);
    int64_t *tile = test_tile(array, false);
    msv_scatter_tiles(array, msv_of(whole), msv_span(tile, array->elements), .root = root);
    assert_int_equal(
        msv_gather_tiles(array, msv_span(tile, array->elements), msv_into(&back), .root = root).count, total);
    assert_int_equal(back.len, total);
    assert_memory_equal(back.data, whole.data, total * sizeof(int64_t));
    test_finish_tile(array, tile);
    msv_vec_free(&whole);
    msv_vec_free(&back);
}

static void first_tiles_take_the_remainder_and_may_be_empty(void **state) {
    (void)state;
    if (msv_size(test_world()) < 4)
        return;
    msv_grid *square = msv_grid_new(test_world(), msv_ints(2, 2));
    msv_grid *line = msv_grid_new(test_world(), msv_ints(4));
    msv_darray *seven_by_five = msv_darray_new(square, int64_t, msv_ints(7, 5));
    msv_darray *three_rows = msv_darray_new(line, int64_t, msv_ints(3, 2));
    static const size_t counts[5][2] = {{4, 3}, {4, 2}, {3, 3}, {3, 2}, {0, 0}};
    assert_memory_equal(seven_by_five->count, counts[square->spare ? 4 : square->rank], sizeof counts[0]);
    assert_int_equal(three_rows->elements, msv_rank(test_world()) < 3 ? 2 : 0);
    assert_int_equal(msv_darray_owner(seven_by_five, msv_ints(4, 2)), 2);
    assert_int_equal(msv_darray_offset(seven_by_five, msv_ints(5, 4)), square->rank == 3 ? 3 : MSV_NO_INDEX);
    scatter_and_gather(seven_by_five, 0);
    scatter_and_gather(three_rows, 3);
    msv_darray_free(seven_by_five);
    msv_darray_free(three_rows);
    msv_grid_free(square);
    msv_grid_free(line);
}

static void redistribute_and_back(msv_darray *from, msv_darray *to) {
    msv_plan *plan = msv_plan_redistribute(from, to);
    int64_t *source = test_tile(from, true);
    int64_t *target = test_tile(to, false);
    int64_t *back = test_tile(from, false);
    msv_plan_run(plan, msv_span(source, from->elements), .to = msv_span(target, to->elements));
    msv_plan_run(plan, msv_span(target, to->elements), .to = msv_span(back, from->elements),
                 .backward = true);
    test_finish_tile(from, source);
    test_finish_tile(to, target);
    test_finish_tile(from, back);
    msv_plan_free(plan);
}

static void random_arrays_move_whole(void **state) {
    (void)state;
    for (int dims = 1; dims <= 4; dims++) {
        msv_grid *first = test_random_grid(test_world(), dims);
        msv_grid *second = test_random_grid(test_world(), (int)test_between(1, (size_t)dims));
        for (int round = 0; round < 3; round++) {
            size_t shape[4];
            for (int axis = 0; axis < dims; axis++)
                shape[axis] = round == 2 && dims == 2 ? 0 : test_between(1, (size_t)(20 / dims));
            msv_darray *from = test_random_darray(first, shape, dims);
            msv_darray *to = test_random_darray(second, shape, dims);
            scatter_and_gather(from, (int)test_below((size_t)first->size));
            redistribute_and_back(from, to);
            msv_darray_free(from);
            msv_darray_free(to);
        }
        msv_grid_free(first);
        msv_grid_free(second);
    }
}

/* Each element of the whole, margins included, holds 100 times its row plus its column. */
static void blocks_move_their_own_part_with_margins(void **state) {
    (void)state;
    msv_grid *grid = msv_grid_new(test_world(), msv_ints(0, 0));
    msv_grid *block = msv_grid_block(grid, msv_ints(3, 1));
    msv_darray *array = msv_darray_new(grid, int64_t, msv_ints(grid->shape[0] + 13, grid->shape[1] + 3),
                                       .low = {1, 2}, .high = {3, 0}, .align = 4);
    const int64_t top = (int64_t)msv_min(block->comm, array->start[0]) - 1;
    const int64_t bottom = (int64_t)msv_max(block->comm, array->start[0] + array->count[0]) + 3;
    const int root = block->size - 1;
    numbers whole = {0};
    for (int64_t row = top; row < bottom && block->rank == root; row++)
        for (int64_t column = -2; column < (int64_t)array->count[1]; column++)
            msv_vec_push(&whole, 100 * row + (int64_t)array->start[1] + column);

    int64_t *tile = test_tile(array, false);
    msv_plan *scatter = msv_plan_scatter(array, .root = root, .block = block, .margins = true);
    msv_plan_run(scatter, block->rank == root ? msv_of(whole) : MSV_NONE,
                 .to = msv_span(tile, array->elements));
    for (size_t i = 0; i < array->elements; i++) {
        const test_cell cell = test_cell_at(array, i);
        assert_int_equal(tile[i], cell.is_padding ? TEST_UNTOUCHED : 100 * cell.index[0] + cell.index[1]);
        if ((block->rank > 0 && cell.index[0] < (ptrdiff_t)array->start[0]) ||
            (block->rank < root && cell.index[0] >= (ptrdiff_t)(array->start[0] + array->count[0])))
            tile[i] = 0; /* an inner ghost, which a gather must not take */
    }
    numbers back = {0};
    msv_plan *gather = msv_plan_gather(array, .root = root, .block = block, .margins = true);
    msv_plan_run(gather, msv_span(tile, array->elements),
                 .to = block->rank == root ? msv_into(&back) : MSV_NONE);
    assert_int_equal(back.len, whole.len);
    assert_memory_equal(back.data, whole.data, whole.len * sizeof(int64_t));
    free(tile);
    msv_vec_free(&whole);
    msv_vec_free(&back);
    msv_plan_free(scatter);
    msv_plan_free(gather);
    msv_darray_free(array);
    msv_grid_free(block);
    msv_grid_free(grid);
}

/* A plan that was just made is the model. Blocks come and go, and some stay out of a round. */
static void repeated_moves_follow_their_own_options(void **state) {
    (void)state;
    msv_grid *grid = msv_grid_new(test_world(), msv_ints(0, 0));
    msv_darray *array = msv_darray_new(grid, int64_t, msv_ints(17, 9), .ghosts = 1);
    for (int round = 0; round < 24; round++) {
        const size_t cut = test_below(3);
        msv_grid *block = cut ? msv_grid_block(grid, msv_ints(cut, 3 - cut)) : NULL;
        const int root = test_below(2) ? (block ? block : grid)->size - 1 : 0;
        const msv_tiles_options options = {.root = root, .block = block, .margins = test_below(2)};
        for (int run = block && block->block % 2 ? round % 3 : 0; run < 2; run++) {
            int64_t *tiles[2] = {test_tile(array, true), test_tile(array, true)};
            numbers wholes[2] = {0};
            msv_plan *gather = msv_plan_gather_at(array, &options, MSV_HERE);
            msv_plan *scatter = msv_plan_scatter_at(array, &options, MSV_HERE);
            msv_plan_run(gather, msv_span(tiles[0], array->elements), .to = msv_into(&wholes[0]));
            msv_gather_tiles_at(array, msv_span(tiles[1], array->elements), msv_into(&wholes[1]), &options,
                                MSV_HERE);
            assert_int_equal(wholes[1].len, wholes[0].len);
            assert_memory_equal(wholes[1].data, wholes[0].data, wholes[0].len * sizeof(int64_t));
            for (size_t i = 0; i < wholes[0].len; i++)
                wholes[0].data[i] = (int64_t)i + round;
            msv_plan_run(scatter, msv_of(wholes[0]), .to = msv_span(tiles[0], array->elements));
            msv_scatter_tiles_at(array, msv_of(wholes[0]), msv_span(tiles[1], array->elements), &options,
                                 MSV_HERE);
            assert_memory_equal(tiles[1], tiles[0], array->elements * sizeof(int64_t));
            msv_plan_free(gather);
            msv_plan_free(scatter);
            for (size_t i = 0; i < 2; i++) {
                free(tiles[i]);
                msv_vec_free(&wholes[i]);
            }
        }
        msv_grid_free(block);
    }
    msv_darray_free(array);
    msv_grid_free(grid);
}

static void a_vector_grows_by_zeros_and_only_in_a_call_that_succeeds(void **state) {
    (void)state;
    msv_on_error(test_world(), MSV_ERRORS_RETURN);
    msv_grid *grid = msv_grid_new(test_world(), msv_ints(0));
    msv_darray *array = msv_darray_new(grid, int64_t, msv_ints(grid->size), .ghosts = 1);
    numbers whole = {0};
    numbers tile = {0};
    for (int64_t i = 0; i < 4 + grid->size; i++) {
        msv_vec_push(&whole, 10 + i);
        msv_vec_push(&tile, 7);
    }
    tile.len = 1;
    assert_int_not_equal(msv_scatter_tiles(array, msv_of(whole), msv_into(&tile)).error, MSV_OK);
    assert_true(tile.len == 1 && tile.data[0] == 7);
    whole.len -= 4;
    assert_int_equal(msv_scatter_tiles(array, msv_of(whole), msv_into(&tile)).error, MSV_OK);
    assert_int_equal(tile.len, 3);
    assert_memory_equal(tile.data, ((int64_t[]){7, 10 + grid->rank, 0}), 3 * sizeof(int64_t));
    msv_vec_free(&whole);
    msv_vec_free(&tile);
    msv_darray_free(array);
    msv_grid_free(grid);
}

static void wrong_descriptions_are_named(void **state) {
    (void)state;
    msv_on_error(test_world(), MSV_ERRORS_RETURN);
    msv_grid *grid = msv_grid_new(test_world(), msv_ints(0, 1));
    msv_comm *comm = grid->comm;
    assert_null(msv_darray_new(grid, int, msv_ints(5)));
    assert_failed_with(comm, MSV_ERR_ARGUMENT, "fewer axes");
    assert_null(msv_darray_new(grid, int, msv_ints(INT64_MAX, 2)));
    assert_failed_with(comm, MSV_ERR_COUNT, "too large");
    assert_null(msv_darray_new(grid, int, msv_ints(5, 5), .ghosts = (size_t)-1));
    assert_failed_with(comm, MSV_ERR_ARGUMENT, "ghost width -1");
    assert_null(msv_darray_new(grid, int, msv_ints(5, 5), .ghosts = 1, .low = {2}));
    assert_failed_with(comm, MSV_ERR_ARGUMENT, "not both");
    assert_null(msv_darray_new(grid, int, msv_ints(5, 5), .ghosts = 1, .extent = {0, 6}));
    assert_failed_with(comm, MSV_ERR_ARGUMENT,
                       ".extent is 6 along axis 1, where the tile and its ghosts take 7");
    assert_null(msv_darray_new(grid, int, msv_ints(5, 5), .order = {1, 1}));
    assert_failed_with(comm, MSV_ERR_ARGUMENT, ".order is (1, 1)");
    assert_null(msv_darray_new(grid, int, msv_ints(5, 5), .counts[1] = msv_ints(4)));
    assert_failed_with(comm, MSV_ERR_COUNT, ".counts[1] adds up to 4, but there are 5");
    assert_null(msv_darray_new(grid, int, msv_ints(5, 5), .high[2] = 1));
    assert_failed_with(comm, MSV_ERR_ARGUMENT, "names axis 2");
    if (grid->size > 1) {
        assert_null(msv_darray_new(grid, int, msv_ints(5, grid->rank == 1 ? 6 : 5)));
        assert_failed_with(comm, MSV_ERR_MISMATCH, "(5, 6) of int");
    }
    msv_grid_free(grid);
}

static void wrong_moves_are_named(void **state) {
    (void)state;
    msv_on_error(test_world(), MSV_ERRORS_RETURN);
    msv_grid *grid = msv_grid_new(test_world(), msv_ints(0));
    msv_comm *comm = grid->comm;
    msv_darray *array = msv_darray_new(grid, int, msv_ints(8));
    msv_darray *longer = msv_darray_new(grid, int, msv_ints(9));
    int whole[9] = {0};
    int tile[9] = {0};
    float reals[8] = {0};
    const msv_buffer mine = msv_span(tile, array->elements);
    const bool is_root = grid->rank == 0;
    msv_scatter_tiles(array, msv_span(whole, 9), mine);
    assert_failed_with(comm, is_root ? MSV_ERR_COUNT : MSV_ERR_PEER, "should have 8");
    msv_gather_tiles(array, mine, msv_span(whole, 7));
    assert_failed_with(comm, is_root ? MSV_ERR_TRUNCATE : MSV_ERR_PEER, "needs 8");
    msv_gather_tiles(array, msv_span(reals, 8), msv_span(whole, 8));
    assert_failed_with(comm, MSV_ERR_TYPE, "the tile holds float");
    msv_gather_tiles(array, mine, msv_span(whole, 8), .root = grid->size);
    assert_failed_with(comm, MSV_ERR_ARGUMENT, "out of range");
    msv_vec(int) both = {0};
    for (size_t i = 0; i < array->elements; i++)
        msv_vec_push(&both, 1);
    msv_gather_tiles(array, msv_of(both), msv_into(&both));
    assert_failed_with(comm, is_root ? MSV_ERR_OVERLAP : MSV_ERR_PEER, "the tile and the whole overlap");
    msv_vec_free(&both);
    assert_null(msv_plan_redistribute(array, longer));
    assert_failed_with(comm, MSV_ERR_COUNT, "the shape (8), but the destination (9)");
    if (grid->size > 1) {
        msv_gather_tiles(is_root ? longer : array, msv_span(tile, (is_root ? longer : array)->elements),
                         msv_span(whole, 9));
        assert_failed_with(comm, MSV_ERR_MISMATCH, "(9) of int");
    }
    msv_darray_free(array);
    msv_darray_free(longer);
    msv_grid_free(grid);
}

RANK_TESTS(tiles, cmocka_unit_test(first_tiles_take_the_remainder_and_may_be_empty),
           cmocka_unit_test(random_arrays_move_whole),
           cmocka_unit_test(blocks_move_their_own_part_with_margins),
           cmocka_unit_test(repeated_moves_follow_their_own_options),
           cmocka_unit_test(a_vector_grows_by_zeros_and_only_in_a_call_that_succeeds),
           cmocka_unit_test(wrong_descriptions_are_named), cmocka_unit_test(wrong_moves_are_named));
