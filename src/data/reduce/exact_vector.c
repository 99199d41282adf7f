/* Vectorised exact sums, by error-free extraction (Rump, Ogita and Oishi).
 *
 * Adding the shifter 1.5 x 2^(unit + 52) to a smaller double rounds that to a multiple of 2^unit, and leaves
 * the multiple as an integer in the low bits. Such integers add without error, and what was rounded away is
 * again a double. So a block of terms is scanned for the range of its bits, and that range is cut into slices
 * of 52 bits. Two slices hold 15 decades. Blocks in which this could overflow, or produce a subnormal that
 * the processor may be set to flush, go term by term. */
#include "data/reduce/exact.h"

#include <float.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

enum {
    BLOCK = 1024, /* terms: their slices add up within 63 bits, and they stay in the first cache */
    SHARES = 2,   /* in which the next block of each array is fetched */
    WIDEST = 8,   /* lanes */
    SLICE_BITS = DBL_MANT_DIG - 1,
    BIAS = DBL_MAX_EXP - 1,
    SAFE_TOP = DBL_MAX_EXP - 4,
    SAFE_BOTTOM = DBL_MIN_EXP - DBL_MANT_DIG + 2 * SLICE_BITS
};

/* Terms are multiples of 2^bottom, and smaller than 2^top. If all are zero, bottom is above top. */
typedef struct bit_range {
    int bottom, top;
} bit_range;

/* In two's complement. */
typedef struct slices {
    uint64_t upper, lower;
} slices;

/* Counts are multiples of WIDEST. An output may be the input. */
typedef struct vector_loops {
    bit_range (*scan)(const void *x, size_t count, uintptr_t ahead);
    /* Sums the slices whose units are 2^unit and 2^(unit - 52). What is left goes to `rest`, unless NULL. */
    slices (*slice)(const void *x, double *rest, size_t count, int unit, uintptr_t ahead);
    /* Each product is exactly its rounded value plus its error. Returns the range of the former. */
    bit_range (*multiply)(double *products, double *errors, const void *x, const void *y, size_t count);
    /* Floats to doubles. Fails if one is subnormal. */
    bool (*widen)(double *out, const void *x, size_t count);
    /* x *= y, which is exact for widened floats. */
    void (*scale)(double *x, const double *y, size_t count);
} vector_loops;

MSV_INLINE bit_range range_between(uint64_t min_bits, uint64_t max_bits) {
    return (bit_range){(int)(min_bits >> SLICE_BITS) - BIAS - SLICE_BITS,
                       (int)(max_bits >> SLICE_BITS) - BIAS + 1};
}

MSV_INLINE uint64_t shifter_bits(int unit) {
    return (uint64_t)(unit + SLICE_BITS + BIAS) << SLICE_BITS | (uint64_t)1 << (SLICE_BITS - 1);
}

/* Keeps memory busy through all passes over a block, most of which read only from the cache. Each fetches a
 * share of the next block, from `ahead` on. The address may lie past the array. */
MSV_INLINE void fetch_ahead(uintptr_t ahead, size_t index) {
    const size_t offset = index * (sizeof(double) / SHARES);
    if (offset % MSV_LINE == 0)
        __builtin_prefetch(msv_cpu_line_at(ahead + offset));
}

static uintptr_t share_after(const void *block, size_t count, size_t share) {
    return (uintptr_t)block + (SHARES + share) * (count * sizeof(double) / SHARES);
}

typedef double real_pair __attribute__((vector_size(16)));
typedef uint64_t word_pair __attribute__((vector_size(16)));
typedef int16_t short_octet __attribute__((vector_size(16)));

/* Compilers find the one instruction for this loop. */
MSV_INLINE short_octet extremes(short_octet a, short_octet b, bool max) {
    int16_t x[8];
    int16_t y[8];
    memcpy(x, &a, sizeof a);
    memcpy(y, &b, sizeof b);
    for (size_t i = 0; i < MSV_LENGTH(x); i++)
        x[i] = (max ? x[i] > y[i] : x[i] < y[i]) ? x[i] : y[i];
    memcpy(&a, x, sizeof a);
    return a;
}

