#include "ops/coll/reduction_operands.h"

#include "ops/call/integers.h"
#include "ops/call/operator.h"

bool msv_reduction_bind_slowly(msv_coll *coll) {
    const msv_reduce_options *options = coll->args.options;
    coll->data.commutes = coll->args.op != MSV_CUSTOM || (options && options->commutes);
    return (!options || !coll->data.receives ||
            msv_check_apart(coll->request.call, ".owners", &options->owners, "the destination",
                            coll->args.recv)) &&
           msv_operator_bind(coll->request.call, coll->args.op, options, &coll->data.send,
                             &coll->data.reducer);
}

static bool make_pairs(msv_coll *coll) {
    msv_call *call = coll->request.call;
    const size_t pair_size = coll->data.reducer.size;
    msv_region index;
    if (!msv_index_resolve(call, coll->args.options, coll->data.count, &index))
        return false;
    if (coll->data.count > PTRDIFF_MAX / pair_size)
        return msv_call_fail(call, MSV_ERR_COUNT, "the size of %zu values with their owners overflows",
                             coll->data.count);
    char *pair = msv_scratch_take(call, &call->comm->staged_in, coll->data.count * pair_size);
    if (!pair)
        return false;
    coll->data.in = memset(pair, 0, coll->data.count * pair_size);
    return msv_pairs_join(call, &coll->data.send, &index, pair);
}

bool msv_reduction_stage_input(msv_coll *coll) {
    msv_call *call = coll->request.call;
    if (msv_has_owners(coll->args.op))
        return make_pairs(coll);
    if (!msv_source_stage(call, &coll->data.send, &call->comm->staged_in))
        return false;
    coll->data.in = coll->data.send.base;
    return true;
}

bool msv_reduction_settle_overlap(msv_coll *coll) {
    const msv_target *recv = &coll->data.recv;
    const msv_region *send = &coll->data.send;
    if (recv->vector) {
        const bool stays = !recv->appends && recv->vector->data == send->base;
        return stays || msv_has_owners(coll->args.op) || msv_reduction_stage_input(coll);
    }
    const bool is_own_part = recv->region.base == send->base + coll->data.first * coll->data.type.size;
    return is_own_part || msv_overlap_is_legal(recv, send) ||
           (msv_buffers_overlap(coll->request.call, send, &recv->region) && msv_reduction_stage_input(coll));
}

bool msv_reduction_stage_output(msv_coll *coll) {
    msv_call *call = coll->request.call;
    coll->data.staged = true;
    if (MSV_GIVEN(coll->args.options, owners))
        msv_coll_mark(coll, &coll->args.options->owners);
    coll->data.out =
        msv_scratch_take(call, &call->comm->staged_out, coll->data.wanted * coll->data.reducer.size);
    return coll->data.out && (!MSV_GIVEN(coll->args.options, owners) ||
                              msv_integers_target(call, ".owners", &coll->args.options->owners,
                                                  coll->data.wanted, &coll->data.owners));
}

void msv_reduction_finish_slowly(msv_coll *coll) {
    const msv_op op = coll->args.op;
    const msv_type type = coll->data.type;
    if (coll->data.wanted == 0)
        return;
    if (coll->data.last < 0)
        msv_fill_identity(op, type, coll->data.out, coll->data.wanted);
    else if (coll->data.last == 0 && (op == MSV_LAND || op == MSV_LOR || op == MSV_LXOR) &&
             !coll->request.call->comm->context->serves_mpi)
        msv_kernel_for(MSV_LOR, type)(coll->data.out, coll->data.out, coll->data.out, coll->data.wanted);
    if (msv_has_owners(op))
        (void)msv_pairs_split(coll->request.call, coll->data.out, type, coll->data.wanted,
                              &coll->data.recv.region,
                              MSV_GIVEN(coll->args.options, owners) ? &coll->data.owners : NULL);
    else if (coll->data.staged)
        msv_region_write(&coll->data.recv.region, 0, coll->data.out, coll->data.wanted * type.size);
}

bool msv_reduction_cut_evenly(msv_coll *coll) {
    msv_call *call = coll->request.call;
    const size_t ranks = (size_t)call->comm->size;
    if (coll->data.count % ranks)
        return msv_cut_is_uneven(call, coll->data.send.bytes, coll->data.type);
    coll->data.wanted = coll->data.count / ranks;
    coll->data.first = coll->data.wanted * (size_t)call->comm->rank;
    size_t *counts = msv_comm_table(call->comm, MSV_IN_BYTES);
    for (size_t rank = 0; rank < ranks; rank++)
        counts[rank] = coll->data.wanted;
    return true;
}

bool msv_reduction_own_count(msv_coll *coll) {
    msv_call *call = coll->request.call;
    const msv_comm *comm = call->comm;
    size_t *given = msv_comm_table(comm, MSV_OUT_BYTES);
    if (MSV_GIVEN(coll->args.options, recv_counts)) {
        if (!msv_sizes_read(call, ".recv_counts", &coll->args.options->recv_counts, (size_t)comm->size, 1,
                            given))
            return false;
        coll->data.wanted = given[comm->rank];
    } else if (coll->data.recv.vector) {
        coll->data.wanted = msv_even_share(coll->data.count, (size_t)comm->size, (size_t)comm->rank);
    } else {
        coll->data.wanted = coll->data.recv.region.bytes / coll->data.type.size;
    }
    return true;
}

bool msv_reduction_check_counts(msv_coll *coll) {
    msv_call *call = coll->request.call;
    const msv_comm *comm = call->comm;
    const size_t *counts = msv_comm_table(comm, MSV_IN_BYTES);
    const size_t *given = msv_comm_table(comm, MSV_OUT_BYTES);
    size_t sum = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        if (MSV_GIVEN(coll->args.options, recv_counts) && given[rank] != counts[rank])
            return msv_call_fail(call, MSV_ERR_COUNT, ".recv_counts[%d] is %zu, but rank %d takes %zu", rank,
                                 given[rank], rank, counts[rank]);
        if (rank == comm->rank)
            coll->data.first = sum;
        sum = msv_min_size(sum + counts[rank], PTRDIFF_MAX);
    }
    return sum == coll->data.count ||
           msv_call_fail(call, MSV_ERR_COUNT,
                         "the ranks' counts add up to %zu, but the source has %zu elements", sum,
                         coll->data.count);
}
