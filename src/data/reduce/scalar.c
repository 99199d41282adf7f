/* Reduction kernels that vector instructions do not help: long double, complex products and pairs. */
#include "data/reduce/reduce.h"

#include "base/compiler.h"

#include <float.h>
#include <math.h>

/* The x87 format fills only 10 bytes. The rest is cleared, so that equal results are equal bytes. */
static void clear_padding(char *at, size_t count) {
    const size_t used = LDBL_MANT_DIG == 64 ? 10 : sizeof(long double);
    for (size_t i = 0; i < count; i++)
        memset(at + i * sizeof(long double) + used, 0, sizeof(long double) - used);
}

#define LONG_DOUBLES_IN(x) _Generic((x), long double : 1U, long double _Complex : 2U, default : 0U)

static bool is_below(long double a, long double b) {
    return a < b || (!(b < a) && signbit(a) && !signbit(b));
}

static long double one_nan(long double x) {
    return isnan(x) ? (long double)NAN : x;
}

#define SUM(a, b) one_nan((a) + (b))
#define PROD(a, b) one_nan((a) * (b))
#define MIN(a, b) (isunordered(a, b) ? (long double)NAN : is_below(a, b) ? (a) : (b))
#define MAX(a, b) (isunordered(a, b) ? (long double)NAN : is_below(a, b) ? (b) : (a))
#define COMPLEX_PROD(a, b) ((a) * (b))

/* These loops are too slow for the hardware to prefetch from another core's cache. The address may lie past
 * the array. */
static void fetch_ahead(const void *left, const void *right, size_t at) {
    enum { AHEAD = 2048 };
    __builtin_prefetch(msv_cpu_line_at((uintptr_t)left + at + AHEAD));
    __builtin_prefetch(msv_cpu_line_at((uintptr_t)right + at + AHEAD));
}

/* Stored by type: copying a long double's bytes just after computing it stalls the processor. */
#define KERNEL(op, id, type)                                                              \
    static void op##_##id(void *out, const void *left, const void *right, size_t count) { \
        typedef type __attribute__((may_alias)) element;                                  \
        for (size_t i = 0; i < count; i++) {                                              \
            fetch_ahead(left, right, i * sizeof(type));                                   \
            const type a = ((const element *)left)[i];                                    \
            const type b = ((const element *)right)[i];                                   \
            ((element *)out)[i] = op(a, b);                                               \
            clear_padding((char *)out + i * sizeof a, LONG_DOUBLES_IN(a));                \
        }                                                                                 \
    }

KERNEL(SUM, LONG_DOUBLE, long double)
KERNEL(PROD, LONG_DOUBLE, long double)
KERNEL(MIN, LONG_DOUBLE, long double)
KERNEL(MAX, LONG_DOUBLE, long double)

#define COMPLEX_KERNEL(id, type, kind) KERNEL(COMPLEX_PROD, id, type)
MSV_COMPLEX_TYPES(COMPLEX_KERNEL)

static void sum_long_double_complex(void *out, const void *left, const void *right, size_t count) {
    SUM_LONG_DOUBLE(out, left, right, 2 * count);
}

/* Compares two values: -1, 0 or 1 as `a` loses, ties or wins. `direction` is 1 for max and -1 for min. */
#define INTEGER_COMPARE(a, b, direction) ((direction) * (((a) > (b)) - ((a) < (b))))

/* An integer that orders as the real does, with -0 below +0. A comparison of the reals themselves would call
 * all subnormals equal in a program that was linked with -ffast-math. */
MSV_INLINE int64_t order_of(const void *real, size_t size) {
    const int64_t bits = msv_integer_at(real, msv_type_make(MSV_KIND_SIGNED, size));
    return bits < 0 ? bits ^ (size == sizeof(float) ? INT32_MAX : INT64_MAX) : bits;
}

