/* Reduction kernels in the compilers' vector notation, which is vector code at any optimisation level. */
#include "data/reduce/table.h"

#include <math.h>
#include <string.h>

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "Missive needs IEEE arithmetic: put -fno-fast-math after the other flags, as cmake/Flags.cmake does"
#endif

/* Formulas work on two vectors of type `lanes`. A comparison gives a `mask`, all ones where it holds. */
#define SELECT(where, a, b) ((lanes)(((mask)(where) & (mask)(a)) | (~(mask)(where) & (mask)(b))))

#define SUM(a, b) ((a) + (b))
#define PROD(a, b) ((a) * (b))
#define MIN(a, b) SELECT((a) < (b), a, b)
#define MAX(a, b) SELECT((a) < (b), b, a)
#define BAND(a, b) ((a) & (b))
#define BOR(a, b) ((a) | (b))
#define BXOR(a, b) ((a) ^ (b))
#define LAND(a, b) BAND(a, b)
#define LOR(a, b) BOR(a, b)
#define LXOR(a, b) BXOR(a, b)

/* How each kind of element takes a formula. */
#define ON_INTEGERS(op, a, b) op(a, b)
#define ON_TRUTHS(op, a, b) op((lanes)((a) != 0) & 1, (lanes)((b) != 0) & 1)

/* Which NaN an instruction gives depends on the order of its operands, which is the compiler's choice. */
#define NAN_WHERE(where, otherwise) SELECT(where, (lanes){0} + (element)NAN, otherwise)
#define ON_REALS(op, a, b) NAN_WHERE(op(a, b) != op(a, b), op(a, b))

/* The bits of reals order as integers do, but backwards where both are negative. That puts -0 below +0, and
 * still tells subnormals apart when the processor is set to take them for zero. */
#define BELOW(a, b) ((mask)((mask)(a) < (mask)(b)) ^ (mask)(((mask)(a) & (mask)(b)) < 0))
#define REAL_MIN(a, b) SELECT(BELOW(a, b), a, b)
#define REAL_MAX(a, b) SELECT(BELOW(a, b), b, a)
#define ON_ORDERED_REALS(op, a, b) NAN_WHERE((mask)((a) != (a)) | (mask)((b) != (b)), REAL_##op(a, b))

#define DECLARE_LANES(bits, width)                             \
    typedef element lanes __attribute__((vector_size(width))); \
    typedef int##bits##_t mask __attribute__((vector_size(width), unused))

#define WHOLE_VECTORS(width, bits, on, op)                \
    for (; bytes - at >= (width); at += (width)) {        \
        DECLARE_LANES(bits, width);                       \
        lanes a;                                          \
        lanes b;                                          \
        memcpy(&a, (const char *)left + at, sizeof a);    \
        memcpy(&b, (const char *)right + at, sizeof b);   \
        const lanes result = on(op, a, b);                \
        memcpy((char *)out + at, &result, sizeof result); \
    }

/* The remaining elements go one at a time in the first lane, so that each formula is written once. */
#define SINGLE_ELEMENTS(bits, on, op)                   \
    for (; at < bytes; at += sizeof(element)) {         \
        DECLARE_LANES(bits, 16);                        \
        element x;                                      \
        element y;                                      \
        memcpy(&x, (const char *)left + at, sizeof x);  \
        memcpy(&y, (const char *)right + at, sizeof y); \
        const lanes a = {x};                            \
        const lanes b = {y};                            \
        const lanes result = on(op, a, b);              \
        x = result[0];                                  \
        memcpy((char *)out + at, &x, sizeof x);         \
    }

#define TARGET_portable
#define TARGET_avx2 MSV_TARGET_AVX2
#define TARGET_avx512 MSV_TARGET_AVX512
#define WIDE_VECTORS_portable(...)
#define WIDE_VECTORS_avx2(...) WHOLE_VECTORS(32, __VA_ARGS__)
#define WIDE_VECTORS_avx512(...) WHOLE_VECTORS(64, __VA_ARGS__)

#define KERNEL(simd, op, id, type, bits, on)                                                     \
    TARGET_##simd static void simd##_##op##_##id(void *out, const void *left, const void *right, \
                                                 size_t count) {                                 \
        typedef type element;                                                                    \
        const size_t bytes = count * sizeof(element);                                            \
        size_t at = 0;                                                                           \
        if (bytes >= 16) {                                                                       \
            WIDE_VECTORS_##simd(bits, on, op) WHOLE_VECTORS(16, bits, on, op)                    \
        }                                                                                        \
        SINGLE_ELEMENTS(bits, on, op)                                                            \
    }

