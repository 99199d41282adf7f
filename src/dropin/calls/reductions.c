/* Reductions and scans. */
#include "dropin/calls/collective.h"
#include "dropin/calls/operator.h"

typedef struct reduction {
    msv_operation operation;
    const void *out;
    void *in;
    MPI_Count count;    /* of each block, if the result is scattered evenly */
    msv_numbers counts; /* if it is scattered unevenly */
    MPI_Datatype type;
    MPI_Op op;
    int root;
} reduction;

/* The values or the indices of an array of pairs. */
static msv_buffer member_of(msv_mpi_call *call, const msv_datatype *pair, const void *base, size_t count,
                            ptrdiff_t offset, msv_type type) {
    if (count <= 1)
        return msv_buffer_make(MSV_FORM_SPAN, count ? (const char *)base + offset : NULL, count, type, false);
    return msv_layout_buffer(
        msv_hold_layout(call, msv_layout_make_strided(type, offset, &(msv_axis){count, pair->extent}, 1)),
        base);
}

static void split_pairs(msv_mpi_call *call, const msv_datatype *pair, const void *base, msv_buffer *values,
                        msv_buffer *indices) {
    if (!msv_buffer_given(values))
        return;
    const msv_type value = msv_pair_value(pair);
    const size_t count = msv_bytes_in(values) / pair->bytes;
    *values = member_of(call, pair, base, count, 0, value);
    *indices = member_of(call, pair, base, count, (ptrdiff_t)msv_max_size(value.size, sizeof(int)),
                         msv_type_of(int));
}

static void take_as_items(const msv_datatype *type, msv_buffer *buffer) {
    if (msv_buffer_given(buffer))
        *buffer = msv_buffer_as(msv_type_make(MSV_KIND_OPAQUE, type->bytes), *buffer);
}

/* Gives the count of all blocks, and leaves this rank's in `own`. */
static bool count_blocks(msv_mpi_call *call, const reduction *given, MPI_Count *all, MPI_Count *own) {
    const bool is_even = given->operation == MSV_REDUCE_SCATTER;
    if (!is_even && !msv_mpi_check_pointer(call, "the array of counts", given->counts.data))
        return false;
    *all = 0;
    for (int rank = 0; rank < call->comm->size; rank++) {
        const MPI_Count count = is_even ? given->count : msv_number_at(given->counts, rank);
        if (count < 0 || __builtin_add_overflow(*all, count, all))
            return msv_mpi_fail(call, MPI_ERR_COUNT, "the count for rank %d is %lld, which %s", rank,
                                (long long)count, count < 0 ? "is negative" : "overflows");
        *own = rank == call->comm->rank ? count : *own;
    }
    return true;
}

/* The progress thread never runs the program's operator, so one that could be left pending stays with MPI.
 * The ranks agree on that, since they give the same operator and datatype. */
static MSV_NOINLINE int reduce_slowly(msv_mpi_call *call, const reduction *given, msv_ending ending) {
    MPI_Count all = given->count;
    MPI_Count own = given->count;
    if (given->operation >= MSV_REDUCE_SCATTER && !count_blocks(call, given, &all, &own))
        return msv_mpi_leave(call);
    const bool receives = given->operation != MSV_REDUCE || given->root == call->comm->rank;
    const bool has_result =
        receives && !(given->operation == MSV_EXSCAN && call->comm->rank == 0 && !given->in);
    const void *out = receives && given->out == MPI_IN_PLACE ? given->in : given->out;
    msv_buffer send;
    msv_buffer recv = MSV_NONE;
    if (!msv_mpi_describe(call, MSV_USE_SOURCE, (msv_mpi_data){out, all, given->type}, 1, 0, &send) ||
        (has_result && !msv_mpi_describe(call, MSV_USE_DESTINATION,
                                         (msv_mpi_data){given->in, own, given->type}, 1, 0, &recv)))
        return msv_mpi_leave(call);
    msv_datatype *type = send.count ? msv_datatype_of(call, given->type) : NULL;
    if (!msv_mpi_check_operator(call, given->op, type) ||
        (given->operation <= MSV_ALLREDUCE && msv_mpi_skips(call, send.count, ending)))
        return msv_mpi_leave(call);
    if (recv.count && given->out == given->in && given->in != MPI_BOTTOM && !msv_mpi_allow_alias(call))
        return msv_mpi_leave(call);

    msv_op op = type ? msv_op_of(given->op) : MSV_SUM;
    msv_reduce_options options = {.root = given->root};
    msv_mpi_operator bound = {given->op, type};
    if (given->operation == MSV_REDUCE_SCATTERV && type)
        options.recv_counts = msv_buffer_make(MSV_FORM_SPAN, given->counts.data, (size_t)call->comm->size,
                                              msv_type_make(MSV_KIND_SIGNED, given->counts.width), true);
    if (type && msv_has_owners(op) && msv_pair_value(type).kind != MSV_KIND_BYTES) {
        split_pairs(call, type, out, &send, &options.index);
        split_pairs(call, type, given->in, &recv, &options.owners);
    } else if (type && !msv_has_kernel(type, op)) {
        if (ending.starts) {
            (void)msv_mpi_leave(call);
            return MSV_PASS_ON;
        }
        int commutes = true;
        if (op == MSV_CUSTOM)
            MPI_Op_commutative(given->op, &commutes);
        op = MSV_CUSTOM;
        options.combine = msv_combine_by_mpi;
        options.context = &bound;
        options.commutes = commutes;
        take_as_items(type, &send);
        take_as_items(type, &recv);
    }
    return msv_mpi_collect(
        call, &(msv_coll_args){given->operation, op, given->root, &send, &recv, NULL, &options, true}, 0,
        ending);
}