#define REAL_COMPARE(a, b, direction)                                                       \
    (isunordered(a, b) ? !isnan(b) - !isnan(a)                                              \
     : sizeof(a) <= sizeof(int64_t)                                                         \
         ? INTEGER_COMPARE(order_of(&(a), sizeof(a)), order_of(&(b), sizeof(b)), direction) \
     : islessgreater(a, b) ? INTEGER_COMPARE(a, b, direction)                               \
                           : (direction) * (!signbit(a) - !signbit(b)))

#define AS_INTEGER(x) (x)
#define AS_TRUTH(x) ((x) != 0)
#define AS_REAL(x) (isnan(x) ? (__typeof__(x))NAN : (x))

#define PAIR_KERNEL(op, id, type, read, compare, direction)                               \
    static void op##_##id(void *out, const void *left, const void *right, size_t count) { \
        const size_t size = msv_pair_size(msv_type_make(MSV_KIND_OPAQUE, sizeof(type)));  \
        for (size_t at = 0; at < count * size; at += size) {                              \
            type a;                                                                       \
            type b;                                                                       \
            int64_t owner;                                                                \
            int64_t other;                                                                \
            fetch_ahead(left, right, at);                                                 \
            memcpy(&a, (const char *)left + at, sizeof a);                                \
            memcpy(&b, (const char *)right + at, sizeof b);                               \
            memcpy(&owner, (const char *)left + at + size / 2, sizeof owner);             \
            memcpy(&other, (const char *)right + at + size / 2, sizeof other);            \
            a = read(a);                                                                  \
            b = read(b);                                                                  \
            const int order = compare(a, b, direction);                                   \
            if (order < 0 || (order == 0 && other < owner)) {                             \
                a = b;                                                                    \
                owner = other;                                                            \
            }                                                                             \
            memset((char *)out + at, 0, size);                                            \
            memcpy((char *)out + at, &a, sizeof a);                                       \
            clear_padding((char *)out + at, LONG_DOUBLES_IN(a));                          \
            memcpy((char *)out + at + size / 2, &owner, sizeof owner);                    \
        }                                                                                 \
    }

#define PAIR_KERNELS(...) PAIR_KERNEL(MINLOC, __VA_ARGS__, -1) PAIR_KERNEL(MAXLOC, __VA_ARGS__, 1)
#define INTEGER_PAIRS(id, type, kind) PAIR_KERNELS(id, type, AS_INTEGER, INTEGER_COMPARE)
#define REAL_PAIRS(id, type, kind) PAIR_KERNELS(id, type, AS_REAL, REAL_COMPARE)

PAIR_KERNELS(BOOL, uint8_t, AS_TRUTH, INTEGER_COMPARE)
MSV_SIGNED_TYPES(INTEGER_PAIRS)
MSV_UNSIGNED_TYPES(INTEGER_PAIRS)
MSV_REAL_TYPES(REAL_PAIRS)

#define CELL(op, id) [MSV_##op][MSV_##id] = op##_##id,
#define PAIR_CELLS(id, ...) CELL(MINLOC, id) CELL(MAXLOC, id)
#define COMPLEX_CELL(id, ...) [MSV_PROD][MSV_##id] = COMPLEX_PROD_##id,

const msv_kernel_table *msv_scalar_kernels(void) {
    /* clang-format off */
    static const msv_kernel_table table = {{
        CELL(SUM, LONG_DOUBLE) CELL(PROD, LONG_DOUBLE) CELL(MIN, LONG_DOUBLE) CELL(MAX, LONG_DOUBLE)
        [MSV_SUM][MSV_LONG_DOUBLE_COMPLEX] = sum_long_double_complex,
        MSV_COMPLEX_TYPES(COMPLEX_CELL)
        PAIR_CELLS(BOOL, bool)
        MSV_SIGNED_TYPES(PAIR_CELLS) MSV_UNSIGNED_TYPES(PAIR_CELLS) MSV_REAL_TYPES(PAIR_CELLS)
    }};
    /* clang-format on */
    return &table;
}
