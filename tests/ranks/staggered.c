/* Staggered arrays, questions about indices, and one halo for several fields. */
#include "ops/call/comm.h"
#include "support/darrays.h"
#include "support/ranks.h"

enum { MOST_FIELDS = 10 };

static msv_darray *random_array(msv_grid *grid, int dims) {
    size_t shape[MSV_MOST_DIMS];
    for (int axis = 0; axis < dims; axis++)
        shape[axis] = test_between(1, (size_t)(15 / dims));
    return test_random_darray(grid, shape, dims);
}

/* ---- Staggering ---- */

/* An even cut of 8 points would give 3, 3, 2, and put point 5 on another rank than cell 5. */
static void the_last_face_goes_to_the_last_cell(void **state) {
    (void)state;
    if (msv_size(test_world()) < 3)
        return;
    msv_grid *line = msv_grid_new(test_world(), msv_ints(3));
    msv_darray *cells = msv_darray_new(line, double, msv_ints(7), .ghosts = 2, .align = 4);
    msv_darray *faces = msv_darray_like(cells, .type = msv_type_of(float), .staggered = {true});
    static const size_t starts[] = {0, 3, 5};
    static const size_t counts[] = {3, 2, 3};
    for (int rank = 0; rank < 3; rank++) {
        assert_int_equal(msv_darray_tile(faces, rank).start[0], starts[rank]);
        assert_int_equal(msv_darray_tile(faces, rank).count[0], counts[rank]);
    }
    assert_int_equal(faces->shape[0], 8);
    assert_int_equal(faces->type.size, sizeof(float));
    assert_int_equal(faces->elements, line->spare ? 0 : 8);
    msv_darray *bare = msv_darray_like(faces, .no_ghosts = true, .align = 1);
    msv_darray *narrow = msv_darray_like(cells, .high = {1});
    assert_int_equal(bare->elements, line->spare ? 0 : counts[line->rank]);
    assert_int_equal(narrow->low[0], 0);
    assert_int_equal(narrow->type.size, sizeof(double));
    msv_darray_free(cells);
    msv_darray_free(faces);
    msv_darray_free(bare);
    msv_darray_free(narrow);
    msv_grid_free(line);
}

static void check_lined_up(msv_darray *cells, msv_darray *faces, const bool *staggered) {
    for (int axis = 0; axis < cells->dims; axis++) {
        const size_t added = staggered[axis] && !cells->grid->periodic[axis];
        const bool is_last =
            cells->count[axis] && cells->start[axis] + cells->count[axis] == cells->shape[axis];
        assert_int_equal(faces->shape[axis], cells->shape[axis] + added);
        assert_int_equal(faces->count[axis], cells->count[axis] + (is_last ? added : 0));
        assert_true(faces->start[axis] == cells->start[axis] || cells->count[axis] == 0);
        assert_true(faces->low[axis] == cells->low[axis] && faces->high[axis] == cells->high[axis]);
    }
    for (int round = 0; round < 20; round++) {
        size_t face[MSV_MOST_DIMS];
        size_t cell[MSV_MOST_DIMS];
        for (int axis = 0; axis < cells->dims; axis++) {
            face[axis] = test_below(faces->shape[axis]);
            cell[axis] = face[axis] - (face[axis] == cells->shape[axis]);
        }
        assert_int_equal(msv_darray_owner(faces, msv_span(face, cells->dims)),
                         msv_darray_owner(cells, msv_span(cell, cells->dims)));
    }
}

static void check_tiles(msv_darray *array) {
    msv_vec(msv_tile) tiles = {0};
    msv_tile mine;
    memcpy(mine.start, array->start, sizeof mine.start);
    memcpy(mine.count, array->count, sizeof mine.count);
    msv_allgather(test_world(), msv_one(mine), msv_into(&tiles));
    for (int rank = 0; rank < array->grid->size; rank++) {
        const msv_tile told = msv_darray_tile(array, rank);
        assert_memory_equal(&told, &tiles.data[rank], sizeof told);
    }
    msv_vec_free(&tiles);
}

