/* Sums without rounding error: terms go into a Kulisch accumulator, a fixed-point number wide enough for any.
 */
#ifndef MSV_DATA_REDUCE_EXACT_H
#define MSV_DATA_REDUCE_EXACT_H

#include "base/host/cpu.h"
#include "data/layout/region.h"

/* Limbs of 64 bits, lowest first. They span 2^-2176 to 2^2112, which holds 2^63 products of doubles. The
 * middle ones, from 2^-1088 to 2^1088, do the same for doubles. */
enum {
    MSV_EXACT_LOWEST_BIT = -2176,
    MSV_EXACT_LIMBS = 67,
    MSV_EXACT_FIRST_SUM_LIMB = 17,
    MSV_EXACT_SUM_LIMBS = 34
};

/* What a fixed-point number cannot say about its terms. */
enum {
    MSV_EXACT_NAN = 1,
    MSV_EXACT_PLUS_INFINITY = 2,
    MSV_EXACT_MINUS_INFINITY = 4,
    MSV_EXACT_MINUS_ZERO = 8,
    MSV_EXACT_OTHER_FINITE = 16,
    MSV_EXACT_FLOATS = 32,
    MSV_EXACT_DOUBLES = 64
};

/* A running sum. Terms of each sign have a number of their own, so that no borrow has to propagate through
 * all limbs. */
typedef struct msv_accumulator {
    uint64_t seen;
    uint64_t started; /* a bit for each pair of limbs in which some term has its lowest bit */
    uint64_t limbs[MSV_EXACT_LIMBS][2];
} msv_accumulator;

/* For terms, or for products of two. */
void msv_accumulator_clear(msv_accumulator *sum, bool of_products);

/* Adds magnitude x 2^exponent, negated if `negative`. */
static inline void msv_accumulate(msv_accumulator *sum, bool negative, uint64_t magnitude, int exponent) {
    const unsigned position = (unsigned)(exponent - MSV_EXACT_LOWEST_BIT);
    uint64_t(*limb)[2] = &sum->limbs[position / 64];
    sum->started |= (uint64_t)1 << position / 128;
    const uint64_t high = magnitude >> 1 >> (63 - position % 64);
    bool carry = __builtin_add_overflow(limb[0][negative], magnitude << position % 64, &limb[0][negative]);
    carry = __builtin_add_overflow(limb[1][negative], high + carry, &limb[1][negative]);
    for (limb += 2; carry; limb++)
        carry = ++(*limb)[negative] == 0;
}

/* Adds the elements of `x`, which are floats or doubles; or, unless `y` is NULL, their products with those of
 * `y`, which has the same type and length. The floating-point environment has no effect on the result. */
void msv_accumulate_arrays(msv_accumulator *sum, msv_simd simd, const msv_region *x, const msv_region *y);

/* The same for contiguous elements of `size` bytes, one by one and in integers alone. */
void msv_accumulate_slowly(msv_accumulator *sum, const void *x, const void *y, size_t size, size_t count);

/* A sum as it travels: its first msv_total_size() bytes. The limbs from `low` up to `high` hold it in two's
 * complement, with room for the carries of 2^63 terms. The others are zero. */
typedef struct msv_total {
    uint32_t seen;
    uint16_t first_limb;
    uint8_t low, high;
    uint64_t limbs[MSV_EXACT_LIMBS];
} msv_total;

static inline size_t msv_limb_count(bool of_products) {
    return of_products ? MSV_EXACT_LIMBS : MSV_EXACT_SUM_LIMBS;
}

static inline size_t msv_total_size(bool of_products) {
    return offsetof(msv_total, limbs) + msv_limb_count(of_products) * sizeof(uint64_t);
}

void msv_total_of(msv_total *total, const msv_accumulator *sum, bool of_products);

/* The msv_combine of totals. */
void msv_totals_add(const void *left, void *right, size_t count, void *context);

/* The nearest float or double, ties to even. A sum is -0 if all its terms are. */
double msv_total_round(const msv_total *total, bool to_float);

/* The same, stored as the float or double that has `size` bytes. */
void msv_total_store(const msv_total *total, void *out, size_t size);

#endif
