/* A buffer that stands for a tile or a whole array must be just that, wherever it is given. */
#include "support/darrays.h"
#include "support/ranks.h"

#include <stdio.h>
#include <unistd.h>

enum { ROWS = 4, COLUMNS = 8, CELLS = ROWS * COLUMNS };

typedef struct velocity {
    double u, v;
} velocity;

/* Each rank works alone, so that every error is its own. */
typedef struct fixture {
    msv_comm *self, *comm;
    msv_grid *grid;
    msv_darray *array; /* its tile and its whole with margins are both ROWS x COLUMNS */
    msv_plan *plans[5];
    char path[40];
} fixture;

enum { HALO, HALO_OF, SCATTER, GATHER, REDISTRIBUTE, PLANS };

static fixture set_up(void) {
    fixture f = {.self = msv_split(test_world(), msv_rank(test_world()))};
    msv_on_error(f.self, MSV_ERRORS_RETURN);
    f.grid = msv_grid_new(f.self, msv_ints(1, 1), .periodic = {true, true});
    f.comm = f.grid->comm;
    f.array = msv_darray_new(f.grid, double, msv_ints(ROWS - 2, COLUMNS - 2), .ghosts = 1);
    f.plans[HALO] = msv_plan_halo(f.array);
    f.plans[HALO_OF] = msv_plan_halo_of(f.comm, double, msv_ints(ROWS - 2, COLUMNS - 2), msv_ints(0, 0),
                                        msv_ints(0, 0), .ghosts = 1);
    f.plans[SCATTER] = msv_plan_scatter(f.array, .margins = true);
    f.plans[GATHER] = msv_plan_gather(f.array, .margins = true);
    f.plans[REDISTRIBUTE] = msv_plan_redistribute(f.array, f.array);
    (void)snprintf(f.path, sizeof f.path, "buffers-%ld.npy", (long)getpid());
    return f;
}

static void tear_down(fixture *f) {
    for (int i = 0; i < PLANS; i++)
        msv_plan_free(f->plans[i]);
    msv_darray_free(f->array);
    msv_grid_free(f->grid);
    msv_comm_free(f->self);
    (void)unlink(f->path);
}

/* Gives the buffer in every place where one can stand. */
static void try_everywhere(const fixture *f, msv_buffer given, msv_code code, const char *text) {
    static double others[3][CELLS];
    const msv_buffer a = msv_span(others[0], CELLS), b = msv_span(others[1], CELLS);
    const msv_buffer c = msv_span(others[2], CELLS);
#define EXPECT(call) ((void)(call), assert_failed_with(f->comm, code, text))
    for (int i = 0; i < PLANS; i++) {
        msv_plan *plan = f->plans[i];
        for (int backward = 0; backward < 2; backward++) {
            EXPECT(msv_plan_run(plan, given, .to = a, .backward = backward));
            EXPECT(msv_plan_run(plan, a, .to = given, .backward = backward));
            EXPECT(msv_plan_run(plan, a, .to = b, .also = msv_arrays(given), .also_to = msv_arrays(c),
                                .backward = backward));
            EXPECT(msv_plan_run(plan, a, .to = b, .also = msv_arrays(c), .also_to = msv_arrays(given),
                                .backward = backward));
        }
        EXPECT(msv_plan_reduce(plan, given, MSV_SUM, .to = a));
        EXPECT(msv_plan_reduce(plan, a, MSV_SUM, .to = given));
        if (i > HALO_OF)
            continue;
        EXPECT(msv_plan_run(plan, given));
        EXPECT(msv_plan_run(plan, a, .also = msv_arrays(b, given)));
        EXPECT(msv_plan_reduce(plan, given, MSV_SUM));
    }
    EXPECT(msv_scatter_tiles(f->array, given, a, .margins = true));
    EXPECT(msv_scatter_tiles(f->array, a, given, .margins = true));
    EXPECT(msv_gather_tiles(f->array, given, a, .margins = true));
    EXPECT(msv_gather_tiles(f->array, a, given, .margins = true));
    EXPECT(msv_npy_save(f->array, given, f->path));
    EXPECT(msv_npy_load(f->array, given, f->path));
#undef EXPECT
}