/* Dekker's product, where there is no fused multiply-add: halves of 26 bits multiply exactly. */
MSV_INLINE real_pair product_error(real_pair a, real_pair b, real_pair product) {
    const uint64_t half = (uint64_t)1 << 26;
    const real_pair a_high = (real_pair)(((word_pair)a + half) & (0 - 2 * half));
    const real_pair b_high = (real_pair)(((word_pair)b + half) & (0 - 2 * half));
    const real_pair a_low = a - a_high;
    const real_pair b_low = b - b_high;
    return a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low;
}

#define NAME(name) portable_##name
#define TARGET
#define WIDTH 16
#define LANE_MIN(a, b) extremes(a, b, false)
#define LANE_MAX(a, b) extremes(a, b, true)
#define WIDEN(x) __builtin_convertvector(x, reals)
#define PRODUCT_ERROR product_error
#include "data/reduce/exact_lanes.h"

#if defined(__x86_64__)
#define NAME(name) avx2_##name
#define TARGET MSV_TARGET_AVX2
#define WIDTH 32
#define LANE_MIN(a, b) _mm256_min_epi16((__m256i)(a), (__m256i)(b))
#define LANE_MAX(a, b) _mm256_max_epi16((__m256i)(a), (__m256i)(b))
#define WIDEN _mm256_cvtps_pd
#define PRODUCT_ERROR _mm256_fmsub_pd
#include "data/reduce/exact_lanes.h"

#define NAME(name) avx512_##name
#define TARGET MSV_TARGET_AVX512
#define WIDTH 64
#define LANE_MIN(a, b) _mm512_min_epi16((__m512i)(a), (__m512i)(b))
#define LANE_MAX(a, b) _mm512_max_epi16((__m512i)(a), (__m512i)(b))
#define WIDEN _mm512_cvtps_pd
#define PRODUCT_ERROR _mm512_fmsub_pd
#include "data/reduce/exact_lanes.h"
#endif

/* Slices are exact only if each operation is rounded as written, to the nearest double. */
static bool rounds_to_nearest(void) {
#if FLT_EVAL_METHOD != 0 || defined(__ASSOCIATIVE_MATH__)
    return false;
#else
    static const volatile double tiny = 0x1p-100;
    return 1 + tiny <= 1 - tiny;
#endif
}

static const vector_loops *loops_for(msv_simd simd) {
    switch (simd) {
#if defined(__x86_64__)
    case MSV_SIMD_AVX512:
        return &avx512_loops;
    case MSV_SIMD_AVX2:
        return &avx2_loops;
#endif
    default:
        return &portable_loops;
    }
}

typedef struct workspace {
    _Alignas(MSV_LINE) double x[BLOCK];
    double y[BLOCK];
    double rest[BLOCK];
    const vector_loops *loops;
    msv_accumulator *sum;
} workspace;

static bool is_safe(bit_range range) {
    return range.bottom >= SAFE_BOTTOM && range.top <= SAFE_TOP;
}

static void add_slice(msv_accumulator *sum, uint64_t slice, int unit) {
    const bool negative = slice >> 63;
    msv_accumulate(sum, negative, negative ? 0 - slice : slice, unit);
}

static void add_doubles(workspace *work, const void *x, size_t count, bit_range range, uintptr_t ahead) {
    msv_accumulator *sum = work->sum;
    if (!is_safe(range)) {
        msv_accumulate_slowly(sum, x, NULL, sizeof(double), count);
        return;
    }
    if (range.bottom > range.top) {
        /* Only the signs of these zeros matter, and only until some term is not -0. */
        for (size_t i = 0; i < count && !(sum->seen & MSV_EXACT_OTHER_FINITE); i++)
            msv_accumulate_slowly(sum, (const char *)x + i * sizeof(double), NULL, sizeof(double), 1);
        return;
    }
    sum->seen |= MSV_EXACT_OTHER_FINITE;
    for (int unit = range.top + 1 - SLICE_BITS; x; unit -= 2 * SLICE_BITS) {
        double *rest = unit - SLICE_BITS > range.bottom ? work->rest : NULL;
        const slices sums = work->loops->slice(x, rest, count, unit, ahead);
        add_slice(sum, sums.upper, unit);
        add_slice(sum, sums.lower, unit - SLICE_BITS);
        x = rest;
    }
}

