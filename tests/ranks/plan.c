/* Plans from a program's own entries. Most are of a ring: each rank has rows of cells between two ghosts. */
#include "support/exchanges.h"

enum { CELLS = 3, COLUMNS = CELLS + 2, MAX_ROWS = 9000 };

static int neighbour(msv_comm *comm, int step) {
    return (msv_rank(comm) + msv_size(comm) + step) % msv_size(comm);
}

static msv_layout *column(size_t rows, size_t index) {
    return msv_layout_subarray(double, {rows, 0, rows}, {COLUMNS, index, 1});
}

static msv_plan *plan_of(msv_comm *comm, const msv_plan_entry *entries, size_t count) {
    msv_plan *plan = msv_plan_new(comm, entries, count);
    for (size_t i = 0; i < count; i++) {
        msv_layout_free(msv_unconst(entries[i].send));
        msv_layout_free(msv_unconst(entries[i].recv));
    }
    return plan;
}

static msv_plan *ring_plan(msv_comm *comm, size_t rows) {
    const int left = neighbour(comm, -1), right = neighbour(comm, 1);
    const msv_plan_entry entries[] = {{left, column(rows, 1), NULL},
                                      {MSV_NOBODY, column(rows, 2), column(rows, 2)},
                                      {right, column(rows, CELLS), column(rows, CELLS + 1)},
                                      {left, column(0, 1), column(rows, 0)}};
    return plan_of(comm, entries, MSV_LENGTH(entries));
}

static double cell(int rank, size_t array, size_t index) {
    return (double)(index * 16 + array) * 64 + rank;
}

static void fill_ring(int rank, double *u, size_t array, size_t rows) {
    for (size_t i = 0; i < rows * COLUMNS; i++)
        u[i] = cell(rank, array, i);
}

typedef enum way { FORWARD, BACKWARD, ADDING, WAYS } way;

static void check_ring(msv_comm *comm, const double *u, size_t array, size_t rows, way run) {
    const int me = msv_rank(comm), left = neighbour(comm, -1), right = neighbour(comm, 1);
    bool all_right = true;
    for (size_t i = 0; i < rows * COLUMNS; i++) {
        const size_t place = i % COLUMNS;
        const double own = cell(me, array, i);
        const double across = place < 2 ? cell(left, array, i + CELLS) : cell(right, array, i - CELLS);
        const bool written = run == FORWARD ? place == 0 || place == CELLS + 1 : place == 1 || place == CELLS;
        all_right &= u[i] == (written ? across + (run == ADDING ? own : 0) : own);
    }
    assert_true(all_right);
}

EXCHANGE_TEST(runs_both_ways_on_several_arrays) {
    enum { ARRAYS = 10 };
    static double u[ARRAYS][MAX_ROWS * COLUMNS];
    static const size_t cases[][2] = {{1, 1}, {7, ARRAYS}, {MAX_ROWS, 2}};
    for (size_t c = 0; c < MSV_LENGTH(cases); c++) {
        const size_t rows = cases[c][0], count = cases[c][1];
        msv_plan *plan = ring_plan(comm, rows);
        msv_buffer arrays[ARRAYS];
        const msv_array_list others = msv_array_list_make(arrays + 1, count - 1);
        for (way run = FORWARD; run < WAYS; run++) {
            for (size_t k = 0; k < count; k++) {
                fill_ring(msv_rank(comm), u[k], k, rows);
                arrays[k] = msv_span(u[k], rows * COLUMNS);
            }
            if (run == ADDING)
                msv_plan_reduce_begin(plan, arrays[0], MSV_SUM, .also = others);
            else
                msv_plan_begin(plan, arrays[0], .also = others, .backward = run == BACKWARD);
            while (run == BACKWARD && !msv_plan_test(plan))
                continue;
            assert_int_equal(msv_plan_end(plan).count, 2 * rows * count);
            for (size_t k = 0; k < count; k++)
                check_ring(comm, u[k], k, rows, run);
        }
        msv_plan_free(plan);
    }
}

