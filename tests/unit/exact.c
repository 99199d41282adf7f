/* Exact sums against MPFR, at every instruction set and in every floating-point environment. */
#include "data/reduce/exact.h"
#include "support/exact.h"
#include "support/test.h"

#include <fenv.h>
#include <float.h>
#include <math.h>

enum { MAX = 2600 };

static double xs[MAX];
static double ys[MAX];

static void flush_subnormals(void) {
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#elif defined(__aarch64__)
    uint64_t control = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(control | 1U << 24));
#endif
}

/* Sums two parts apart and adds their totals, as two ranks would. */
static double sum_in_parts(msv_simd simd, const char *x, const char *y, msv_type type, size_t count,
                           size_t cut, bool to_float, void *stored) {
    const size_t starts[3] = {0, cut * type.size, count * type.size};
    msv_total totals[2];
    for (size_t part = 0; part < 2; part++) {
        const size_t bytes = starts[part + 1] - starts[part];
        const msv_region a = msv_region_of(x + starts[part], bytes, type);
        const msv_region b = msv_region_of(y ? y + starts[part] : NULL, bytes, type);
        msv_accumulator sum;
        memset(&sum, 0xff, sizeof sum);
        msv_accumulator_clear(&sum, y != NULL);
        msv_accumulate_arrays(&sum, simd, &a, y ? &b : NULL);
        msv_total_of(&totals[part], &sum, y != NULL);
    }
    msv_totals_add(&totals[0], &totals[1], 1, NULL);
    msv_total_store(&totals[1], stored, to_float ? sizeof(float) : sizeof(double));
    return msv_total_round(&totals[1], to_float);
}

static void check_everywhere(const void *x, const void *y, msv_type type, size_t count, bool to_float,
                             double expected) {
    static const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};
    const size_t cut = test_below(2) ? 0 : test_below(count + 1);
    const int mode = modes[test_below(MSV_LENGTH(modes))];
    fenv_t usual;
    assert_int_equal(fegetenv(&usual), 0);
    for (msv_simd simd = MSV_SIMD_PORTABLE; simd <= msv_cpu_simd(); simd++)
        for (int setting = 0; setting < (simd == msv_cpu_simd() ? 3 : 2); setting++) {
            if (setting >= 1)
                flush_subnormals();
            if (setting == 2)
                fesetround(mode);
            union {
                float narrow;
                double wide;
            } stored;
            const double got = sum_in_parts(simd, x, y, type, count, cut, to_float, &stored);
            fesetenv(&usual);
            assert_same_double(got, expected);
            assert_same_double(to_float ? stored.narrow : stored.wide, expected);
        }
}

static void check_doubles(const double *x, const double *y, size_t count) {
    check_everywhere(x, y, msv_type_of(double), count, false, test_exact_sum(x, y, count, false));
}

/* Rounds the terms to floats first. */
static void check_floats(double *x, double *y, size_t count) {
    static float narrow[2][MAX];
    for (size_t i = 0; i < count; i++) {
        x[i] = narrow[0][i] = (float)x[i];
        if (y)
            y[i] = narrow[1][i] = (float)y[i];
    }
    for (int to_float = 0; to_float < 2; to_float++)
        check_everywhere(narrow[0], y ? narrow[1] : NULL, msv_type_of(float), count, to_float,
                         test_exact_sum(x, y, count, to_float));
}

static void draw_terms(double *x, size_t count, int min, int max) {
    static const size_t widths[] = {0, 3, 33, 49, 50, 51, 52, 120, 155, 400, 3000};
    const size_t chosen = widths[test_below(MSV_LENGTH(widths))];
    const size_t width = msv_min_size(chosen, (size_t)(max - min));
    const size_t room = (size_t)(max - min) - width;
    const size_t near = test_below(msv_min_size(room, 170) + 1);
    const size_t places[] = {near, room - near, room / 2, room / 2, test_below(room + 1)};
    const int start = min + (int)places[test_below(MSV_LENGTH(places))];
    test_random_terms(x, count, start, start + (int)width);
    for (size_t zeros = test_below(4); zeros && count; zeros--)
        x[test_below(count)] = 0;
}

/* Makes all terms cancel but for one or two small ones, so that an error in any bit of any term shows. */
static void cancel_most(double *x, double *y, size_t count) {
    size_t i = 0;
    for (; 2 * i + 2 < count; i++) {
        x[count - 1 - i] = -x[i];
        y[count - 1 - i] = y[i];
    }
    for (size_t left = i; left < count - i; left++)
        x[left] = ldexp(x[left], -(int)test_below(120));
}

