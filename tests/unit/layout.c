/* Making layouts: their facts, their canonical form, overlap, and mistakes. */
#include "data/layout/layout.h"
#include "base/error.h"
#include "data/layout/state.h"
#include "data/type.h"
#include "support/layouts.h"

#include <missive/vector.h>
#include <stdlib.h>
#include <string.h>

typedef struct particle {
    double x[3];
    int id;
    double v[3];
    char flag;
    double mass;
} particle;

static void expect_error(msv_code code, const char *text) {
    assert_int_equal(msv_thread_errors()->code, code);
    if (!strstr(msv_thread_errors()->text, text) || !strstr(msv_thread_errors()->text, "layout.c:"))
        fail_msg("\"%s\" or the call site is missing from: %s", text, msv_thread_errors()->text);
    msv_thread_errors()->code = MSV_OK;
}

static void refused(const msv_layout *layout, msv_code code, const char *text) {
    assert_null(layout);
    expect_error(code, text);
}

static void failed(msv_status status, msv_code code, const char *text) {
    assert_int_equal(status.error, code);
    expect_error(code, text);
}

static void facts_agree_with_the_list_of_bytes(void **state) {
    (void)state;
    test_seed(1);
    size_t searched[2] = {0};
    for (size_t round = 0; round < 6000; round++) {
        const msv_type type = msv_type_make(MSV_KIND_UNSIGNED, 1 + round % 2);
        test_layout model = test_layout_random(type, round % 8 ? 2 : 3);
        const msv_layout_facts *facts = msv_facts(model.layout);
        assert_int_equal(facts->bytes, model.bytes);
        assert_int_equal(msv_layout_count(model.layout), model.bytes / type.size);
        assert_int_equal(facts->low, model.low);
        assert_int_equal(facts->high, model.high);
        assert_int_equal(facts->overlaps, test_layout_overlaps(&model));
        const msv_shape *shape = model.layout->whole.shape;
        searched[facts->overlaps] += shape && shape->overlap == MSV_OVERLAP_UNKNOWN;
        test_layout_free(&model);
    }
    assert_true(searched[false] > 100 && searched[true] > 100);
}

static void interleaved_strides_overlap_exactly_when_their_bytes_do(void **state) {
    (void)state;
    test_seed(2);
    for (size_t round = 0; round < 4000; round++) {
        msv_axis axes[3];
        for (size_t k = 0; k < 3; k++)
            axes[k] = (msv_axis){test_between(2, round % 2 ? 5 : 25), (ptrdiff_t)test_between(20, 400)};
        test_layout model =
            test_layout_of_axes(msv_type_make(MSV_KIND_OPAQUE, test_between(1, 2)), axes, 2 + round % 2);
        assert_int_equal(msv_facts(model.layout)->overlaps, test_layout_overlaps(&model));
        test_layout_free(&model);
    }
}

static bool overlaps(msv_layout *layout) {
    assert_non_null(layout);
    const bool result = msv_facts(layout)->overlaps;
    msv_layout_free(layout);
    return result;
}

/* None of these could be listed byte by byte, or pair by pair. */
static void huge_layouts_are_judged_from_their_description(void **state) {
    (void)state;
    const size_t n = 100000007;
    const ptrdiff_t row = (ptrdiff_t)n;
    assert_false(overlaps(msv_layout_nd(double, {n, 1}, {n, row})));
    assert_true(overlaps(msv_layout_nd(double, {n + 1, 1}, {n, row})));
    assert_false(overlaps(msv_layout_nd(char, {n, row + 30}, {n + 30, row})));
    assert_true(overlaps(msv_layout_nd(char, {n + 1, row + 30}, {n + 31, row})));

    enum { COLUMNS = 20000 };
    static double a[COLUMNS];
    static msv_part triangle[COLUMNS];
    static size_t shuffled[COLUMNS];
    for (size_t j = 0; j < COLUMNS; j++) {
        triangle[j] = (msv_part){&a[j], msv_layout_strided(double, n + j, 1, COLUMNS)};
        shuffled[j] = j * 7919 % COLUMNS;
    }
    assert_false(overlaps(msv_layout_join_at(triangle, COLUMNS, MSV_HERE)));
    triangle[COLUMNS - 1].array = &a[77];
    assert_true(overlaps(msv_layout_join_at(triangle, COLUMNS, MSV_HERE)));

    msv_layout *columns = msv_layout_indexed(double, msv_span(shuffled, COLUMNS));
    assert_false(overlaps(msv_layout_nest(columns, triangle[0].layout)));
    msv_layout_free(columns);
    for (size_t j = 0; j < COLUMNS; j++)
        msv_layout_release(triangle[j].layout);
}