EXCHANGE_TEST(two_plans_run_at_once_in_any_order) {
    static double u[2][MAX_ROWS * COLUMNS];
    msv_plan *plans[] = {ring_plan(comm, MAX_ROWS), ring_plan(comm, MAX_ROWS)};
    const size_t first = (size_t)msv_rank(comm) % 2;
    for (size_t k = first; k < first + 2; k++) {
        fill_ring(msv_rank(comm), u[k % 2], k % 2, MAX_ROWS);
        msv_plan_begin(plans[k % 2], msv_one(u[k % 2]));
    }
    msv_barrier(comm);
    for (size_t k = first; k < first + 2; k++) {
        msv_plan_end(plans[k % 2]);
        check_ring(comm, u[k % 2], k % 2, MAX_ROWS, FORWARD);
        msv_plan_free(plans[k % 2]);
    }
}

EXCHANGE_TEST(repeated_elements_run_in_place_only_if_none_is_received) {
    const int me = msv_rank(comm), from = neighbour(comm, -1);
    for (int last = 2; last <= 3; last++) {
        const msv_plan_entry entries[] = {
            {neighbour(comm, 1), msv_layout_indexed(int, msv_ints(0, last, 0)), NULL},
            {from, NULL, msv_layout_indexed(int, msv_ints(1, 3, 4))}};
        msv_plan *plan = plan_of(comm, entries, 2);
        int u[5] = {me, -1, me + 10, -1, -1};
        msv_plan_run(plan, msv_span(u, 5));
        if (last == 3)
            assert_error(comm, MSV_ERR_OVERLAP, ".to");
        else
            assert_memory_equal(u, ((int[]){me, from, me + 10, from + 10, from}), sizeof u);
        msv_plan_free(plan);
    }
}

EXCHANGE_TEST(fills_a_second_array) {
    const int me = msv_rank(comm), from = neighbour(comm, -1);
    const msv_plan_entry shift[] = {{neighbour(comm, 1), msv_layout_span(int, 2), NULL},
                                    {from, NULL, msv_layout_span(int, 2)}};
    msv_plan *plan = plan_of(comm, shift, 2);
    const int a[2] = {me, me + 10}, b[2] = {-me, 7};
    int c[3] = {0};
    msv_vec(int) d = {0};
    msv_plan_run(plan, msv_span(a, 2), .to = msv_span(c, 2), .also = msv_arrays(msv_span(b, 2)),
                 .also_to = msv_arrays(msv_into(&d)));
    assert_true(c[0] == from && c[1] == from + 10 && d.len == 2 && d.data[0] == -from && d.data[1] == 7);
    msv_plan_run(plan, msv_of(d), .to = msv_span(c, 2), .backward = true);
    assert_true(c[0] == -me && c[1] == 7);

    msv_plan_run(plan, msv_span(c, 2));
    assert_error(comm, MSV_ERR_OVERLAP, ".to");
    msv_plan_run(plan, msv_span(c, 2), .to = msv_span(c + 1, 2));
    assert_error(comm, MSV_ERR_OVERLAP, "overlap");
    msv_plan_run(plan, msv_span(a, 2), .to = msv_span(c, 2), .also = msv_arrays(msv_span(b, 2)));
    assert_error(comm, MSV_ERR_COUNT, ".also_to has 0");
    msv_plan_run(plan, msv_span(a, 2), .to = msv_append(&d), .also = msv_arrays(msv_span(b, 2)),
                 .also_to = msv_arrays(msv_append(&d)));
    assert_error(comm, MSV_ERR_OVERLAP, "share one vector");
    msv_plan_run(plan, msv_span(a, 2), .to = msv_append(&d), .also = msv_arrays(msv_of(d)),
                 .also_to = msv_arrays(msv_span(c, 2)));
    assert_error(comm, MSV_ERR_OVERLAP, "share one vector");
    assert_int_equal(d.len, 2);
    msv_plan_run(plan, msv_span(a, 2), .to = msv_span(c, 1));
    assert_error(comm, MSV_ERR_TRUNCATE, "the destination");
    msv_vec_free(&d);
    msv_plan_free(plan);
}