MSV_INLINE int reduce(msv_mpi_call *call, const reduction given, MPI_Comm comm, msv_ending ending) {
    const bool is_empty = given.operation <= MSV_ALLREDUCE && given.count == 0;
    if (!msv_mpi_enter_as(call, comm, !ending.starts && !is_empty))
        return MSV_PASS_ON;
    if (!msv_mpi_check_collective(call, given.operation, given.root, ending))
        return msv_mpi_leave(call);
    const bool receives = given.operation != MSV_REDUCE || given.root == call->comm->rank;
    const void *out = receives && given.out == MPI_IN_PLACE ? given.in : given.out;
    const msv_datatype *type = msv_plain_type_of((msv_mpi_data){out, given.count, given.type});
    const msv_op op = msv_op_of(given.op);
    if (MSV_UNLIKELY(given.operation >= MSV_REDUCE_SCATTER || !type || !msv_has_kernel(type, op) ||
                     (receives && (!given.in || given.in == MPI_IN_PLACE || given.in == given.out)))) {
        const reduction copy = given;
        return reduce_slowly(call, &copy, ending);
    }
    const msv_buffer send = msv_buffer_make(MSV_FORM_SPAN, out, (size_t)given.count, type->element, false);
    const msv_buffer recv =
        receives ? msv_buffer_make(MSV_FORM_SPAN, given.in, (size_t)given.count, type->element, false)
                 : MSV_NONE;
    return msv_mpi_collect(
        call, &(msv_coll_args){given.operation, op, given.root, &send, &recv, NULL, NULL, true}, 0, ending);
}

#define ROOTED(blocking, started, COUNT, DISPL, operation)                                               \
    MSV_COLLECTIVE(                                                                                      \
        blocking, started,                                                                               \
        (const void *out, void *in, COUNT count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm), \
        (out, in, count, type, op, root, comm),                                                          \
        reduce(&call, (reduction){operation, out, in, count, {NULL, 0}, type, op, root}, comm, ending))
#define ON_ALL(blocking, started, COUNT, DISPL, operation)                                     \
    MSV_COLLECTIVE(                                                                            \
        blocking, started,                                                                     \
        (const void *out, void *in, COUNT count, MPI_Datatype type, MPI_Op op, MPI_Comm comm), \
        (out, in, count, type, op, comm),                                                      \
        reduce(&call, (reduction){operation, out, in, count, {NULL, 0}, type, op, 0}, comm, ending))
#define UNEVEN(blocking, started, COUNT, DISPL, operation)                                              \
    MSV_COLLECTIVE(                                                                                     \
        blocking, started,                                                                              \
        (const void *out, void *in, const COUNT counts[], MPI_Datatype type, MPI_Op op, MPI_Comm comm), \
        (out, in, counts, type, op, comm),                                                              \
        reduce(&call, (reduction){operation, out, in, 0, MSV_NUMBERS(counts), type, op, 0}, comm, ending))

MSV_EACH_FORM(ROOTED, Reduce, Ireduce, MSV_REDUCE)
MSV_EACH_FORM(ON_ALL, Allreduce, Iallreduce, MSV_ALLREDUCE)
MSV_EACH_FORM(ON_ALL, Scan, Iscan, MSV_SCAN)
MSV_EACH_FORM(ON_ALL, Exscan, Iexscan, MSV_EXSCAN)
MSV_EACH_FORM(ON_ALL, Reduce_scatter_block, Ireduce_scatter_block, MSV_REDUCE_SCATTER)
MSV_EACH_FORM(UNEVEN, Reduce_scatter, Ireduce_scatter, MSV_REDUCE_SCATTERV)