static void expect_same_form(const msv_layout *a, msv_layout *b) {
    assert_int_equal(a->whole.offset, b->whole.offset);
    const msv_shape *x = a->whole.shape;
    const msv_shape *y = b->whole.shape;
    for (; x && y; x = x->item, y = y->item) {
        assert_int_equal(x->kind, y->kind);
        assert_int_equal(x->count, y->count);
        assert_int_equal(x->stride, y->stride);
        assert_int_equal(x->item_bytes, y->item_bytes);
    }
    assert_true(!x && !y);
    msv_layout_free(b);
}

static void spellings_of_the_same_bytes_have_one_form(void **state) {
    (void)state;
    double a[20];
    const int elements[] = {0, 1, 5, 6, 10, 11, 15, 16};
    const short starts[] = {0, 5, 6, 10, 15};
    const unsigned char lengths[] = {2, 1, 1, 2, 2};
    msv_layout *pairs = msv_layout_strided(double, 4, 2, 5);
    msv_layout *pair = msv_layout_span(double, 2);
    msv_layout *half = msv_layout_strided(double, 2, 2, 5);
    msv_layout *twice = msv_layout_strided(double, 2, 1, 10);
    expect_same_form(pairs, msv_layout_nd(double, {2, 10}, {1, 99}, {2, 5}, {2, 1}));
    expect_same_form(pairs, msv_layout_subarray(double, {3, 0, 2}, {2, 0, 2}, {5, 0, 2}));
    expect_same_form(pairs, msv_layout_indexed(double, msv_span(elements, 8)));
    expect_same_form(pairs, msv_layout_indexed(double, msv_span(starts, 5), .lengths = msv_span(lengths, 5)));
    expect_same_form(pairs, msv_layout_join({a, pair}, {a + 5, pair}, {a + 10, pair}, {a + 15, pair}));
    expect_same_form(pairs, msv_layout_join({a, half}, {a + 10, half}));
    expect_same_form(pairs, msv_layout_join({a, pair}, {a + 5, half}, {a + 15, pair}));
    expect_same_form(pairs, msv_layout_nest(twice, half));
    expect_same_form(pairs, msv_layout_strided(char, 4, 16, 40));
    msv_layout_free(pairs);
    msv_layout_free(pair);
    msv_layout_free(half);
    msv_layout_free(twice);
}

static void rows_know_their_innermost_number(void **state) {
    (void)state;
    const size_t columns = test_between(2, 9);
    volatile float deep[2][1][1][1][1][1][1][3];
    long double _Complex variable[2][columns][columns];
    const msv_type rows[] = {msv_type_of(__typeof__(deep)), msv_type_of(__typeof__(variable[0]))};
    assert_true(msv_types_equal(msv_innermost_number(rows[0]), msv_type_of(float)));
    assert_true(msv_types_equal(msv_innermost_number(rows[1]), msv_type_of(long double _Complex)));
    assert_int_equal(msv_innermost_number(msv_type_of(particle[2])).size, 2 * sizeof(particle));
    assert_true(msv_type_of(particle[2]).row && !msv_type_of(particle).row && !msv_type_of(double).row);
}

static void views(void **state) {
    (void)state;
    double a[4][6] = {{0}};
    const double *fixed = a[0];
    msv_layout *rows = msv_layout_subarray(double, {4, 1, 2}, {6, 0, 6});
    msv_layout *column = msv_layout_strided(double, 4, 1, 6);
    msv_buffer view = msv_view(a, rows);
    assert_true(view.data == a[1] && view.count == 12 && !view.layout && !view.read_only);
    view = msv_view(fixed, column);
    assert_true(view.data == a && view.count == 4 && view.layout == column && view.read_only);
    assert_true(view.form == MSV_FORM_SPAN && view.kind == MSV_KIND_REAL && view.size == sizeof(double));
    assert_int_equal(msv_view((char *)a, column).form, MSV_FORM_SPAN);
    assert_int_equal(msv_view((float *)(void *)a, column).form, MSV_FORM_MISVIEWED);
    assert_int_equal(msv_view((float(*)[2][6])(void *)a, column).form, MSV_FORM_MISVIEWED);
    assert_int_equal(msv_view((char(*)[8])(void *)a, column).form, MSV_FORM_SPAN);
    assert_int_equal(msv_view(a, NULL).form, MSV_FORM_NO_LAYOUT);
    msv_layout_free(rows);
    msv_layout_free(column);
}