EXCHANGE_TEST(a_vector_has_zeros_where_nothing_arrives) {
    double u[COLUMNS];
    msv_vec(double) ghosts = {0};
    while (ghosts.len < COLUMNS)
        msv_vec_push(&ghosts, -1);
    msv_plan *plan = ring_plan(comm, 1);
    fill_ring(msv_rank(comm), u, 0, 1);
    msv_plan_run(plan, msv_span(u, COLUMNS), .to = msv_into(&ghosts));
    assert_true(ghosts.len == COLUMNS && ghosts.data[0] == cell(neighbour(comm, -1), 0, CELLS) &&
                ghosts.data[1] == 0);
    msv_vec_free(&ghosts);
    msv_plan_free(plan);
}

EXCHANGE_TEST(the_two_ends_must_agree) {
    const int me = msv_rank(comm), last = msv_size(comm) - 1;
    static const size_t sizes[][2] = {{0, 3}, {3, 0}, {2, 3}};
    static const char *const words[] = {"sends nothing, but 3 x double", "sends 3 x double, but nothing",
                                        "sends 2 x double, but 3"};
    for (size_t i = 0; i < MSV_LENGTH(sizes); i++) {
        const msv_plan_entry entries[] = {{me == 0 ? last : MSV_NOBODY, column(sizes[i][0], 1), NULL},
                                          {me == last ? 0 : MSV_NOBODY, NULL, column(sizes[i][1], 0)}};
        assert_null(plan_of(comm, entries, 2));
        assert_blamed(comm, last, MSV_ERR_COUNT, words[i]);
    }
    const size_t mine = me == 0;
    assert_null(plan_of(comm, &(msv_plan_entry){me, column(mine, 1), msv_layout_span(long, mine)}, 1));
    assert_blamed(comm, 0, MSV_ERR_TYPE, "double");
    assert_null(plan_of(comm, &(msv_plan_entry){me == 0 ? last + 1 : 0, NULL, NULL}, 1));
    assert_blamed(comm, 0, MSV_ERR_ARGUMENT, "out of range");
    assert_null(plan_of(comm, &(msv_plan_entry){me, msv_layout_nd(int, {2 * mine, -1}), NULL}, 1));
    assert_blamed(comm, 0, MSV_ERR_ARGUMENT, "4 bytes before");
    const msv_plan_entry twice[] = {{me, column(mine, 1), column(mine, 0)},
                                    {me, column(mine, 2), column(mine, 0)}};
    assert_null(plan_of(comm, twice, 2));
    assert_blamed(comm, 0, MSV_ERR_OVERLAP, "twice");
    assert_null(msv_plan_new(comm, NULL, mine));
    assert_blamed(comm, 0, MSV_ERR_ARGUMENT, "NULL");
}

EXCHANGE_TEST(misuse_is_reported) {
    double u[COLUMNS];
    const msv_buffer array = msv_span(u, COLUMNS);
    msv_plan *plan = ring_plan(comm, 1);
    fill_ring(msv_rank(comm), u, 0, 1);
    msv_plan_end(plan);
    assert_error(comm, MSV_ERR_STATE, "not running");
    assert_false(msv_plan_test(plan));
    assert_error(comm, MSV_ERR_STATE, "not running");
    msv_plan_begin(plan, array, .site = {"step.c", 7});
    msv_plan_begin(plan, array);
    assert_error(comm, MSV_ERR_STATE, "step.c:7");
    msv_plan_free(plan);
    assert_error(comm, MSV_ERR_STATE, "still running");
    assert_int_equal(msv_plan_end(plan).count, 2);
    check_ring(comm, u, 0, 1, FORWARD);

    msv_plan_run(plan, msv_as(long, array));
    assert_error(comm, MSV_ERR_TYPE, "a plan for double");
    msv_plan_run(plan, msv_span((const double *)u, COLUMNS));
    assert_error(comm, MSV_ERR_ARGUMENT, "const");
    msv_plan_run(plan, array, .also = msv_arrays(array));
    assert_error(comm, MSV_ERR_OVERLAP, "arrays 1 and 2");
    msv_plan_run(plan, array, .width = 2);
    assert_error(comm, MSV_ERR_ARGUMENT, ".width");
    msv_plan_reduce(plan, array, MSV_BXOR);
    assert_error(comm, MSV_ERR_TYPE, "double");
    static const msv_op refused[] = {0, MSV_MINLOC, MSV_CUSTOM};
    for (size_t i = 0; i < MSV_LENGTH(refused); i++) {
        msv_plan_reduce(plan, array, refused[i]);
        assert_error(comm, MSV_ERR_ARGUMENT, "");
    }
    msv_plan_free(plan);
    msv_on_error(NULL, MSV_ERRORS_RETURN);
    msv_plan_run(NULL, array);
    assert_error(NULL, MSV_ERR_STATE, "NULL");
}