static void random_terms_match_mpfr(void **state) {
    (void)state;
    for (int round = 0; round < 1500; round++) {
        const bool as_floats = round % 3 == 0;
        const size_t count = test_below(round % 20 ? 70 : MAX);
        draw_terms(xs, count, as_floats ? -149 : -1074, as_floats ? 126 : 1023);
        draw_terms(ys, count, as_floats ? -149 : -1074, as_floats ? 126 : 1023);
        if (test_below(2))
            cancel_most(xs, ys, count);
        if (as_floats) {
            check_floats(xs, NULL, count);
            check_floats(xs, ys, count);
        } else {
            check_doubles(xs, NULL, count);
            check_doubles(xs, test_below(8) ? ys : xs, count);
        }
    }
}

/* x * y - round(x * y) leaves only the product's lower half. */
static void products_keep_every_bit(void **state) {
    (void)state;
    const size_t count = 64;
    for (int round = 0; round < 300; round++) {
        draw_terms(xs, count, -540, 500);
        draw_terms(ys, count, -540, 500);
        for (size_t i = 0; i < count; i++) {
            xs[count + i] = xs[i] * ys[i];
            ys[count + i] = -1;
        }
        check_doubles(xs, ys, 2 * count);
    }
}

static void full_blocks_of_the_largest_digits_do_not_overflow(void **state) {
    (void)state;
    const double values[] = {2 - DBL_EPSILON, DBL_EPSILON - 2, 0x1.fffffffffffffp1019,
                             0x1.fffffffffffffp-918};
    for (size_t v = 0; v < MSV_LENGTH(values); v++) {
        for (size_t i = 0; i < MAX; i++)
            xs[i] = values[v];
        check_doubles(xs, NULL, MAX);
        check_doubles(xs, xs, MAX);
    }
}

/* a + b + c and a * b + c for each triple of values, alone and among enough -0 to reach the vector loops. */
static void check_triples(const double *values, size_t count, bool as_floats) {
    enum { PADDED = 16 };
    for (size_t pick = 0; pick < count * count * count * 4; pick++) {
        const size_t length = pick & 1 ? PADDED : 3;
        const bool product = pick & 2;
        for (size_t i = 0; i < PADDED; i++) {
            xs[i] = -0.0;
            ys[i] = 1;
        }
        xs[0] = values[pick / 4 % count];
        *(product ? &ys[0] : &xs[1]) = values[pick / 4 / count % count];
        xs[2] = values[pick / 4 / count / count];
        if (as_floats)
            check_floats(xs, product ? ys : NULL, length);
        else
            check_doubles(xs, product ? ys : NULL, length);
    }
}

static void awkward_doubles(void **state) {
    (void)state;
    const double values[] = {
        0.0,     -0.0,    1,        -1,      0.5,          1 + DBL_EPSILON, 0x1p-53,  -0x1p-54,  0x1p-200,
        0x1p970, DBL_MAX, -DBL_MAX, DBL_MIN, DBL_TRUE_MIN, -DBL_TRUE_MIN,   INFINITY, -INFINITY, NAN};
    check_triples(values, MSV_LENGTH(values), false);
}

/* 1 + 2^-24 + 2^-100 is where rounding to double first would go wrong. */
static void awkward_floats(void **state) {
    (void)state;
    const double values[] = {0.0,     -0.0,     1,        -1,        0.5,      0x1p-24,   0x1p-100, 0x1p103,
                             FLT_MAX, -FLT_MAX, 0x1p-149, -0x1p-126, INFINITY, -INFINITY, NAN};
    check_triples(values, MSV_LENGTH(values), true);
}

static void products_beyond_the_range_of_double(void **state) {
    (void)state;
    const double x[] = {DBL_MAX, 3, -DBL_MAX, DBL_TRUE_MIN, 0.5};
    const double y[] = {DBL_MAX, 0, DBL_MAX, DBL_TRUE_MIN, DBL_TRUE_MIN};
    check_everywhere(x, y, msv_type_of(double), 5, false, DBL_TRUE_MIN);
    check_everywhere(x, y, msv_type_of(double), 2, false, INFINITY);
    check_everywhere(x, y, msv_type_of(double), 0, false, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_terms_match_mpfr),
                                       cmocka_unit_test(products_keep_every_bit),
                                       cmocka_unit_test(full_blocks_of_the_largest_digits_do_not_overflow),
                                       cmocka_unit_test(awkward_doubles),
                                       cmocka_unit_test(awkward_floats),
                                       cmocka_unit_test(products_beyond_the_range_of_double)};
    test_seed(1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
