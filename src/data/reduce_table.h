/* The operators, and the tables of kernels that are built from them. Private to data/reduce*.c. */
#ifndef MSV_DATA_REDUCE_TABLE_H
#define MSV_DATA_REDUCE_TABLE_H

#include "base/cpu.h"
#include "data/reduce.h"

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "Missive needs IEEE arithmetic: put -fno-fast-math after the other flags, as cmake/Flags.cmake does"
#endif

/* X(ID, name, family, identity, context). The family says which types the operator suits. */
#define MSV_OPERATORS(X, context)                      \
    X(SUM, "sum", ARITHMETIC, ZERO, context)           \
    X(PROD, "product", ARITHMETIC, ONE, context)       \
    X(MIN, "min", ORDERING, HIGHEST, context)          \
    X(MAX, "max", ORDERING, LOWEST, context)           \
    X(LAND, "logical and", LOGICAL, ONE, context)      \
    X(LOR, "logical or", LOGICAL, ZERO, context)       \
    X(LXOR, "logical xor", LOGICAL, ZERO, context)     \
    X(BAND, "bitwise and", BITWISE, ALL_BITS, context) \
    X(BOR, "bitwise or", BITWISE, ZERO, context)       \
    X(BXOR, "bitwise xor", BITWISE, ZERO, context)     \
    X(MINLOC, "minloc", LOCATING, HIGHEST, context)    \
    X(MAXLOC, "maxloc", LOCATING, LOWEST, context)

/* Untyped bytes have a column after the scalar types. */
enum { MSV_BYTES_COLUMN = MSV_NOT_SCALAR, MSV_KERNEL_COLUMNS };

typedef struct msv_kernel_table {
    msv_kernel *at[MSV_CUSTOM][MSV_KERNEL_COLUMNS];
} msv_kernel_table;

/* Kernels that gain from vector instructions. */
const msv_kernel_table *msv_vector_kernels(msv_simd simd);

/* The others: long double, complex products and pairs. */
const msv_kernel_table *msv_scalar_kernels(void);

#endif
