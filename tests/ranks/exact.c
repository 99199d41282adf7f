/* Exact sums across ranks. The arithmetic itself is tested in unit/exact.c. */
#include "support/exact.h"
#include "support/ranks.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* This rank's share of `count` terms, as a range of their indices. */
typedef struct share {
    size_t first, count;
} share;

static share share_of(size_t count) {
    const size_t me = (size_t)msv_rank(test_world());
    const size_t ranks = (size_t)msv_size(test_world());
    return (share){count * me / ranks, count * (me + 1) / ranks - count * me / ranks};
}

#define SHARE(array, total) msv_span((array) + share_of(total).first, share_of(total).count)
#define SUM_OF(type, ...) \
    msv_sum_exact(test_world(), SHARE(((type[]){__VA_ARGS__}), sizeof((type[]){__VA_ARGS__}) / sizeof(type)))

static void nothing_is_lost_between_ranks(void **state) {
    (void)state;
    assert_same_double(SUM_OF(double, 1e16, 1, -1e16, 1), 2);
    assert_same_double(SUM_OF(double, DBL_MAX, DBL_MAX, DBL_TRUE_MIN, -DBL_MAX, -DBL_MAX), DBL_TRUE_MIN);
    assert_same_double(SUM_OF(double, -DBL_MAX, -DBL_MAX), -INFINITY);
    assert_same_double(SUM_OF(double, 1, INFINITY, -1), INFINITY);
    assert_same_double(SUM_OF(double, -INFINITY, 1, INFINITY), NAN);
    assert_same_double(SUM_OF(double, 1, 2, NAN), NAN);
    assert_same_double(SUM_OF(double, -0.0, -0.0), -0.0);
    assert_same_double(SUM_OF(double, -0.0, 0.0), 0.0);
    assert_same_double(msv_sum_exact(test_world(), MSV_NONE), 0.0);

    const double x[] = {1e200, 1e-200, 1e200};
    const double y[] = {1e200, 1e-110, -1e200};
    assert_same_double(msv_dot_exact(test_world(), SHARE(x, 3), SHARE(y, 3)), test_exact_sum(x, y, 3, false));
}

static void floats_are_rounded_once(void **state) {
    (void)state;
    const float terms[] = {1, 0x1p-24F, 0x1p-100F};
    assert_same_double(msv_sum_exact(test_world(), SHARE(terms, 3)), 1 + 0x1p-23);
    assert_same_double(msv_sum_exact(test_world(), SHARE(terms, 3), .as_double = true), 1 + 0x1p-24);
    /* A rank with no terms learns the type from the others. */
    const bool last = msv_rank(test_world()) + 1 == msv_size(test_world());
    assert_same_double(msv_sum_exact(test_world(), last ? msv_span(terms, 3) : MSV_NONE), 1 + 0x1p-23);
}

/* Term i is a 53-bit integer times a power of two, so the true sum is a sum of integers for each power. */
enum { MILLION = 1000000, POWERS = 64 };

static double term(size_t i) {
    const uint64_t bits = test_hash(i);
    return (double)((int64_t)(bits >> 10) - ((int64_t)1 << 53)) / (double)((uint64_t)1 << bits % POWERS);
}

static void a_million_terms_give_one_value_however_dealt(void **state) {
    (void)state;
    const share mine = share_of(MILLION);
    const size_t ranks = (size_t)msv_size(test_world());
    double *terms = malloc((mine.count + 1) * sizeof *terms);
    assert_non_null(terms);
    for (size_t i = 0; i < mine.count; i++)
        terms[i] = term(mine.first + i);
    const double in_blocks = msv_sum_exact(test_world(), msv_span(terms, mine.count));

    size_t dealt = 0;
    for (size_t i = (size_t)msv_rank(test_world()); i < MILLION; i += ranks)
        terms[dealt++] = term((size_t)((uint64_t)i * 611953 % MILLION));
    assert_same_double(msv_sum_exact(test_world(), msv_span(terms, dealt)), in_blocks);
    free(terms);

    if (msv_rank(test_world()) != 0)
        return;
    /* Halves of 27 bits add up exactly in doubles, which leaves MPFR little to do. */
    double halves[2 * POWERS] = {0};
    for (size_t i = 0; i < MILLION; i++) {
        const uint64_t bits = test_hash(i);
        const double scale = (double)((uint64_t)1 << bits % POWERS);
        const double low = (double)((bits >> 10) % (1U << 27)) / scale;
        halves[bits % POWERS] += low;
        halves[POWERS + bits % POWERS] += term(i) - low;
    }
    assert_same_double(in_blocks, test_exact_sum(halves, NULL, sizeof halves / sizeof *halves, false));
}