static void fields_leave_the_others_untouched(void **state) {
    (void)state;
    particle from[40];
    particle to[40];
    particle expected[40];
    test_fill(from, sizeof from, 1);
    test_fill(to, sizeof to, 2);
    memcpy(expected, to, sizeof to);
    const int chosen[] = {30, 2, 17, 5, 39, 0};
    for (size_t i = 0; i < 6; i++) {
        memcpy(expected[chosen[i]].v, from[i].v, sizeof from[i].v);
        expected[chosen[i]].flag = from[i].flag;
        expected[chosen[i]].id = from[i].id;
    }
    msv_layout *first = msv_layout_fields(particle, 6, flag, v, id);
    msv_layout *one = msv_layout_fields(particle, 1, flag, v, id);
    msv_layout *list = msv_layout_indexed(particle, msv_span(chosen, 6));
    msv_layout *listed = msv_layout_nest(list, one);
    msv_layout_free(one);
    msv_layout_free(list);
    assert_int_equal(msv_pack(msv_view(from, first), msv_view(to, listed)).count, 6 * (1 + 24 + sizeof(int)));
    assert_memory_equal(to, expected, sizeof to);

    msv_layout *reals = msv_layout_fields(particle, 40, x, mass);
    assert_true(msv_view(from, reals).kind == MSV_KIND_REAL && msv_view(from, reals).count == 160);
    msv_layout_free(reals);
    msv_layout_free(first);
    msv_layout_free(listed);
}

static void groups_take_new_arrays(void **state) {
    (void)state;
    int arrays[3][4] = {{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}};
    int packed[6];
    msv_layout *odd =
        msv_layout_make_strided(msv_type_of(int), sizeof(int), &(msv_axis){2, 2 * sizeof(int)}, 1);
    msv_layout *last = msv_layout_make_indexed(msv_type_of(int), msv_value(1), 2);
    msv_layout *group = msv_layout_make_group(3);
    msv_layout_group_add(group, arrays[2], odd);
    msv_layout_group_add(group, arrays[0], last);
    msv_layout_group_add(group, arrays[1], odd);
    assert_int_equal(msv_pack(msv_layout_buffer(group, arrays[2]), msv_span(packed, 6)).count, 6);
    assert_memory_equal(packed, ((int[]){9, 11, 2, 3, 5, 7}), sizeof packed);
    assert_true(msv_facts(group)->low == -6 * (int)sizeof(int) && msv_facts(group)->high == 4 * sizeof(int));

    msv_layout_group_clear(group);
    msv_layout_group_add(group, arrays[1], last);
    msv_layout_write(group, arrays[1], sizeof(int), packed, sizeof(int));
    assert_memory_equal(arrays[1], ((int[]){4, 5, 6, 9}), sizeof arrays[1]);
    assert_int_equal(msv_layout_count(group), 2);

    msv_layout *both = msv_layout_make_joined((const msv_part[]){{arrays[2], last}, {arrays[0], odd}}, 2);
    assert_int_equal(msv_pack(msv_view(arrays[2], both), msv_span(packed, 6)).count, 4);
    assert_memory_equal(packed, ((int[]){10, 11, 1, 3}), 4 * sizeof(int));
    msv_layout_free(both);
    msv_layout_free(group);
    msv_layout_free(odd);
    msv_layout_free(last);
}

static void pack_fills_vectors_and_may_work_in_place(void **state) {
    (void)state;
    int a[6] = {0, 1, 2, 3, 4, 5};
    msv_vec(int) list = {0};
    msv_layout *transposed = msv_layout_nd(int, {3, 1}, {2, 3});
    msv_pack(msv_view(a, transposed), msv_span(a, 6));
    assert_memory_equal(a, ((int[]){0, 3, 1, 4, 2, 5}), sizeof a);
    msv_pack(msv_value(9), msv_into(&list));
    msv_pack(msv_span(a + 1, 2), msv_append(&list));
    assert_int_equal(msv_pack(msv_of(list), msv_append(&list)).count, 3);
    msv_unpack(msv_into(&list), msv_view(a, transposed));
    assert_memory_equal(a, ((int[]){9, 1, 3, 3, 9, 1}), sizeof a);
    assert_int_equal(msv_pack(MSV_NONE, msv_into(&list)).error, MSV_OK);
    assert_int_equal(list.len, 0);
    msv_vec_free(&list);
    msv_layout_free(transposed);
}

