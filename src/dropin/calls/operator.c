#include "dropin/calls/operator.h"

/* MPIs allow more than the standard does, and differ, so this one is asked. On one rank it touches no data.
 */
static void judge(MPI_Op op, msv_op known, msv_datatype *type) {
    max_align_t unused[4] = {0};
    (void)pthread_mutex_lock(&msv_drop_in.setting_up);
    const bool is_valid = MSV_NEXT(Allreduce)(MPI_IN_PLACE, unused, type->is_predefined, type->handle, op,
                                              msv_drop_in.self) == MPI_SUCCESS;
    (void)pthread_mutex_unlock(&msv_drop_in.setting_up);
    const uint16_t bit = (uint16_t)(1U << known);
    if (is_valid && type->is_dense && type->elements == 1 && !msv_has_owners(known) &&
        msv_kernel_for(known, type->element))
        type->kernels |= bit;
    if (is_valid)
        type->operators |= bit;
}

bool msv_mpi_check_operator(msv_mpi_call *call, MPI_Op op, msv_datatype *type) {
    if (op == MPI_OP_NULL || !op)
        return msv_mpi_fail(call, MPI_ERR_OP, "the operator is %s", op ? "MPI_OP_NULL" : "NULL");
    if (op == MPI_REPLACE || op == MPI_NO_OP)
        return msv_mpi_fail(call, MPI_ERR_OP, "%s is only for one-sided calls",
                            op == MPI_REPLACE ? "MPI_REPLACE" : "MPI_NO_OP");
    const msv_op known = msv_op_of(op);
    if (!type || known == MSV_CUSTOM || type->operators >> known & 1)
        return true;
    judge(op, known, type);
    if (type->operators >> known & 1)
        return true;
    char name[MPI_MAX_OBJECT_NAME] = "";
    MPI_Type_get_name(type->handle, name, &(int){0});
    return msv_mpi_fail(call, MPI_ERR_OP, "%s does not apply to %s", msv_op_name(known),
                        name[0] ? name : "this datatype");
}

msv_type msv_pair_value(const msv_datatype *type) {
    const struct {
        MPI_Datatype pair;
        msv_type value;
    } pairs[] = {{MPI_DOUBLE_INT, msv_type_of(double)}, {MPI_FLOAT_INT, msv_type_of(float)},
                 {MPI_2INT, msv_type_of(int)},          {MPI_LONG_INT, msv_type_of(long)},
                 {MPI_SHORT_INT, msv_type_of(short)},   {MPI_LONG_DOUBLE_INT, msv_type_of(long double)}};
    for (size_t i = 0; i < MSV_LENGTH(pairs); i++)
        if (pairs[i].pair == type->handle)
            return pairs[i].value;
    return MSV_BYTE_TYPE;
}

/* An operator expects its items as they lie in the program's memory, so they are unpacked, a few at a time.
 */
static void combine_unpacked(const msv_mpi_operator *bound, const char *left, char *right, size_t count) {
    enum { PIECE = 64 << 10 };
    const msv_datatype *type = bound->type;
    const size_t stride = msv_magnitude(type->extent);
    const size_t items = msv_min_size(count, PIECE / msv_max_size(stride, type->bytes) + 1);
    const ptrdiff_t lowest = type->low + (type->extent < 0 ? (ptrdiff_t)(items - 1) * type->extent : 0);
    const size_t skipped = (size_t)lowest % MSV_LINE;
    const size_t bytes =
        msv_round_up(skipped + (size_t)(type->high - type->low) + (items - 1) * stride, MSV_LINE);
    char *room = msv_need(msv_allocate_aligned(2 * bytes, MSV_LINE));
    char *in = msv_address_from(room + skipped, -lowest);
    char *out = msv_address_from(in, (ptrdiff_t)bytes);
    for (size_t done = 0; done < count; done += items) {
        const size_t some = msv_min_size(items, count - done);
        msv_datatype_convert(type->handle, in, some, msv_unconst(left + done * type->bytes), false);
        msv_datatype_convert(type->handle, out, some, right + done * type->bytes, false);
        MPI_Reduce_local(in, out, (int)some, type->handle, bound->op);
        msv_datatype_convert(type->handle, out, some, right + done * type->bytes, true);
    }
    msv_free(room);
}

void msv_combine_by_mpi(const void *left, void *right, size_t count, void *context) {
    const msv_mpi_operator *bound = context;
    const msv_datatype *type = bound->type;
    if (!type->is_dense) {
        combine_unpacked(bound, left, right, count);
        return;
    }
    for (size_t done = 0; done < count; done += INT_MAX) {
        const ptrdiff_t offset = (ptrdiff_t)(done * type->bytes) - type->first;
        MPI_Reduce_local(msv_address_from(left, offset), msv_address_from(right, offset),
                         (int)msv_min_size(count - done, INT_MAX), type->handle, bound->op);
    }
}