static void views_are_summed_in_packed_order(void **state) {
    (void)state;
    enum { COUNT = 8000 };
    static double x[COUNT];
    static double y[COUNT];
    static double pairs[COUNT][2];
    static float triples[COUNT][3];
    const share mine = share_of(COUNT);
    test_random_terms(x, COUNT, -40, 40);
    test_random_terms(y, COUNT, -40, 40);
    for (size_t i = 0; i < COUNT; i++) {
        pairs[i][0] = x[i] = triples[i][0] = (float)x[i];
        pairs[i][1] = y[i] = triples[i][2] = (float)y[i];
    }
    msv_layout *of_pairs = msv_layout_strided(double, mine.count, 1, 2);
    msv_layout *of_triples = msv_layout_strided(float, mine.count, 1, 3);
    const msv_buffer x_view = msv_view(&pairs[mine.first][0], of_pairs);
    const msv_buffer y_view = msv_view(&pairs[mine.first][1], of_pairs);
    const double dot = test_exact_sum(x, y, COUNT, false);

    assert_same_double(msv_sum_exact(test_world(), y_view), test_exact_sum(y, NULL, COUNT, false));
    assert_same_double(msv_dot_exact(test_world(), x_view, y_view), dot);
    assert_same_double(msv_dot_exact(test_world(), SHARE(x, COUNT), y_view), dot);
    assert_same_double(msv_dot_exact(test_world(), msv_view(&triples[mine.first][0], of_triples),
                                     msv_view(&triples[mine.first][2], of_triples), .as_double = true),
                       dot);
    msv_layout_free(of_pairs);
    msv_layout_free(of_triples);
}

static void expect_error(double result, msv_code code, const char *words) {
    assert_same_double(result, 0);
    assert_int_equal(msv_error_code(test_world()), code);
    assert_non_null(strstr(msv_error_text(test_world()), words));
    assert_non_null(strstr(msv_error_text(test_world()), "exact.c:"));
    msv_error_clear(test_world());
}

static void mistakes_are_reported(void **state) {
    (void)state;
    msv_comm *world = test_world();
    if (getenv("MISSIVE_COLLECTIVES"))
        skip();
    const double x[3] = {1, 2, 3};
    const float narrow[3] = {1, 2, 3};
    const int whole[3] = {1, 2, 3};
    const bool first = msv_rank(world) == 0;
    msv_on_error(world, MSV_ERRORS_RETURN);
    expect_error(msv_sum_exact(world, msv_span(whole, 3)), MSV_ERR_TYPE, "3 x int32_t");
    expect_error(msv_sum_exact(world, msv_bytes(x, 24)), MSV_ERR_TYPE, "float or double");
    expect_error(msv_dot_exact(world, msv_span(x, 3), msv_span(narrow, 3)), MSV_ERR_TYPE, "3 x float");
    expect_error(msv_dot_exact(world, msv_span(x, 3), msv_span(x, first ? 2 : 3)),
                 first ? MSV_ERR_COUNT : MSV_ERR_PEER, first ? "2 x double" : "rank 0");
    if (msv_size(world) > 1) {
        expect_error(msv_sum_exact(world, first ? msv_span(narrow, 3) : msv_span(x, 3)), MSV_ERR_MISMATCH,
                     "float and others double");
        expect_error(first ? msv_sum_exact(world, msv_span(x, 3))
                           : msv_dot_exact(world, msv_span(x, 3), msv_span(x, 3)),
                     MSV_ERR_MISMATCH, "msv_dot_exact");
    }
    assert_same_double(msv_sum_exact(world, msv_span(x, 3)), 6.0 * msv_size(world));
}

RANK_TESTS(exact, cmocka_unit_test(nothing_is_lost_between_ranks), cmocka_unit_test(floats_are_rounded_once),
           cmocka_unit_test(a_million_terms_give_one_value_however_dealt),
           cmocka_unit_test(views_are_summed_in_packed_order), cmocka_unit_test(mistakes_are_reported));