static void mistakes_in_pack_write_nothing(void **state) {
    (void)state;
    const int values[4] = {1, 2, 3, 4};
    int a[8] = {0};
    float reals[8] = {0};
    msv_vec(int) list = {0};
    msv_layout *three = msv_layout_strided(int, 3, 1, 2);
    msv_layout *folded = msv_layout_strided(int, 2, 2, 1);
    failed(msv_unpack(msv_span(values, 4), msv_view(a, three)), MSV_ERR_TRUNCATE, "holds only 3 x int32_t");
    failed(msv_unpack(msv_span(values, 4), msv_view(a, folded)), MSV_ERR_OVERLAP, "overlaps itself");
    failed(msv_unpack(msv_span(reals, 3), msv_view(a, three)), MSV_ERR_TYPE, "3 x float");
    failed(msv_unpack(msv_bytes(values, 5), msv_into(&list)), MSV_ERR_TYPE, "5 x byte");
    failed(msv_unpack(msv_span(a, 1), msv_view(values, three)), MSV_ERR_ARGUMENT, "const");
    failed(msv_pack(msv_view(reals, three), msv_span(a, 8)), MSV_ERR_TYPE, "array of float");
    failed(msv_pack(msv_view(values, NULL), msv_span(a, 8)), MSV_ERR_ARGUMENT,
           "layout of the source is NULL");
    failed(msv_pack(msv_view((int *)NULL, three), msv_span(a, 8)), MSV_ERR_ARGUMENT, "source is NULL");
    failed(msv_pack(msv_span(values, 1), msv_span(a, -1)), MSV_ERR_COUNT, "-1");
    assert_memory_equal(a, (int[8]){0}, sizeof a);
    assert_int_equal(msv_pack(msv_view(values, folded), msv_span(a, 8)).count, 4);
    assert_memory_equal(a, ((int[8]){1, 2, 2, 3}), sizeof a);
    msv_layout_free(three);
    msv_layout_free(folded);
}

static void mistakes_in_constructors(void **state) {
    (void)state;
    const int indices[] = {4, -2, 1};
    const double reals[] = {1};
    const size_t huge = (size_t)1 << 40;
    refused(msv_layout_strided(int, -3, 1, 2), MSV_ERR_COUNT, "blocks is negative: -3");
    refused(msv_layout_strided(int, huge, huge, 0), MSV_ERR_COUNT, "overflows");
    refused(msv_layout_strided(int, huge, 1, huge), MSV_ERR_COUNT, "overflows");
    refused(msv_layout_strided(int, 2, 1, PTRDIFF_MIN), MSV_ERR_COUNT, "overflows");
    refused(msv_layout_nd(int, {2, 1}, {SIZE_MAX, 2}), MSV_ERR_COUNT, "negative: -1");
    refused(msv_layout_nd_at(msv_type_of(int), (msv_axis[33]){{0}}, 33, MSV_HERE), MSV_ERR_ARGUMENT,
            "33 axes");
    refused(msv_layout_nd_at(msv_type_of(int), NULL, 2, MSV_HERE), MSV_ERR_ARGUMENT, "NULL");
    refused(msv_layout_subarray(int, {9, 7, 3}, {4, 0, 2}, {4, 0, 2}), MSV_ERR_ARGUMENT, "axis 0 has size 9");
    refused(msv_layout_subarray(int, {huge, huge - 1, 1}, {huge, 0, 1}), MSV_ERR_COUNT, "overflows");
    refused(msv_layout_indexed(int, msv_span(indices, 3)), MSV_ERR_ARGUMENT, "entry 1 of the indices");
    refused(msv_layout_indexed(int, msv_span(reals, 1)), MSV_ERR_TYPE, "not double");
    refused(msv_layout_indexed(int, msv_value(SIZE_MAX)), MSV_ERR_COUNT, "overflows");
    refused(msv_layout_indexed(int, msv_span(indices, 1), .lengths = msv_span(indices, 0)), MSV_ERR_COUNT,
            "1 indices but 0 lengths");
    refused(msv_layout_fields_at(8, 1, &(msv_field){6, 4, msv_type_of(int)}, 1, MSV_HERE), MSV_ERR_ARGUMENT,
            "outside a struct of 8");
    refused(msv_layout_join({indices, NULL}), MSV_ERR_ARGUMENT, "layout of part 0");

    msv_layout *fields = msv_layout_fields(particle, 2, id);
    refused(msv_layout_join({indices, fields}, {NULL, fields}), MSV_ERR_ARGUMENT, "array of part 1");
    refused(msv_layout_nest(fields, fields), MSV_ERR_ARGUMENT, "outer layout must be");
    refused(msv_layout_nest(fields, NULL), MSV_ERR_ARGUMENT, "inner layout is NULL");
    msv_layout_free(fields);
    assert_false(overlaps(msv_layout_nd(int, {0, 1}, {huge, 1}, {huge, 0})));
}

