#include "support/exact.h"

#include "support/test.h"

#include <float.h>
#include <math.h>
#include <mpfr.h>

double test_exact_sum(const double *x, const double *y, size_t count, bool to_float) {
    enum { BITS_OF_ANY_SUM = 4400 };
    MPFR_DECL_INIT(sum, BITS_OF_ANY_SUM);
    MPFR_DECL_INIT(term, 2 * DBL_MANT_DIG);
    mpfr_set_zero(sum, count ? -1 : 1);
    for (size_t i = 0; i < count; i++) {
        mpfr_set_d(term, x[i], MPFR_RNDN);
        if (y)
            mpfr_mul_d(term, term, y[i], MPFR_RNDN);
        assert_int_equal(mpfr_add(sum, sum, term, MPFR_RNDN), 0);
    }
    return to_float ? (double)mpfr_get_flt(sum, MPFR_RNDN) : mpfr_get_d(sum, MPFR_RNDN);
}

void test_random_terms(double *x, size_t count, int min, int max) {
    for (size_t i = 0; i < count; i++) {
        const int exponent = min + (int)test_between(0, (size_t)(max - min));
        const double digits = 1 + ldexp((double)(test_random() >> 12), -52);
        x[i] = ldexp(test_below(2) ? digits : -digits, exponent);
    }
}

void test_same_double(double got, double expected, const char *file, int line) {
    if ((isnan(got) && isnan(expected)) || (got == expected && !signbit(got) == !signbit(expected)))
        return;
    fail_msg("%s:%d: got %a, expected %a", file, line, got, expected);
}
