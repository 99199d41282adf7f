/* The integer side of exact sums: single terms, totals and the one rounding. */
#include "data/reduce/exact.h"

#include <float.h>
#include <math.h>

typedef struct format {
    int digits;     /* of the significand, with its hidden bit */
    int lowest_bit; /* the exponent of the smallest subnormal */
    int limit;      /* all finite numbers are below 2^limit */
} format;

static const format floats = {FLT_MANT_DIG, FLT_MIN_EXP - FLT_MANT_DIG, FLT_MAX_EXP};
static const format doubles = {DBL_MANT_DIG, DBL_MIN_EXP - DBL_MANT_DIG, DBL_MAX_EXP};

/* magnitude x 2^exponent, unless it is infinite or NaN. */
typedef struct term {
    uint64_t magnitude;
    int exponent;
    bool negative, infinite, nan;
} term;

static size_t first_limb(bool of_products) {
    return of_products ? 0 : MSV_EXACT_FIRST_SUM_LIMB;
}

void msv_accumulator_clear(msv_accumulator *sum, bool of_products) {
    sum->seen = sum->started = 0;
    memset(sum->limbs + first_limb(of_products), 0, msv_limb_count(of_products) * sizeof *sum->limbs);
}

MSV_INLINE term term_at(const void *array, size_t index, size_t size) {
    const format *form = size == sizeof(float) ? &floats : &doubles;
    uint32_t narrow = 0;
    uint64_t bits = 0;
    memcpy(size == sizeof(float) ? (void *)&narrow : &bits, (const char *)array + index * size, size);
    bits |= narrow;

    const uint64_t hidden = (uint64_t)1 << (form->digits - 1);
    const uint64_t fraction = bits & (hidden - 1);
    const int special = 2 * form->limit - 1;
    const int field = (int)(bits >> (form->digits - 1)) & special;
    return (term){.magnitude = field ? hidden | fraction : fraction,
                  .exponent = form->lowest_bit + (field ? field - 1 : 0),
                  .negative = bits >> (8 * size - 1),
                  .infinite = field == special && !fraction,
                  .nan = field == special && fraction};
}

MSV_INLINE void add_product(msv_accumulator *sum, term a, term b) {
    const bool negative = a.negative != b.negative;
    const bool zero = !a.magnitude || !b.magnitude;
    const bool infinite = a.infinite || b.infinite;
    if (MSV_UNLIKELY(a.nan || b.nan || (infinite && zero))) {
        sum->seen |= MSV_EXACT_NAN;
        return;
    }
    if (MSV_UNLIKELY(infinite)) {
        sum->seen |= negative ? MSV_EXACT_MINUS_INFINITY : MSV_EXACT_PLUS_INFINITY;
        return;
    }
    sum->seen |= zero && negative ? MSV_EXACT_MINUS_ZERO : MSV_EXACT_OTHER_FINITE;

    const int exponent = a.exponent + b.exponent;
    uint64_t product = 0;
    if (!__builtin_mul_overflow(a.magnitude, b.magnitude, &product)) {
        msv_accumulate(sum, negative, product, exponent);
        return;
    }
    const uint64_t a_high = a.magnitude >> 32;
    const uint64_t b_high = b.magnitude >> 32;
    const uint64_t a_low = (uint32_t)a.magnitude;
    const uint64_t b_low = (uint32_t)b.magnitude;
    const uint64_t middle = a_high * b_low + a_low * b_high + (a_low * b_low >> 32);
    msv_accumulate(sum, negative, product, exponent);
    msv_accumulate(sum, negative, a_high * b_high + (middle >> 32), exponent + 64);
}

MSV_INLINE void add_terms(msv_accumulator *sum, const void *x, const void *y, size_t size, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (y)
            add_product(sum, term_at(x, i, size), term_at(y, i, size));
        else
            add_product(sum, term_at(x, i, size), (term){.magnitude = 1});
    }
}

void msv_accumulate_slowly(msv_accumulator *sum, const void *x, const void *y, size_t size, size_t count) {
    if (size == sizeof(float))
        add_terms(sum, x, y, sizeof(float), count);
    else
        add_terms(sum, x, y, sizeof(double), count);
}

MSV_INLINE uint64_t add_with_carry(uint64_t a, uint64_t b, bool *carry) {
    const bool carries = __builtin_add_overflow(a, b, &a);
    const uint64_t sum = a + *carry;
    *carry = carries | (*carry & (a == UINT64_MAX));
    return sum;
}

void msv_total_of(msv_total *total, const msv_accumulator *sum, bool of_products) {
    const size_t first = first_limb(of_products);
    const size_t count = msv_limb_count(of_products);
    size_t low = count;
    size_t high = 0;
    if (sum->started) {
        /* A term reaches into the limb after its pair, and carries into one more. */
        low = msv_max_size(2 * (size_t)__builtin_ctzll(sum->started), first) - first;
        high = msv_min_size(2 * (size_t)(64 - __builtin_clzll(sum->started)) + 2 - first, count);
    }
    memset(total, 0, msv_total_size(of_products));
    total->seen = (uint32_t)sum->seen;
    total->first_limb = (uint16_t)first;
    total->low = (uint8_t)low;
    total->high = (uint8_t)high;
    bool carry = true;
    for (size_t i = low; i < high; i++)
        total->limbs[i] = add_with_carry(sum->limbs[first + i][0], ~sum->limbs[first + i][1], &carry);
}

