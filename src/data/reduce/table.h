/* The operators, and the tables of kernels that are built from them. */
#ifndef MSV_DATA_REDUCE_TABLE_H
#define MSV_DATA_REDUCE_TABLE_H

#include "base/host/cpu.h"
#include "data/type.h"

/* out[i] = left[i] op right[i]. `out` is `left`, `right` or apart from both. The arrays need only their
 * element's alignment, and every instruction set gives the same bits. A real result that is NaN is NAN. */
typedef void msv_kernel(void *out, const void *left, const void *right, size_t count);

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
