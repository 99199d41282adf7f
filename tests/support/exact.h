/* MPFR as the judge of exact sums, and terms to try them on. */
#ifndef MSV_TESTS_SUPPORT_EXACT_H
#define MSV_TESTS_SUPPORT_EXACT_H

#include <stdbool.h>
#include <stddef.h>

/* The sum of x[i], or of x[i] * y[i] unless `y` is NULL, rounded once to a float or a double. */
double test_exact_sum(const double *x, const double *y, size_t count, bool to_float);

/* Fills `x` with random signs and digits, and binary exponents from `min` to `max`. */
void test_random_terms(double *x, size_t count, int min, int max);

/* Fails unless the two have the same bits, or both are NaN. */
#define assert_same_double(got, expected) test_same_double(got, expected, __FILE__, __LINE__)
void test_same_double(double got, double expected, const char *file, int line);

#endif
