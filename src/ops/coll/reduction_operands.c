/* The less common arguments of reductions: own operators, owners, views, overlap and scattered results. */
#include "ops/call/integers.h"
#include "ops/call/operator.h"
#include "ops/coll/reduction.h"

#define GIVEN(reduction, option) ((reduction)->options && msv_buffer_given(&(reduction)->options->option))

static msv_call *call_of(const msv_reduction *reduction) {
    return reduction->base.request.call;
}

bool msv_reduction_bind_slowly(msv_reduction *reduction) {
    const msv_reduce_options *options = reduction->options;
    reduction->commutes = reduction->op != MSV_CUSTOM || (options && options->commutes);
    return (!options || !reduction->receives ||
            msv_check_apart(call_of(reduction), ".owners", &options->owners, "the destination",
                            reduction->recv_buffer)) &&
           msv_operator_bind(call_of(reduction), reduction->op, options, &reduction->send,
                             &reduction->reducer);
}

static bool make_pairs(msv_reduction *reduction) {
    msv_call *call = call_of(reduction);
    const size_t pair_size = reduction->reducer.size;
    msv_region index;
    if (!msv_index_resolve(call, reduction->options, reduction->count, &index))
        return false;
    if (reduction->count > PTRDIFF_MAX / pair_size)
        return msv_call_fail(call, MSV_ERR_COUNT, "the size of %zu values with their owners overflows",
                             reduction->count);
    char *pair = msv_scratch_take(call, &call->comm->staged_in, reduction->count * pair_size);
    if (!pair)
        return false;
    reduction->in = memset(pair, 0, reduction->count * pair_size);
    return msv_pairs_join(call, &reduction->send, &index, pair);
}

bool msv_reduction_stage_input(msv_reduction *reduction) {
    msv_call *call = call_of(reduction);
    if (msv_has_owners(reduction->op))
        return make_pairs(reduction);
    if (!msv_source_stage(call, &reduction->send, &call->comm->staged_in))
        return false;
    reduction->in = reduction->send.base;
    return true;
}

bool msv_reduction_settle_overlap(msv_reduction *reduction) {
    const msv_target *recv = &reduction->recv;
    const msv_region *send = &reduction->send;
    if (recv->vector) {
        const bool stays = !recv->appends && recv->vector->data == send->base;
        return stays || msv_has_owners(reduction->op) || msv_reduction_stage_input(reduction);
    }
    const bool is_own_part = recv->region.base == send->base + reduction->first * reduction->base.type.size;
    return is_own_part || msv_overlap_is_legal(recv, send) ||
           msv_buffers_overlap(call_of(reduction), send, &recv->region);
}

bool msv_reduction_stage_output(msv_reduction *reduction) {
    msv_call *call = call_of(reduction);
    reduction->staged = true;
    reduction->owners_mark =
        GIVEN(reduction, owners) ? msv_mark_of(&reduction->options->owners) : (msv_mark){0};
    reduction->out =
        msv_scratch_take(call, &call->comm->staged_out, reduction->wanted * reduction->reducer.size);
    return reduction->out &&
           (!GIVEN(reduction, owners) || msv_integers_target(call, ".owners", &reduction->options->owners,
                                                             reduction->wanted, &reduction->owners));
}

void msv_reduction_finish_slowly(msv_reduction *reduction) {
    const msv_op op = reduction->op;
    const msv_type type = reduction->base.type;
    if (reduction->wanted == 0)
        return;
    if (reduction->last < 0)
        msv_fill_identity(op, type, reduction->out, reduction->wanted);
    else if (reduction->last == 0 && (op == MSV_LAND || op == MSV_LOR || op == MSV_LXOR))
        msv_kernel_for(MSV_LOR, type)(reduction->out, reduction->out, reduction->out, reduction->wanted);
    if (msv_has_owners(op))
        (void)msv_pairs_split(call_of(reduction), reduction->out, type, reduction->wanted,
                              &reduction->recv.region, GIVEN(reduction, owners) ? &reduction->owners : NULL);
    else if (reduction->staged)
        msv_region_write(&reduction->recv.region, 0, reduction->out, reduction->wanted * type.size);
}

bool msv_reduction_cut_evenly(msv_reduction *reduction) {
    msv_call *call = call_of(reduction);
    const size_t ranks = (size_t)call->comm->size;
    if (reduction->count % ranks)
        return msv_cut_is_uneven(call, reduction->send.bytes, reduction->base.type);
    reduction->wanted = reduction->count / ranks;
    reduction->first = reduction->wanted * (size_t)call->comm->rank;
    size_t *counts = msv_comm_table(call->comm, MSV_IN_BYTES);
    for (size_t rank = 0; rank < ranks; rank++)
        counts[rank] = reduction->wanted;
    return true;
}

bool msv_reduction_own_count(msv_reduction *reduction) {
    msv_call *call = call_of(reduction);
    const msv_comm *comm = call->comm;
    size_t *given = msv_comm_table(comm, MSV_OUT_BYTES);
    if (GIVEN(reduction, recv_counts)) {
        if (!msv_sizes_read(call, ".recv_counts", &reduction->options->recv_counts, (size_t)comm->size, 1,
                            given))
            return false;
        reduction->wanted = given[comm->rank];
    } else if (reduction->recv.vector) {
        reduction->wanted = msv_even_share(reduction->count, (size_t)comm->size, (size_t)comm->rank);
    } else {
        reduction->wanted = reduction->recv.region.bytes / reduction->base.type.size;
    }
    return true;
}

bool msv_reduction_check_counts(msv_reduction *reduction) {
    msv_call *call = call_of(reduction);
    const msv_comm *comm = call->comm;
    const size_t *counts = msv_comm_table(comm, MSV_IN_BYTES);
    const size_t *given = msv_comm_table(comm, MSV_OUT_BYTES);
    size_t sum = 0;
    for (int rank = 0; rank < comm->size; rank++) {
        if (GIVEN(reduction, recv_counts) && given[rank] != counts[rank])
            return msv_call_fail(call, MSV_ERR_COUNT, ".recv_counts[%d] is %zu, but rank %d takes %zu", rank,
                                 given[rank], rank, counts[rank]);
        if (rank == comm->rank)
            reduction->first = sum;
        sum = msv_min_size(sum + counts[rank], PTRDIFF_MAX);
    }
    return sum == reduction->count ||
           msv_call_fail(call, MSV_ERR_COUNT,
                         "the ranks' counts add up to %zu, but the source has %zu elements", sum,
                         reduction->count);
}
