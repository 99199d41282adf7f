#include "pattern/array/grid.h"

#include "support/test.h"

static void assert_factors(int product, int count, const int *expected) {
    int factors[MSV_MOST_DIMS] = {0};
    msv_even_factors(product, count, factors);
    assert_memory_equal(factors, expected, (size_t)count * sizeof(int));
}

static void automatic_shapes_are_even(void **state) {
    (void)state;
    assert_factors(72, 2, (int[]){9, 8});
    assert_factors(25, 2, (int[]){5, 5});
    assert_factors(16, 3, (int[]){4, 2, 2});
    assert_factors(1, 4, (int[]){1, 1, 1, 1});
    assert_factors(INT_MAX, 3, (int[]){INT_MAX, 1, 1});
    assert_factors(1 << 30, 8, (int[]){16, 16, 16, 16, 16, 16, 8, 8});
    assert_factors(2 * 3 * 5 * 7 * 11 * 13 * 17 * 19 * 23, 8, (int[]){23, 19, 17, 13, 11, 7, 6, 5});
}

static void no_shape_has_a_smaller_longest_axis(void **state) {
    (void)state;
    for (int ranks = 1; ranks <= 1000; ranks++) {
        int best[3] = {0};
        for (int a = ranks; a > 0; a--)
            for (int b = a; b > 0 && ranks % a == 0; b--)
                if (ranks % (a * b) == 0 && ranks / (a * b) <= b)
                    best[0] = a, best[1] = b, best[2] = ranks / (a * b);
        assert_factors(ranks, 3, best);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(automatic_shapes_are_even),
                                       cmocka_unit_test(no_shape_has_a_smaller_longest_axis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