EXCHANGE_TEST(a_failed_run_leaves_no_peer_waiting) {
    static double u[MAX_ROWS * COLUMNS];
    const int me = msv_rank(comm);
    msv_plan *plan = ring_plan(comm, MAX_ROWS);
    fill_ring(me, u, 0, MAX_ROWS);
    if (!msv_plan_begin(plan, msv_span(u, MSV_LENGTH(u) - (me == 0))).error)
        msv_plan_end(plan);
    if (me == 0 || neighbour(comm, 1) == 0 || neighbour(comm, -1) == 0)
        assert_blamed(comm, 0, MSV_ERR_TRUNCATE, "it holds 44999 x double, and the plan needs 45000");
    assert_int_equal(msv_plan_run(plan, msv_span(u, MSV_LENGTH(u))).error, MSV_OK);
    check_ring(comm, u, 0, MAX_ROWS, FORWARD);
    msv_plan_free(plan);
}

/* A run that is like the one before is not bound again, so each difference must be seen. */
static void a_repeated_run_sees_what_has_changed(void **state) {
    (void)state;
    msv_comm *world = test_world();
    const int me = msv_rank(world);
    const int next = (me + 1) % msv_size(world);
    msv_plan *ghosts = msv_plan_ghosts(world, msv_one(me), msv_one(next));
    int a[4] = {me, -1, -1, -1};
    int b[4] = {100 + me, -1, -1, -1};
    int c[2] = {200 + me, -1};
    msv_plan_run(ghosts, msv_span(a, 4), .also = msv_arrays(msv_span(b, 4)));
    b[0] += 50;
    msv_plan_run(ghosts, msv_span(a, 4), .also = msv_arrays(msv_span(b, 4)));
    assert_int_equal(b[1], 150 + next);
    msv_plan_run(ghosts, msv_span(a, 4), .also = msv_arrays(msv_span(c, 2)));
    assert_int_equal(c[1], 200 + next);
    assert_int_equal(msv_plan_run(ghosts, msv_span(a, 4)).count, 1);
    msv_plan_run(ghosts, msv_span(a, 4), .width = 2);
    assert_int_equal(a[2], next);
    msv_plan_run(ghosts, msv_span(a, 4));
    a[1] = 7;
    msv_plan_run(ghosts, msv_span(a, 4), .backward = true);
    a[1] = -1;
    msv_plan_run(ghosts, msv_span(a, 4));
    assert_int_equal(a[1], 7);
    msv_on_error(world, MSV_ERRORS_RETURN);
    assert_int_equal(msv_plan_run(ghosts, msv_span((const int *)a, 4)).error, MSV_ERR_ARGUMENT);
    assert_int_equal(msv_plan_run(ghosts, msv_span(a, 4)).count, 1);
    for (int round = 0; round < 2; round++)
        assert_int_equal(msv_plan_run(ghosts, msv_span(a, 1)).error, MSV_ERR_TRUNCATE);
    msv_plan_free(ghosts);
}

RANK_TESTS(plan, cmocka_unit_test(a_repeated_run_sees_what_has_changed),
           cmocka_unit_test(runs_both_ways_on_several_arrays),
           cmocka_unit_test(two_plans_run_at_once_in_any_order), cmocka_unit_test(fills_a_second_array),
           cmocka_unit_test(repeated_elements_run_in_place_only_if_none_is_received),
           cmocka_unit_test(a_vector_has_zeros_where_nothing_arrives),
           cmocka_unit_test(the_two_ends_must_agree), cmocka_unit_test(misuse_is_reported),
           cmocka_unit_test(a_failed_run_leaves_no_peer_waiting));