static void another_size_or_type_is_refused_everywhere(void **state) {
    (void)state;
    fixture f = set_up();
    static velocity cells[ROWS][COLUMNS];
    static double faces[ROWS][COLUMNS + 1];
    static double transposed[COLUMNS][ROWS];
    static int64_t integers[ROWS][COLUMNS];
    memset(cells, 1, sizeof cells);
    try_everywhere(&f, msv_span(cells[0], CELLS), MSV_ERR_TYPE, "16-byte struct, but the array's elements");
    try_everywhere(&f, msv_span(cells[0], CELLS / 2), MSV_ERR_TYPE, "(16 bytes against 8)");
    try_everywhere(&f, msv_span(cells, ROWS / 2), MSV_ERR_TYPE, "struct");
    try_everywhere(&f, msv_one(integers), MSV_ERR_TYPE, "holds int64_t");
    try_everywhere(&f, msv_one(faces), MSV_ERR_COUNT, "has 36 x double, but should have 32 x double");
    try_everywhere(&f, msv_as(double, msv_one(faces)), MSV_ERR_COUNT, "36 x double, but should have 32");
    try_everywhere(&f, msv_bytes(faces, sizeof faces), MSV_ERR_COUNT, "36 x double, but should have 32");
    try_everywhere(&f, msv_span(faces, ROWS), MSV_ERR_COUNT, "rows of 9 x double, but should have rows of 8");
    try_everywhere(&f, msv_span(transposed, COLUMNS), MSV_ERR_COUNT, "rows of 4 x double");
    for (size_t i = 0; i < sizeof cells; i++)
        assert_int_equal(((const char *)cells)[i], 1);
    assert_int_not_equal(access(f.path, F_OK), 0);
    tear_down(&f);
}

static void rows_are_accepted_everywhere(void **state) {
    (void)state;
    fixture f = set_up();
    double fixed[ROWS][COLUMNS] = {{0}};
    double(*variable)[f.array->extent[1]] = fixed;
    try_everywhere(&f, msv_one(fixed), MSV_OK, "");
    try_everywhere(&f, msv_span(fixed, ROWS), MSV_OK, "");
    try_everywhere(&f, msv_span(variable, ROWS), MSV_OK, "");
    try_everywhere(&f, msv_bytes(fixed, sizeof fixed), MSV_OK, "");
    tear_down(&f);
}

static void structs_serve_as_elements_and_as_components(void **state) {
    (void)state;
    fixture f = set_up();
    msv_darray *arrays[] = {msv_darray_new(f.grid, velocity, msv_ints(1, 1), .ghosts = 1),
                            msv_darray_new(f.grid, double, msv_ints(1, 1, 2), .ghosts = 1)};
    for (size_t i = 0; i < 2; i++) {
        msv_plan *halo = msv_plan_halo(arrays[i]);
        velocity cells[3][3] = {[1][1] = {1, 2}};
        velocity whole = {0};
        struct {
            double u, v, w;
        } wider[6];
        assert_int_equal(msv_plan_run(halo, msv_span(cells, 3)).error, MSV_OK);
        assert_int_equal(msv_gather_tiles(arrays[i], msv_span(cells[0], 9), msv_one(whole)).error, MSV_OK);
        assert_true(cells[0][1].u == 1 && cells[1][2].v == 2 && whole.v == 2);
        msv_plan_run(halo, msv_span(wider, 6));
        assert_failed_with(f.comm, MSV_ERR_TYPE, "24-byte struct");
        msv_plan_run(halo, msv_one(wider));
        assert_failed_with(f.comm, MSV_ERR_TYPE, "struct");
        msv_plan_free(halo);
        msv_darray_free(arrays[i]);
    }
    tear_down(&f);
}

