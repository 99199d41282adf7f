/* Overlap among many layouts, against a map of their bytes. */
#include "base/compiler.h"
#include "data/layout/layout.h"
#include "data/type.h"
#include "support/layouts.h"

enum { MAX_PARTS = 400 };

typedef struct part_list {
    test_layout models[MAX_PARTS];
    msv_part parts[MAX_PARTS];
    size_t count;
} part_list;

static void add(part_list *list, test_layout model) {
    list->parts[list->count] = (msv_part){NULL, model.layout};
    list->models[list->count++] = model;
}

static void clear(part_list *list) {
    while (list->count)
        test_layout_free(&list->models[--list->count]);
}

static bool maps_overlap(const part_list lists[2]) {
    ptrdiff_t low = 0;
    ptrdiff_t high = 1;
    for (size_t side = 0; side < 2; side++)
        for (const test_layout *model = lists[side].models; model < lists[side].models + lists[side].count;
             model++) {
            low = model->low < low ? model->low : low;
            high = model->high > high ? model->high : high;
        }
    unsigned char *map = calloc((size_t)(high - low), 1);
    assert_non_null(map);
    bool overlap = false;
    for (size_t side = 0; side < 2; side++)
        for (const test_layout *model = lists[side].models; model < lists[side].models + lists[side].count;
             model++)
            for (size_t i = 0; i < model->bytes; i++)
                overlap |= (map[model->offsets[i] - low] |= (unsigned char)(1 << side)) == 3;
    free(map);
    return overlap;
}

/* Returns the answer, and empties the lists. */
static bool check_and_clear(part_list lists[2]) {
    const bool expected = maps_overlap(lists);
    for (size_t a = 0; a < 2; a++) {
        bool overlap = !expected;
        assert_true(
            msv_parts_overlap(lists[a].parts, lists[a].count, lists[!a].parts, lists[!a].count, &overlap));
        assert_int_equal(overlap, expected);
    }
    clear(&lists[0]);
    clear(&lists[1]);
    return expected;
}

static void two_lists_overlap_exactly_when_their_bytes_do(void **state) {
    (void)state;
    static part_list lists[2];
    test_seed(1);
    size_t seen[2] = {0};
    for (size_t round = 0; round < 4000; round++) {
        for (size_t side = 0; side < 2; side++)
            for (size_t left = test_below(3); left > 0; left--)
                add(&lists[side], test_layout_random(msv_type_make(MSV_KIND_UNSIGNED, 1 + round % 2), 2));
        seen[check_and_clear(lists)]++;
    }
    assert_true(seen[false] > 100 && seen[true] > 100);
}

/* Each part has a stride of its own and reaches over most others. One side has even cells, the other odd
 * ones, but for one stray part in some rounds. */
static void so_do_lists_of_irregular_strides(void **state) {
    (void)state;
    static part_list lists[2];
    test_seed(2);
    size_t seen[2] = {0};
    for (size_t round = 0; round < 200; round++) {
        const size_t parts = test_between(1, MAX_PARTS);
        const size_t stray = test_below(2 * parts);
        for (size_t side = 0; side < 2; side++)
            for (size_t i = 0; i < parts; i++) {
                size_t cells[5] = {2 * test_below(parts) + (side && i != stray)};
                const size_t stride = 2 * test_below(parts);
                for (size_t k = 1; k < MSV_LENGTH(cells); k++)
                    cells[k] = cells[k - 1] + stride;
                add(&lists[side],
                    test_layout_of_indices(msv_type_of(short), cells, NULL, test_between(1, 5), 1));
            }
        seen[check_and_clear(lists)]++;
    }
    assert_true(seen[false] > 20 && seen[true] > 20);
}

/* Pair i is cells i and `last` - i, so each lies within the one before. */
static void a_join_of_many_nested_pairs_is_decided(void **state) {
    (void)state;
    enum { PAIRS = 3000 };
    static msv_part parts[PAIRS];
    for (size_t last = 2 * PAIRS - 2; last < 2 * (size_t)PAIRS; last++) {
        for (size_t i = 0; i < PAIRS; i++) {
            const size_t cells[] = {2 * i, 2 * (i + 1 < PAIRS || last % 2 ? last - i : last)};
            parts[i].layout = msv_layout_indexed(char, msv_span(cells, 2));
        }
        msv_layout *all = msv_layout_make_joined(parts, PAIRS);
        assert_non_null(all);
        assert_int_equal(msv_facts(all)->overlaps, last % 2 == 0);
        msv_layout_free(all);
        for (size_t i = 0; i < PAIRS; i++)
            msv_layout_release(parts[i].layout);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(two_lists_overlap_exactly_when_their_bytes_do),
                                       cmocka_unit_test(so_do_lists_of_irregular_strides),
                                       cmocka_unit_test(a_join_of_many_nested_pairs_is_decided)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
