/* Reduction kernels. */
#ifndef MSV_DATA_REDUCE_REDUCE_H
#define MSV_DATA_REDUCE_REDUCE_H

#include "data/reduce/table.h"

#include <string.h>

/* NULL where the operator does not suit the type, and for MSV_CUSTOM. The kernels of MSV_MINLOC and
 * MSV_MAXLOC work on pairs. */
msv_kernel *msv_kernel_for(msv_op op, msv_type type);

/* The same for one instruction set, which the processor must have. */
msv_kernel *msv_kernel_with(msv_simd simd, msv_op op, msv_type type);

/* A pair has its value at the start, and its int64_t owner half way. */
static inline size_t msv_pair_size(msv_type value) {
    return value.size > sizeof(int64_t) ? 2 * (size_t)value.size : 2 * sizeof(int64_t);
}

/* Whether the operator works on such pairs. */
static inline bool msv_has_owners(msv_op op) {
    return op == MSV_MINLOC || op == MSV_MAXLOC;
}

/* Fills `out` with what changes nothing under `op`: for min, the type's largest value (infinity for reals).
 * Pairs get the owner -1, which wins a tie, so they can be returned, but must not be combined with others. */
void msv_fill_identity(msv_op op, msv_type type, void *out, size_t count);

/* "sum", "min", ...; NULL for a value that is no operator. */
const char *msv_op_name(msv_op op);

/* An operator bound to a type. */
typedef struct msv_reducer {
    msv_kernel *kernel; /* NULL for the program's own function */
    msv_combine *combine;
    void *context;
    size_t size;       /* of what is combined: an element, or a pair */
    size_t misaligned; /* address bits that `combine` must not see set */
} msv_reducer;

/* The strictest alignment that elements of that size, at that address, can need. */
static inline size_t msv_alignment_of(size_t size, const void *address) {
    const size_t bits = size | (uintptr_t)address | 4096;
    return bits & -bits;
}

/* Calls `combine` on aligned copies. */
void msv_combine_aligned(const msv_reducer *reducer, const void *left, void *right, size_t count);

/* As a kernel, except that `out` is never `left`. */
static inline void msv_reducer_apply(const msv_reducer *reducer, void *out, const void *left,
                                     const void *right, size_t count) {
    if (reducer->kernel) {
        reducer->kernel(out, left, right, count);
        return;
    }
    if (out != right)
        memcpy(out, right, count * reducer->size);
    if (((uintptr_t)left | (uintptr_t)out) & reducer->misaligned)
        msv_combine_aligned(reducer, left, out, count);
    else
        reducer->combine(left, out, count, reducer->context);
}

#endif