static msv_plan *plan_to_self(msv_comm *comm, msv_layout *layout) {
    msv_plan *plan = msv_plan_new(comm, (&(msv_plan_entry){0, layout, layout}), 1);
    msv_layout_free(layout);
    return plan;
}

static void a_struct_is_not_the_number_of_a_plan(void **state) {
    (void)state;
    fixture f = set_up();
    velocity cells[2][2] = {{{1, 2}, {3, 4}}};
    double rows[3][2] = {{0}};
    float floats[4][2] = {{0}};
    msv_plan *numbers = plan_to_self(f.comm, msv_layout_span(double, 2));
    msv_plan_run(numbers, msv_span(cells[0], 2), .to = msv_one(rows));
    assert_failed_with(f.comm, MSV_ERR_TYPE, "16-byte struct was given to a plan for double");
    msv_plan_run(numbers, msv_one(rows), .to = msv_span(cells, 2));
    assert_failed_with(f.comm, MSV_ERR_TYPE, "struct was given to a plan for double");
    msv_plan_run(numbers, msv_one(rows), .to = msv_span(floats, 4));
    assert_failed_with(f.comm, MSV_ERR_TYPE, "float was given to a plan for double");
    msv_plan_run(numbers, msv_as(double, msv_one(cells)), .to = msv_span(rows, 3));
    assert_true(rows[0][0] == 1 && rows[0][1] == 2);
    msv_plan_free(numbers);

    msv_layout *second = msv_layout_indexed(velocity, msv_ints(1));
    msv_layout *first_number = msv_layout_span(double, 1);
    msv_layout *members[] = {msv_layout_fields(velocity, 2, u), msv_layout_nest(second, first_number)};
    for (size_t i = 0; i < 2; i++) {
        msv_plan *plan = plan_to_self(f.comm, members[i]);
        cells[1][1] = (velocity){0, 0};
        msv_plan_run(plan, msv_span(cells[0], 2), .to = msv_span(cells[1], 2));
        assert_true(cells[1][1].u == 3 && cells[1][1].v == 0);
        msv_plan_free(plan);
    }
    msv_layout_free(second);
    msv_layout_free(first_number);
    tear_down(&f);
}

static void ghosts_take_spare_room_but_no_unknown_size(void **state) {
    (void)state;
    fixture f = set_up();
    msv_plan *ghosts = msv_plan_ghosts(f.comm, msv_ints(10, 11), msv_ints(11, 10));
    double u[12] = {1, 2, 3, 4, 5, 6};
    velocity cells[4] = {{0}};
    msv_plan_run(ghosts, msv_bytes(u, 4 * sizeof *u));
    assert_failed_with(f.comm, MSV_ERR_COUNT, "32 bytes for 4 ids");
    msv_plan_run(ghosts, msv_span(cells, 2), .to = msv_span(u, 4));
    assert_failed_with(f.comm, MSV_ERR_TYPE, "16-byte struct");
    assert_int_equal(msv_plan_run(ghosts, msv_bytes(u, sizeof u), .width = sizeof *u).bytes, 2 * sizeof *u);
    assert_int_equal(msv_plan_run(ghosts, msv_span(u, 12)).count, 2);
    assert_int_equal(msv_plan_run(ghosts, msv_span(u, 4), .to = msv_span(u + 4, 8)).count, 2);
    assert_memory_equal(u, ((double[]){1, 2, 2, 1, 2, 1}), 6 * sizeof *u);
    msv_plan_free(ghosts);
    tear_down(&f);
}

RANK_TESTS(array_buffers, cmocka_unit_test(another_size_or_type_is_refused_everywhere),
           cmocka_unit_test(rows_are_accepted_everywhere),
           cmocka_unit_test(structs_serve_as_elements_and_as_components),
           cmocka_unit_test(a_struct_is_not_the_number_of_a_plan),
           cmocka_unit_test(ghosts_take_spare_room_but_no_unknown_size));