/* Each place in memory is found by its own index, and by one that lies whole periods away. */
static void check_offsets(msv_darray *array) {
    const int dims = array->dims;
    bool is_empty = false;
    for (int axis = 0; axis < dims; axis++)
        is_empty |= array->count[axis] == 0;
    for (size_t offset = 0; offset < array->elements; offset++) {
        test_cell cell = test_cell_at(array, offset);
        if (cell.is_padding)
            continue;
        assert_int_equal(msv_darray_ghost_offset(array, msv_span(cell.index, dims)),
                         is_empty ? MSV_NO_INDEX : offset);
        const int64_t number = test_cell_number(array, &cell);
        if (is_empty || number == TEST_UNTOUCHED)
            continue;
        for (int axis = 0; axis < dims; axis++)
            cell.index[axis] +=
                array->grid->periodic[axis] * (offset % 2 ? 50 : -50) * (ptrdiff_t)array->shape[axis];
        const msv_buffer far = msv_span(cell.index, dims);
        const size_t image = msv_darray_ghost_offset(array, far);
        assert_true(image < array->elements);
        const test_cell found = test_cell_at(array, image);
        assert_int_equal(test_cell_number(array, &found), number);
        assert_int_equal(msv_darray_offset(array, far), found.ghost_axes ? MSV_NO_INDEX : image);
        assert_int_equal(msv_darray_owner(array, far) == array->grid->rank, found.ghost_axes == 0);
    }
}

static void random_arrays_line_up_and_answer(void **state) {
    (void)state;
    for (int round = 0; round < 9; round++) {
        const int dims = 1 + round % 3;
        msv_grid *grid = test_random_grid(test_world(), dims - (round == 8));
        msv_darray *cells = random_array(grid, dims);
        msv_like_options options = {0};
        for (int axis = 0; axis < dims; axis++)
            options.staggered[axis] = test_below(3);
        msv_darray *faces = msv_darray_like_at(cells, &options, MSV_HERE);
        check_lined_up(cells, faces, options.staggered);
        check_tiles(faces);
        check_offsets(faces);
        msv_darray_free(cells);
        msv_darray_free(faces);
        msv_grid_free(grid);
    }
}

static void indices_wrap_only_where_the_grid_does(void **state) {
    (void)state;
    const int ranks = msv_size(test_world());
    msv_grid *grid = msv_grid_new(test_world(), msv_ints(0, 1), .periodic = {true, false});
    msv_darray *array = msv_darray_new(grid, int, msv_ints(4 * ranks, 3), .ghosts = 1);
    msv_on_error(grid->comm, MSV_ERRORS_RETURN);
    assert_int_equal(msv_darray_owner(array, msv_ints(-1, 0)), ranks - 1);
    assert_int_equal(msv_darray_owner(array, msv_ints(4 * ranks, 2)), 0);
    assert_true(msv_darray_owner(array, msv_ints(INT64_MIN, 0)) < ranks);
    assert_int_equal(msv_darray_ghost_offset(array, msv_ints(array->start[0], -1)), 5);
    assert_int_equal(msv_darray_ghost_offset(array, msv_ints(array->start[0], -2)), MSV_NO_INDEX);
    assert_int_equal(msv_darray_ghost_offset(array, msv_ints(INT64_MAX, INT64_MIN)), MSV_NO_INDEX);
    if (ranks > 1)
        assert_int_equal(msv_darray_ghost_offset(array, msv_ints(array->start[0] + 5, 0)), MSV_NO_INDEX);
    if (ranks > 1 && grid->rank == 0)
        assert_int_equal(msv_darray_ghost_offset(array, msv_ints(4 * ranks - 1, 0)), 1);
    assert_int_equal(msv_error_code(grid->comm), MSV_OK);
    msv_darray_owner(array, msv_ints(0, 3));
    assert_failed_with(grid->comm, MSV_ERR_ARGUMENT, "out of range along axis 1");
    msv_darray_tile(array, ranks);
    assert_failed_with(grid->comm, MSV_ERR_ARGUMENT, "the grid has");
    assert_null(msv_darray_like(array, .staggered = {false, false, true}));
    assert_failed_with(grid->comm, MSV_ERR_ARGUMENT, ".staggered names axis 2");
    assert_null(msv_darray_like(array, .no_ghosts = true, .ghosts = 1));
    assert_failed_with(grid->comm, MSV_ERR_ARGUMENT, "but not both");
    if (ranks > 1) {
        assert_null(msv_darray_like(array, .staggered = {false, grid->rank == 1}));
        assert_failed_with(grid->comm, MSV_ERR_MISMATCH, ", 4) of int32");
    }
    msv_darray_free(array);
    msv_grid_free(grid);
}