#define INTEGER_KERNELS(simd, op, sign, type, on)  \
    KERNEL(simd, op, sign##8, type##8_t, 8, on)    \
    KERNEL(simd, op, sign##16, type##16_t, 16, on) \
    KERNEL(simd, op, sign##32, type##32_t, 32, on) \
    KERNEL(simd, op, sign##64, type##64_t, 64, on)
#define REAL_KERNELS(simd, op, on) \
    KERNEL(simd, op, FLOAT, float, 32, on) KERNEL(simd, op, DOUBLE, double, 64, on)

#define CELL(simd, op, column, id) [MSV_##column] = simd##_##op##_##id,
#define INTEGER_CELLS(simd, op, column, id) \
    CELL(simd, op, column##8, id##8)        \
    CELL(simd, op, column##16, id##16) CELL(simd, op, column##32, id##32) CELL(simd, op, column##64, id##64)
#define REAL_CELLS(simd, op) CELL(simd, op, FLOAT, FLOAT) CELL(simd, op, DOUBLE, DOUBLE)

/* Only ordering tells signed from unsigned. Elsewhere the unsigned kernels, which wrap, serve both. */
#define SIGNLESS_CELLS(simd, op) INTEGER_CELLS(simd, op, I, U) INTEGER_CELLS(simd, op, U, U)

/* A complex sum is a real sum of twice the length. */
#define COMPLEX_SUM(simd, id)                                                                             \
    static void simd##_SUM_##id##_COMPLEX(void *out, const void *left, const void *right, size_t count) { \
        simd##_SUM_##id(out, left, right, 2 * count);                                                     \
    }
#define COMPLEX_CELLS_SUM(simd) \
    CELL(simd, SUM, FLOAT_COMPLEX, FLOAT_COMPLEX) CELL(simd, SUM, DOUBLE_COMPLEX, DOUBLE_COMPLEX)
#define COMPLEX_CELLS_PROD(simd)

#define ARITHMETIC_KERNELS(simd, op) \
    INTEGER_KERNELS(simd, op, U, uint, ON_INTEGERS) REAL_KERNELS(simd, op, ON_REALS)
#define ARITHMETIC_CELLS(simd, op) SIGNLESS_CELLS(simd, op) REAL_CELLS(simd, op) COMPLEX_CELLS_##op(simd)

#define ORDERING_KERNELS(simd, op)                  \
    KERNEL(simd, op, BOOL, uint8_t, 8, ON_TRUTHS)   \
    INTEGER_KERNELS(simd, op, I, int, ON_INTEGERS)  \
    INTEGER_KERNELS(simd, op, U, uint, ON_INTEGERS) \
    REAL_KERNELS(simd, op, ON_ORDERED_REALS)
#define ORDERING_CELLS(simd, op) \
    CELL(simd, op, BOOL, BOOL)   \
    INTEGER_CELLS(simd, op, I, I) INTEGER_CELLS(simd, op, U, U) REAL_CELLS(simd, op)

#define LOGICAL_KERNELS(simd, op) INTEGER_KERNELS(simd, op, U, uint, ON_TRUTHS)
#define LOGICAL_CELLS(simd, op) CELL(simd, op, BOOL, U8) SIGNLESS_CELLS(simd, op)

#define BITWISE_KERNELS(simd, op) \
    KERNEL(simd, op, BOOL, uint8_t, 8, ON_TRUTHS) INTEGER_KERNELS(simd, op, U, uint, ON_INTEGERS)
#define BITWISE_CELLS(simd, op) \
    CELL(simd, op, BOOL, BOOL) CELL(simd, op, BYTES_COLUMN, U8) SIGNLESS_CELLS(simd, op)

#define LOCATING_KERNELS(simd, op)
#define LOCATING_CELLS(simd, op) NULL

#define KERNELS(op, name, family, identity, simd) family##_KERNELS(simd, op)
#define ROW(op, name, family, identity, simd) [MSV_##op] = {family##_CELLS(simd, op)},
#define TABLE(simd)              \
    MSV_OPERATORS(KERNELS, simd) \
    COMPLEX_SUM(simd, FLOAT)     \
    COMPLEX_SUM(simd, DOUBLE)    \
    static const msv_kernel_table simd##_table = {{MSV_OPERATORS(ROW, simd)}}

TABLE(portable);
#if defined(__x86_64__)
TABLE(avx2);
TABLE(avx512);
#endif

const msv_kernel_table *msv_vector_kernels(msv_simd simd) {
    switch (simd) {
#if defined(__x86_64__)
    case MSV_SIMD_AVX512:
        return &avx512_table;
    case MSV_SIMD_AVX2:
        return &avx2_table;
#endif
    default:
        return &portable_table;
    }
}