/* These two fail, having added nothing, if the block must go term by term. */
static bool add_double_block(workspace *work, const void *x, const void *y, size_t count) {
    if (!y) {
        add_doubles(work, x, count, work->loops->scan(x, count, share_after(x, count, 0)),
                    share_after(x, count, 1));
        return true;
    }
    const bit_range a = work->loops->scan(x, count, share_after(x, count, 0));
    const bit_range b = x == y ? a : work->loops->scan(y, count, share_after(y, count, 0));
    if (!is_safe(a) || !is_safe(b) || a.top + b.top > SAFE_TOP || a.bottom + b.bottom < SAFE_BOTTOM)
        return false;
    const bit_range products = work->loops->multiply(work->x, work->y, x, y, count);
    /* An exact product has twice the bits of a double, and its error holds the lower half. */
    const bit_range errors = {products.bottom - DBL_MANT_DIG, products.top - DBL_MANT_DIG};
    add_doubles(work, work->x, count, products, share_after(x, count, 1));
    if (products.bottom > products.top)
        return true;
    const uint64_t seen = work->sum->seen; /* Error terms must not affect the sign of a zero. */
    add_doubles(work, work->y, count, errors, share_after(y, count, 1));
    work->sum->seen = seen;
    return true;
}

static bool add_float_block(workspace *work, const void *x, const void *y, size_t count) {
    if (!work->loops->widen(work->x, x, count) || (y && !work->loops->widen(work->y, y, count)))
        return false;
    if (y)
        work->loops->scale(work->x, work->y, count);
    add_doubles(work, work->x, count, work->loops->scan(work->x, count, (uintptr_t)x + BLOCK * sizeof(float)),
                (uintptr_t)(y ? y : x) + BLOCK * sizeof(float));
    return true;
}

static const char *contiguous(const msv_region *region, size_t offset, size_t bytes, void *room) {
    if (!region->layout)
        return region->base + offset;
    msv_region_read(region, offset, room, bytes);
    return room;
}

void msv_accumulate_arrays(msv_accumulator *sum, msv_simd simd, const msv_region *x, const msv_region *y) {
    workspace work;
    work.loops = loops_for(simd);
    work.sum = sum;
    const size_t size = x->type.size;
    const bool is_float = size == sizeof(float);
    const bool can_slice = rounds_to_nearest();
    if (x->type.kind == MSV_KIND_REAL)
        sum->seen |= is_float ? MSV_EXACT_FLOATS : MSV_EXACT_DOUBLES;
    /* Products of doubles keep twice as much in the cache. */
    const size_t block_bytes = (y && !is_float ? BLOCK / 2 : BLOCK) * size;
    for (size_t offset = 0; offset < x->bytes; offset += block_bytes) {
        const size_t bytes = msv_min_size(block_bytes, x->bytes - offset);
        const size_t count = msv_elements_in(bytes, x->type);
        /* Floats cannot be widened where they lie. */
        const char *a = contiguous(x, offset, bytes, is_float ? work.rest : work.x);
        const char *b = y ? contiguous(y, offset, bytes, is_float ? work.rest + BLOCK / 2 : work.y) : NULL;

        /* The terms left over from whole vectors go first, since the block may be overwritten. */
        const size_t whole = can_slice ? count - count % WIDEST : 0;
        if (whole < count)
            msv_accumulate_slowly(sum, a + whole * size, b ? b + whole * size : NULL, size, count - whole);
        if (whole && !(is_float ? add_float_block(&work, a, b, whole) : add_double_block(&work, a, b, whole)))
            msv_accumulate_slowly(sum, a, b, size, whole);
    }
}