/* ---- One halo for all ---- */

typedef struct fields {
    size_t count;
    msv_darray *arrays[MOST_FIELDS];
    msv_buffer together[MOST_FIELDS], alone[MOST_FIELDS];
} fields;

/* Small whole numbers, whose sums are exact in every type. */
static msv_buffer numbered(msv_darray *array, size_t key) {
    char *memory = malloc(array->elements * array->type.size + 1);
    assert_non_null(memory);
    for (size_t i = 0; i < array->elements; i++) {
        const int16_t value =
            (int16_t)(test_hash(i << 16 | key << 8 | (size_t)msv_rank(test_world())) % 1000);
        if (array->type.kind == MSV_KIND_REAL && array->type.size == sizeof(float))
            ((float *)(void *)memory)[i] = value;
        else if (array->type.kind == MSV_KIND_REAL)
            ((double *)(void *)memory)[i] = value;
        else
            memset(memory + i * array->type.size, value, array->type.size);
    }
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the descriptor keeps the address
    return msv_buffer_make(MSV_FORM_SPAN, memory, array->elements, array->type, false);
}

static fields random_fields(msv_grid *grid, size_t count) {
    const msv_type types[] = {msv_type_of(double), msv_type_of(float), msv_type_of(uint8_t),
                              msv_type_of(int16_t)};
    fields all = {.count = count};
    for (size_t i = 0; i < count; i++) {
        msv_darray *model = random_array(grid, grid->dims + (test_below(4) == 0));
        const msv_type type = types[test_below(4)];
        const bool is_staggered = test_below(2);
        all.arrays[i] =
            msv_darray_like(model, .type = type, .staggered = {is_staggered}, .no_ghosts = !test_below(4));
        msv_darray_free(model);
        all.together[i] = numbered(all.arrays[i], i);
        all.alone[i] = numbered(all.arrays[i], i);
    }
    return all;
}

static void free_fields(const fields *all) {
    for (size_t i = 0; i < all->count; i++) {
        msv_darray_free(all->arrays[i]);
        free(all->together[i].data);
        free(all->alone[i].data);
    }
}

typedef enum usage { RUN, IN_TWO_STEPS, SUM, BACKWARD, USAGES } usage;

static msv_status use(msv_plan *plan, usage how, const msv_buffer *arrays, size_t count) {
    const msv_array_list also = msv_array_list_make(arrays + 1, count - 1);
    if (how == SUM)
        return msv_plan_reduce(plan, arrays[0], MSV_SUM, .also = also);
    if (how != IN_TWO_STEPS)
        return msv_plan_run(plan, arrays[0], .also = also, .backward = how == BACKWARD);
    msv_plan_begin(plan, arrays[0], .also = also);
    return msv_plan_end(plan);
}

/* Halos of one field are checked against a model of their own. */
static void fields_get_what_their_own_halos_give(void **state) {
    (void)state;
    for (int round = 0; round < 8; round++) {
        msv_grid *grid = test_random_grid(test_world(), 1 + round % 3);
        const fields all = random_fields(grid, round ? test_between(2, 4) : MOST_FIELDS);
        const bool corners = round % 2;
        msv_plan *halo = msv_plan_halo(all.arrays[0], .corners = corners,
                                       .also = msv_darray_list_make(all.arrays + 1, all.count - 1));
        const usage uses[] = {(usage)(round / 2 % USAGES), (usage)test_below(USAGES)};
        size_t bytes = use(halo, uses[0], all.together, all.count).bytes;
        bytes += use(halo, uses[1], all.together, all.count).bytes;
        for (size_t i = 0; i < all.count; i++) {
            msv_plan *own = msv_plan_halo(all.arrays[i], .corners = corners);
            bytes -= use(own, uses[0], &all.alone[i], 1).bytes;
            bytes -= use(own, uses[1], &all.alone[i], 1).bytes;
            assert_memory_equal(all.together[i].data, all.alone[i].data,
                                all.alone[i].count * all.alone[i].size);
            msv_plan_free(own);
        }
        assert_int_equal(bytes, 0);
        msv_plan_free(halo);
        free_fields(&all);
        msv_grid_free(grid);
    }
}

