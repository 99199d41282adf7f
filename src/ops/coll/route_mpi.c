/* Reducing arrays that are too large for the handshake: through streams on a node, and otherwise through
 * MPI's own collectives, in pieces that its counts can hold. */
#include "ops/coll/reduction.h"

static msv_comm *comm_of(const msv_reduction *reduction) {
    return reduction->base.request.call->comm;
}

static bool is_in_place(const msv_reduction *reduction) {
    const uintptr_t in = (uintptr_t)reduction->in;
    const uintptr_t out = (uintptr_t)reduction->out;
    return reduction->wanted && out >= in && out < in + reduction->count * reduction->reducer.size;
}

bool msv_reduction_prepare_bulk(msv_reduction *reduction) {
    reduction->by_mpi = comm_of(reduction)->spans || reduction->reducer.size > MSV_STREAM_ELEMENT;
    /* Only an allreduce is handed over in place: MPI's other forms have rules of their own, and MPICH's
     * reduce crashes. */
    const bool all_in_place = !(reduction->base.handshake.flags & MSV_RECORD_APART);
    return !reduction->by_mpi || all_in_place || !is_in_place(reduction) ||
           msv_reduction_stage_input(reduction);
}

static void start_stream(msv_reduction *reduction) {
    msv_comm *comm = comm_of(reduction);
    const size_t size = reduction->reducer.size;
    const bool prefix = msv_is_prefix(reduction->operation);
    const size_t wanted = reduction->last < 0 ? 0 : reduction->wanted;
    reduction->fold =
        (msv_fold){.in = reduction->in,
                   .out = reduction->out,
                   .reducer = &reduction->reducer,
                   .low = reduction->first * size,
                   .high = (reduction->first + wanted) * size,
                   .last = reduction->last,
                   .prefix = prefix,
                   .alone = prefix ? comm->rank == comm->size - 1 : reduction->operation != MSV_ALLREDUCE};
    msv_stream_begin(&reduction->stream, &comm->group, &comm->context->arena, reduction->count * size, size,
                     reduction->operation == MSV_ALLREDUCE,
                     reduction->base.handshake.flags & MSV_RECORD_POLLS);
}

/* A scattered result that is too large for one call is reduced to each rank in turn. */
static void cut_scattered_piece(msv_reduction *reduction, msv_net_collective *task) {
    const msv_comm *comm = comm_of(reduction);
    const size_t *counts = msv_comm_table(comm, MSV_IN_BYTES);
    if (task->count == reduction->count) {
        int *narrowed = (int *)(void *)msv_comm_table(comm, MSV_SPARE);
        for (int rank = 0; rank < comm->size; rank++)
            narrowed[rank] = (int)counts[rank];
        task->operation = MSV_REDUCE_SCATTERV;
        task->counts = narrowed;
        /* MPI wants an address even where nothing arrives. */
        task->recv = reduction->wanted ? reduction->out : (void *)&reduction->owner;
        return;
    }
    while (reduction->handed == reduction->owner_end)
        reduction->owner_end += counts[++reduction->owner];
    task->operation = MSV_REDUCE;
    task->root = reduction->owner;
    task->count = msv_min_size(task->count, reduction->owner_end - reduction->handed);
}

static void hand_to_mpi(msv_reduction *reduction) {
    const msv_comm *comm = comm_of(reduction);
    const size_t size = reduction->reducer.size;
    const size_t handed = reduction->handed;
    const bool is_wanted = handed >= reduction->first && handed < reduction->first + reduction->wanted;
    msv_net_collective task = {
        .operation = reduction->operation,
        .root = reduction->root,
        .blocking = msv_coll_may_block(&reduction->base),
        .in_place = is_in_place(reduction),
        .send = reduction->in + handed * size,
        .recv = is_wanted ? reduction->out + (handed - reduction->first) * size : NULL,
        .count = msv_min_size(reduction->count - handed, msv_max_size(comm->settings.split_bytes / size, 1)),
        .op = reduction->op,
        .type = reduction->base.type,
        .commutes = reduction->commutes,
        .reducer = &reduction->reducer};
    if (msv_is_scattered(reduction->operation))
        cut_scattered_piece(reduction, &task);
    reduction->handed += task.count;
    msv_net_collect(&comm->net, &task, &reduction->task);
}

void msv_reduction_start_bulk(msv_reduction *reduction) {
    if (!reduction->by_mpi) {
        start_stream(reduction);
        return;
    }
    reduction->handed = reduction->owner_end = 0;
    reduction->owner = -1;
    if (reduction->count)
        hand_to_mpi(reduction);
}

bool msv_reduction_step_bulk(msv_reduction *reduction) {
    if (!reduction->by_mpi) {
        msv_stream *stream = &reduction->stream;
        const size_t before = stream->written + stream->folded + stream->taken;
        const bool done = msv_stream_fold(stream, &reduction->fold);
        comm_of(reduction)->context->events += stream->written + stream->folded + stream->taken != before;
        return done;
    }
    while (reduction->count && msv_net_collected(&reduction->task)) {
        if (reduction->handed == reduction->count)
            return true;
        hand_to_mpi(reduction);
    }
    return reduction->count == 0;
}