static void limits_are_refused(void **state) {
    (void)state;
    msv_layout *layout = msv_layout_span(char, 1);
    int levels = 0;
    for (ptrdiff_t stride = 3; layout; stride = 2 * stride + 1, levels++) {
        msv_layout *outer = msv_layout_strided(char, 2, 1, stride);
        msv_layout *nested = msv_layout_nest(outer, layout);
        msv_layout_free(outer);
        msv_layout_free(layout);
        layout = nested;
    }
    assert_int_equal(levels, MSV_LAYOUT_DEPTH + 1);
    expect_error(MSV_ERR_ARGUMENT, "more than 32 levels");

    /* Whether these overlap is a subset-sum problem. */
    msv_axis axes[MSV_LAYOUT_DEPTH];
    for (size_t k = 0; k < MSV_LAYOUT_DEPTH; k++)
        axes[k] = (msv_axis){2, (ptrdiff_t)(test_hash(k) >> 10)};
    refused(msv_layout_nd_at(msv_type_of(char), axes, MSV_LAYOUT_DEPTH, MSV_HERE), MSV_ERR_ARGUMENT,
            "interleave");
}

typedef struct budget {
    size_t left, held;
} budget;

static void *allocate_within(size_t bytes, size_t alignment, void *context) {
    (void)alignment;
    budget *blocks = context;
    if (blocks->left-- == 0)
        return NULL;
    blocks->held++;
    return malloc(bytes);
}

static void release_within(void *block, void *context) {
    ((budget *)context)->held--;
    free(block);
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    const int starts[] = {9, 0, 4};
    const int lengths[] = {1, 2, 1};
    particle a[20];
    bool is_complete = false;
    for (size_t failing = 0; !is_complete; failing++) {
        budget blocks = {failing, 0};
        msv_set_allocator(&(msv_allocator){allocate_within, release_within, &blocks});
        msv_layout *made[] = {
            msv_layout_indexed(particle, msv_span(starts, 3), .lengths = msv_span(lengths, 3)),
            msv_layout_indexed(particle, msv_span(starts, 3)),
            msv_layout_fields(particle, 1, mass, x),
            NULL,
            NULL,
            NULL};
        for (size_t i = 0; i < 2 && made[i] && made[2]; i++)
            made[3 + i] = msv_layout_nest(made[i], made[2]);
        if (made[3] && made[4])
            made[5] = msv_layout_join({a, made[3]}, {a + 2, made[4]});
        is_complete = made[5];
        if (!is_complete)
            expect_error(MSV_ERR_MEMORY, "no memory");
        for (size_t i = 0; i < MSV_LENGTH(made); i++)
            msv_layout_free(made[i]);
        msv_set_allocator(NULL);
        assert_int_equal(blocks.held, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(facts_agree_with_the_list_of_bytes),
        cmocka_unit_test(interleaved_strides_overlap_exactly_when_their_bytes_do),
        cmocka_unit_test(huge_layouts_are_judged_from_their_description),
        cmocka_unit_test(spellings_of_the_same_bytes_have_one_form),
        cmocka_unit_test(views),
        cmocka_unit_test(rows_know_their_innermost_number),
        cmocka_unit_test(fields_leave_the_others_untouched),
        cmocka_unit_test(groups_take_new_arrays),
        cmocka_unit_test(pack_fills_vectors_and_may_work_in_place),
        cmocka_unit_test(mistakes_in_pack_write_nothing),
        cmocka_unit_test(mistakes_in_constructors),
        cmocka_unit_test(limits_are_refused),
        cmocka_unit_test(each_allocation_may_fail),
    };
    msv_thread_errors()->mode = MSV_ERRORS_RETURN;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