static void each_field_is_checked_and_all_share_a_message(void **state) {
    (void)state;
    const int ranks = msv_size(test_world());
    msv_grid *ring = msv_grid_new(test_world(), msv_ints(0, 1), .periodic = {true});
    msv_grid *other = msv_grid_new(test_world(), msv_ints(0, 1));
    msv_darray *cells = msv_darray_new(ring, double, msv_ints(4 * ranks, 4), .ghosts = 2);
    msv_darray *faces =
        msv_darray_like(cells, .type = msv_type_of(float), .staggered = {false, true}, .ghosts = 1);
    msv_darray *foreign = msv_darray_new(other, double, msv_ints(4, 4));
    msv_plan *halo = msv_plan_halo(cells, .also = msv_darrays(faces, faces));
    msv_comm *comm = ring->comm;
    msv_on_error(comm, MSV_ERRORS_RETURN);
    double p[8][8] = {{0}};
    float u[6][7] = {{0}};
    float v[6][7] = {{0}};
    float turned[7][6] = {{0}};

    msv_plan_run(halo, msv_span(p, 8), .also = msv_arrays(msv_span(u, 6)));
    assert_failed_with(comm, MSV_ERR_COUNT, "the plan has 3 fields, but the run has 2 arrays");
    msv_plan_run(halo, msv_span(p, 8), .also = msv_arrays(msv_span(u, 6), msv_span(&p[0][0], 42)));
    assert_failed_with(comm, MSV_ERR_TYPE,
                       "the array of field 3 holds double, but the array's elements are float");
    msv_plan_run(halo, msv_span(p, 8), .also = msv_arrays(msv_span(u, 5), msv_span(v, 6)));
    assert_failed_with(comm, MSV_ERR_TRUNCATE,
                       "field 2 is too short: it holds 35 x float, and the plan needs 42");
    msv_plan_run(halo, msv_span(p, 8), .also = msv_arrays(msv_span(u, 6), msv_span(turned, 7)));
    assert_failed_with(comm, MSV_ERR_COUNT, "field 3 has rows of 6 x float");
    msv_plan_run(halo, msv_span(p, 8), .also = msv_arrays(msv_span(u, 6), msv_span(u, 6)));
    assert_failed_with(comm, MSV_ERR_OVERLAP, "arrays 2 and 3");

    /* A begun run that no peer can finish yet has all its receives posted. */
    msv_barrier(comm);
    if (ring->rank != 0)
        msv_barrier(comm);
    msv_plan_begin(halo, msv_span(p, 8), .also = msv_arrays(msv_span(u, 6), msv_span(v, 6)));
    for (int rank = 1; ring->rank == 0 && rank < ranks; rank++)
        assert_int_equal(comm->members[rank].posted, rank == 1 || rank == ranks - 1);
    if (ring->rank == 0)
        msv_barrier(comm);
    assert_int_equal(msv_plan_end(halo).bytes, 2 * 2 * 4 * sizeof(double) + 2 * 2 * 5 * sizeof(float));

    assert_null(msv_plan_halo(cells, .also = msv_darrays(faces, foreign)));
    assert_failed_with(comm, MSV_ERR_ARGUMENT, "field 3 lies on another grid");
    assert_null(msv_plan_halo(cells, .also = msv_darrays(NULL)));
    assert_failed_with(comm, MSV_ERR_ARGUMENT, "field 2 is NULL");
    if (ranks > 1) {
        assert_null(msv_plan_halo(cells, .also = msv_darrays(ring->rank ? faces : cells)));
        assert_failed_with(comm, MSV_ERR_MISMATCH, "of float");
    }
    msv_plan_free(halo);
    msv_darray_free(cells);
    msv_darray_free(faces);
    msv_darray_free(foreign);
    msv_grid_free(ring);
    msv_grid_free(other);
}

RANK_TESTS(staggered, cmocka_unit_test(the_last_face_goes_to_the_last_cell),
           cmocka_unit_test(random_arrays_line_up_and_answer),
           cmocka_unit_test(indices_wrap_only_where_the_grid_does),
           cmocka_unit_test(fields_get_what_their_own_halos_give),
           cmocka_unit_test(each_field_is_checked_and_all_share_a_message));
