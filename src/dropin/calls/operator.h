/* MPI's operators as Missive's. A kernel combines numbers, and pairs of a number and an int. All else goes
 * to MPI_Reduce_local, which knows the program's own operators in every language. */
#ifndef MSV_DROPIN_CALLS_OPERATOR_H
#define MSV_DROPIN_CALLS_OPERATOR_H

#include "dropin/frame/datatype.h"

#include <missive/reduce.h>

/* MSV_CUSTOM for any that is not one of MPI's twelve. */
MSV_INLINE msv_op msv_op_of(MPI_Op op) {
    if (MSV_LIKELY(op == MPI_SUM))
        return MSV_SUM;
    static const MPI_Op builtin[MSV_CUSTOM] = {
        [MSV_PROD] = MPI_PROD, [MSV_MIN] = MPI_MIN,       [MSV_MAX] = MPI_MAX,      [MSV_LAND] = MPI_LAND,
        [MSV_LOR] = MPI_LOR,   [MSV_LXOR] = MPI_LXOR,     [MSV_BAND] = MPI_BAND,    [MSV_BOR] = MPI_BOR,
        [MSV_BXOR] = MPI_BXOR, [MSV_MINLOC] = MPI_MINLOC, [MSV_MAXLOC] = MPI_MAXLOC};
    int found = MSV_PROD;
    while (found < MSV_CUSTOM && builtin[found] != op)
        found++;
    return (msv_op)found;
}

/* Whether that is known to be a kernel's work on plain numbers. */
MSV_INLINE bool msv_has_kernel(const msv_datatype *type, msv_op op) {
    return atomic_load_explicit(&type->kernels, memory_order_relaxed) >> op & 1;
}

/* Raises the error if MPI would. `type` is NULL where there is no data. */
bool msv_mpi_check_operator(msv_mpi_call *call, MPI_Op op, msv_datatype *type);

/* The type of a pair's value, if its index is an int; otherwise bytes. */
msv_type msv_pair_value(const msv_datatype *type);

/* What msv_combine_by_mpi takes as its context. Its elements are packed items. */
typedef struct msv_mpi_operator {
    MPI_Op op;
    const msv_datatype *type;
} msv_mpi_operator;

msv_combine msv_combine_by_mpi;

#endif