static uint64_t sign_limb(const msv_total *total) {
    return total->high ? 0 - (total->limbs[total->high - 1] >> 63) : 0;
}

static void add_total(const msv_total *from, msv_total *to) {
    const size_t low = msv_min_size(from->low, to->low);
    const size_t high = msv_max_size(from->high, to->high);
    const uint64_t from_sign = sign_limb(from);
    const uint64_t to_sign = sign_limb(to);
    bool carry = false;
    for (size_t i = low; i < high; i++)
        to->limbs[i] = add_with_carry(i < from->high ? from->limbs[i] : from_sign,
                                      i < to->high ? to->limbs[i] : to_sign, &carry);
    to->seen |= from->seen;
    to->low = (uint8_t)low;
    to->high = (uint8_t)high;
}

void msv_totals_add(const void *left, void *right, size_t count, void *context) {
    (void)context;
    for (size_t offset = 0; count--; offset += msv_total_size(((const msv_total *)left)->first_limb == 0))
        add_total((const void *)((const char *)left + offset), (void *)((char *)right + offset));
}

/* A total's absolute value: its leading 64 bits, of which the last is a sticky bit for all that follow. */
static term leading_bits(const msv_total *total) {
    const uint64_t *limbs = total->limbs;
    int high = total->high - 1;
    int low = total->low;
    while (low <= high && limbs[low] == 0)
        low++;
    if (low > high)
        return (term){.negative = (total->seen & (MSV_EXACT_MINUS_ZERO | MSV_EXACT_OTHER_FINITE)) ==
                                  MSV_EXACT_MINUS_ZERO};

    /* Negating inverts every limb above the lowest that is not zero. */
    const bool negative = limbs[high] >> 63;
    const uint64_t sign = negative ? UINT64_MAX : 0;
    while (high > low && limbs[high] == sign)
        high--;
    const uint64_t upper = (limbs[high] ^ sign) + (negative && high == low);
    const uint64_t lower = high > low ? (limbs[high - 1] ^ sign) + (negative && high - 1 == low) : 0;
    const int shift = __builtin_clzll(upper);
    const bool inexact = lower << shift || low < high - 1;
    return (term){.magnitude = upper << shift | lower >> 1 >> (63 - shift) | inexact,
                  .exponent = MSV_EXACT_LOWEST_BIT + 64 * (total->first_limb + high) - shift,
                  .negative = negative};
}

/* The bits of the double that equals a positive `value` rounded to `form`. */
static uint64_t rounded_bits(term value, const format *form) {
    const int usual = 64 - form->digits;
    const int dropped = form->lowest_bit - value.exponent > usual ? form->lowest_bit - value.exponent : usual;
    if (dropped > 64)
        return 0;
    const uint64_t half = (uint64_t)1 << 63;
    const uint64_t rest = value.magnitude << (64 - dropped);
    uint64_t kept = value.magnitude >> 1 >> (dropped - 1);
    kept += rest > half || (rest == half && kept % 2);
    if (kept == 0)
        return 0;

    const int length = 64 - __builtin_clzll(kept);
    const int top = value.exponent + dropped + length;
    if (top > form->limit)
        return (uint64_t)(2 * DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1);
    if (top < DBL_MIN_EXP)
        return kept;
    /* The leading bit adds the last 1 to the exponent field. */
    return ((uint64_t)(top - DBL_MIN_EXP) << (DBL_MANT_DIG - 1)) +
           (kept << (64 - length) >> (64 - DBL_MANT_DIG));
}

double msv_total_round(const msv_total *total, bool to_float) {
    const uint32_t both = MSV_EXACT_PLUS_INFINITY | MSV_EXACT_MINUS_INFINITY;
    if (total->seen & MSV_EXACT_NAN || (total->seen & both) == both)
        return (double)NAN;
    if (total->seen & both)
        return total->seen & MSV_EXACT_PLUS_INFINITY ? (double)INFINITY : -(double)INFINITY;

    const term value = leading_bits(total);
    uint64_t bits = value.magnitude ? rounded_bits(value, to_float ? &floats : &doubles) : 0;
    bits |= (uint64_t)value.negative << 63;
    double result = 0;
    memcpy(&result, &bits, sizeof result);
    return result;
}

void msv_total_store(const msv_total *total, void *out, size_t size) {
    const double wide = msv_total_round(total, size == sizeof(float));
    if (size == sizeof(double)) {
        memcpy(out, &wide, sizeof wide);
    } else if (isless(__builtin_fabs(wide), FLT_MIN)) {
        /* A conversion would give zero if the processor flushes subnormals. */
        const uint32_t bits = (uint32_t)(__builtin_fabs(wide) * 0x1p149) | (signbit(wide) ? 1U << 31 : 0);
        memcpy(out, &bits, sizeof bits);
    } else {
        memcpy(out, &(float){(float)wide}, sizeof(float));
    }
}
