/* Between nodes: MPI's own collectives, on contiguous data, in pieces that its counts can hold. */
#include "ops/coll/route.h"

#include <stdlib.h>

static msv_net_collective task_for(const msv_bulk *bulk, const msv_route_state *state) {
    return (msv_net_collective){.operation = bulk->operation,
                                .root = bulk->root,
                                .blocking = msv_handshake_may_block(bulk->call->comm, bulk->handshake),
                                .in_place = state->mpi.in_place};
}

/* ---- Moving ---- */

static void prepare_move(const msv_bulk *bulk, msv_route_state *state) {
    const msv_operands *data = bulk->data;
    msv_comm *comm = bulk->call->comm;
    const bool copies =
        (data->sends && data->send.layout) ||
        (data->in_place && !msv_is_rooted(bulk->operation) && (bulk->handshake->flags & MSV_RECORD_APART));
    const bool stages = data->receives && (data->recv.region.layout || data->has_gaps);
    state->mpi.send = data->sends ? data->send : msv_no_region();
    if (copies)
        (void)msv_source_stage(bulk->call, &state->mpi.send, &comm->staged_in);
    state->mpi.staged = stages ? msv_scratch_take(bulk->call, &comm->staged_out, data->arrived) : NULL;
    state->mpi.in_place = data->in_place && !copies && !stages;
    state->mpi.handed = 0;
}

static void hand_move_over(const msv_bulk *bulk, msv_route_state *state) {
    const msv_operands *data = bulk->data;
    const msv_comm *comm = bulk->call->comm;
    msv_net_collective task = task_for(bulk, state);
    task.send = state->mpi.send.base;
    task.recv = state->mpi.staged || !data->receives ? state->mpi.staged : data->recv.region.base;
    task.count = (size_t)bulk->handshake->agreed.bytes;
    if (bulk->operation == MSV_BCAST) {
        char *whole = data->sends ? state->mpi.send.base : task.recv;
        task.recv = state->mpi.handed ? whole + state->mpi.handed : whole;
        task.count = msv_min_size(task.count - state->mpi.handed, comm->settings.split_bytes);
        state->mpi.handed += task.count;
    } else if (bulk->operation == MSV_ALLGATHERV) {
        int *counts = (int *)(void *)msv_comm_table(comm, MSV_SPARE);
        int *displs = counts + comm->size;
        for (int rank = 0, sum = 0; rank < comm->size; sum += counts[rank++]) {
            counts[rank] = (int)data->incoming.bytes[rank];
            displs[rank] = sum;
        }
        task.count = data->send.bytes;
        task.counts = counts;
        task.displs = displs;
    }
    msv_net_collect(&comm->net, &task, &state->mpi.task);
}

void msv_route_unstage(const msv_bulk *bulk, const char *staged) {
    const msv_blocks *blocks = &bulk->data->incoming;
    if (!blocks->bytes)
        msv_region_write(&bulk->data->recv.region, 0, staged, bulk->data->arrived);
    for (int rank = 0; blocks->bytes && rank < bulk->call->comm->size; staged += blocks->bytes[rank++])
        if (blocks->bytes[rank])
            msv_region_write(&bulk->data->recv.region, blocks->start[rank], staged, blocks->bytes[rank]);
}

static bool step_move(const msv_bulk *bulk, msv_route_state *state) {
    for (;; hand_move_over(bulk, state)) {
        if (!msv_net_collected(&state->mpi.task))
            return false;
        if (bulk->operation != MSV_BCAST || state->mpi.handed == bulk->handshake->agreed.bytes)
            break;
    }
    if (state->mpi.staged)
        msv_route_unstage(bulk, state->mpi.staged);
    return true;
}

const msv_route msv_move_by_mpi = {prepare_move, hand_move_over, step_move};

/* ---- Reducing ---- */

/* Only an allreduce is handed over in place: MPI's other forms have rules of their own, and MPICH's reduce
 * crashes. */
static void prepare_reduction(const msv_bulk *bulk, msv_route_state *state) {
    const msv_operands *data = bulk->data;
    state->mpi.send = msv_region_of(data->in, data->count * data->reducer.size, MSV_BYTE_TYPE);
    const bool overlaps = data->wanted && (uintptr_t)data->out - (uintptr_t)data->in < state->mpi.send.bytes;
    state->mpi.in_place = overlaps && !(bulk->handshake->flags & MSV_RECORD_APART);
    if (overlaps && !state->mpi.in_place)
        (void)msv_source_stage(bulk->call, &state->mpi.send, &bulk->call->comm->staged_in);
    state->mpi.handed = state->mpi.owner_end = 0;
    state->mpi.owner = -1;
}

/* A scattered result that is too large for one call is reduced to each rank in turn. */
static void cut_scattered_piece(const msv_bulk *bulk, msv_route_state *state, msv_net_collective *task) {
    const msv_comm *comm = bulk->call->comm;
    const size_t *counts = msv_comm_table(comm, MSV_IN_BYTES);
    if (task->count == bulk->data->count) {
        int *narrowed = (int *)(void *)msv_comm_table(comm, MSV_SPARE);
        for (int rank = 0; rank < comm->size; rank++)
            narrowed[rank] = (int)counts[rank];
        task->operation = MSV_REDUCE_SCATTERV;
        task->counts = narrowed;
        /* MPI wants an address even where nothing arrives. */
        task->recv = bulk->data->wanted ? bulk->data->out : (void *)&state->mpi.owner;
        return;
    }
    while (state->mpi.handed == state->mpi.owner_end)
        state->mpi.owner_end += counts[++state->mpi.owner];
    task->operation = MSV_REDUCE;
    task->root = state->mpi.owner;
    task->count = msv_min_size(task->count, state->mpi.owner_end - state->mpi.handed);
}

static void hand_reduction_over(const msv_bulk *bulk, msv_route_state *state) {
    const msv_operands *data = bulk->data;
    const msv_comm *comm = bulk->call->comm;
    const size_t size = data->reducer.size;
    const size_t handed = state->mpi.handed;
    if (data->count == 0)
        return;
    /* The program's own collectives on a shared handle could come before this one on some ranks only. */
    if (comm->net.is_shared && !comm->spans && (bulk->handshake->flags & MSV_RECORD_POLLS) &&
        !msv_net_separate(&bulk->call->comm->net, false)) {
        msv_report("missive: MPI has no communicator left for a reduction of large elements");
        msv_end_job(EXIT_FAILURE);
    }
    msv_net_collective task = task_for(bulk, state);
    task.send = state->mpi.send.base + handed * size;
    task.recv = handed - data->first < data->wanted ? data->out + (handed - data->first) * size : NULL;
    task.count = msv_min_size(data->count - handed, msv_max_size(comm->settings.split_bytes / size, 1));
    task.op = bulk->op;
    task.type = data->type;
    task.commutes = data->commutes;
    task.reducer = &data->reducer;
    if (bulk->operation == MSV_REDUCE_SCATTER || bulk->operation == MSV_REDUCE_SCATTERV)
        cut_scattered_piece(bulk, state, &task);
    state->mpi.handed += task.count;
    msv_net_collect(&comm->net, &task, &state->mpi.task);
}

static bool step_reduction(const msv_bulk *bulk, msv_route_state *state) {
    for (; bulk->data->count && msv_net_collected(&state->mpi.task); hand_reduction_over(bulk, state))
        if (state->mpi.handed == bulk->data->count)
            return true;
    return bulk->data->count == 0;
}

const msv_route msv_reduce_by_mpi = {prepare_reduction, hand_reduction_over, step_reduction};
