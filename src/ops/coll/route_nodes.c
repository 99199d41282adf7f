/* Across nodes of several ranks, in three levels: streams bring a node's data to its leader, the leaders make
 * MPI's own collective, and streams hand the result out. So data crosses the network once for each node. */
#include "ops/coll/route.h"

typedef enum level { INWARD, ACROSS, OUTWARD } level;

/* What differs between the operations. A level with a stream says that it has begun one. */
typedef struct levels {
    bool (*inward)(const msv_bulk *bulk, msv_node_route *state);
    /* For a leader: the next call of MPI's, or false if there is none. */
    bool (*across)(const msv_bulk *bulk, msv_node_route *state, msv_net_collective *task);
    bool (*outward)(const msv_bulk *bulk, msv_node_route *state);
} levels;

static bool is_leader(const msv_bulk *bulk) {
    return bulk->call->comm->group.me == 0;
}

static int node_of(const msv_bulk *bulk, int rank) {
    return bulk->call->comm->members[rank].node;
}

static int own_node(const msv_bulk *bulk) {
    return node_of(bulk, bulk->call->comm->rank);
}

static msv_region bytes_at(const char *start, size_t bytes) {
    return msv_region_of(start, bytes, MSV_BYTE_TYPE);
}

/* The counts of the nodes, followed by their displacements, from the counts of the ranks. */
static int *count_by_node(const msv_bulk *bulk, const msv_blocks *blocks) {
    const msv_comm *comm = bulk->call->comm;
    const int nodes = comm->leaders->nodes;
    int *counts = memset(msv_comm_table(comm, MSV_SPARE), 0, (size_t)nodes * sizeof *counts);
    for (int rank = 0; rank < comm->size; rank++)
        counts[node_of(bulk, rank)] += (int)msv_block_bytes(blocks, rank);
    for (int node = 0, sum = 0; node < nodes; sum += counts[node++])
        counts[nodes + node] = sum;
    return counts;
}

/* From one local rank, which gives `whole`. The others take what follows `skipped` into it. */
static bool spread_from(const msv_bulk *bulk, msv_node_route *state, int local, size_t length,
                        size_t skipped) {
    const msv_node_group *group = &bulk->call->comm->group;
    if (group->size == 1)
        return false;
    state->blocks = (msv_blocks){.each = skipped + state->whole.bytes};
    state->spread = (msv_spread){.source = local == group->me ? &state->whole : NULL,
                                 .target = local != group->me && state->whole.bytes ? &state->whole : NULL,
                                 .blocks = &state->blocks,
                                 .first = local,
                                 .last = local,
                                 .skipped = skipped};
    msv_node_route_spread(bulk, state, length, false);
    return true;
}

static void start_with(const levels *plan, const msv_bulk *bulk, msv_node_route *state) {
    state->level = INWARD;
    state->handed = 0;
    state->is_busy = plan->inward(bulk, state);
}

static bool is_among_few(const msv_bulk *bulk) {
    return (bulk->operation == MSV_REDUCE || bulk->operation == MSV_ALLREDUCE) &&
           bulk->call->comm->leaders->nodes <= MSV_FEW;
}

static int root_node(const msv_bulk *bulk) {
    return msv_is_rooted(bulk->operation) ? node_of(bulk, bulk->root) : -1;
}

static msv_few few_for(const msv_bulk *bulk, const msv_node_route *state) {
    return (msv_few){.net = &bulk->call->comm->leader_net,
                     .reducer = &bulk->data->reducer,
                     .in = state->exchanged.base,
                     .out = state->whole.base,
                     .count = bulk->data->count,
                     .root = root_node(bulk),
                     .max_piece = bulk->call->comm->settings.split_bytes,
                     .room = state->room};
}

static bool step_across(const levels *plan, const msv_bulk *bulk, msv_node_route *state) {
    msv_comm *comm = bulk->call->comm;
    if (is_among_few(bulk)) {
        const size_t done = state->few.done;
        const bool is_done = msv_few_step(&state->few);
        comm->context->events += state->few.done != done;
        return is_done;
    }
    while (!state->is_busy || msv_net_collected(&state->task)) {
        msv_net_collective task = {.operation = bulk->operation,
                                   .root = root_node(bulk),
                                   .blocking = msv_handshake_may_block(comm, bulk->handshake)};
        state->is_busy = plan->across(bulk, state, &task);
        if (!state->is_busy)
            return true;
        msv_net_collect(&comm->leader_net, &task, &state->task);
        comm->context->events++;
    }
    return false;
}

static bool step_with(const levels *plan, const msv_bulk *bulk, msv_node_route *state) {
    if (state->level == INWARD) {
        if (state->is_busy && !msv_node_route_step(bulk, state))
            return false;
        state->level = ACROSS;
        state->is_busy = false;
        if (is_leader(bulk) && is_among_few(bulk))
            state->few = few_for(bulk, state);
    }
    if (state->level == ACROSS) {
        if (is_leader(bulk) && !step_across(plan, bulk, state))
            return false;
        state->level = OUTWARD;
        state->is_busy = plan->outward(bulk, state);
        bulk->call->comm->context->events++;
    }
    return !state->is_busy || msv_node_route_step(bulk, state);
}

/* ---- Broadcast. `whole` is the data, which a leader has in one piece. ---- */

static bool is_rooted_within(const msv_bulk *bulk) {
    return node_of(bulk, bulk->root) == own_node(bulk) &&
           bulk->root != bulk->call->comm->group.locals[0].rank;
}

static bool bcast_inward(const msv_bulk *bulk, msv_node_route *state) {
    const msv_node_group *group = &bulk->call->comm->group;
    if (state->staged && bulk->data->sends)
        msv_region_read(&bulk->data->send, 0, state->staged, state->whole.bytes);
    if (!is_rooted_within(bulk))
        return false;
    int root = 0;
    while (group->locals[root].rank != bulk->root)
        root++;
    return spread_from(bulk, state, root, state->whole.bytes, 0);
}

static bool bcast_across(const msv_bulk *bulk, msv_node_route *state, msv_net_collective *task) {
    task->recv = state->whole.base + state->handed;
    task->count = msv_min_size(state->whole.bytes - state->handed, bulk->call->comm->settings.split_bytes);
    state->handed += task->count;
    return task->count;
}

static bool bcast_outward(const msv_bulk *bulk, msv_node_route *state) {
    return !is_rooted_within(bulk) && spread_from(bulk, state, 0, state->whole.bytes, 0);
}

/* ---- Allgather. `whole` has the blocks end to end, and a leader's `exchanged` has them by node. ---- */

static bool allgather_inward(const msv_bulk *bulk, msv_node_route *state) {
    const msv_comm *comm = bulk->call->comm;
    const msv_operands *data = bulk->data;
    state->blocks = (msv_blocks){.bytes = msv_comm_table(comm, MSV_OUT_BYTES),
                                 .start = msv_comm_table(comm, MSV_OUT_START)};
    size_t end = is_leader(bulk)
                     ? (size_t)count_by_node(bulk, &data->incoming)[comm->leaders->nodes + own_node(bulk)]
                     : 0;
    size_t length = 0;
    for (int local = 0; local < comm->group.size; end += state->blocks.bytes[local++]) {
        state->blocks.start[local] = end;
        state->blocks.bytes[local] = msv_block_bytes(&data->incoming, comm->group.locals[local].rank);
        length = msv_max_size(length, local ? state->blocks.bytes[local] : 0);
    }
    if (is_leader(bulk) && !(data->in_place && state->exchanged.base == data->recv.region.base))
        msv_region_copy(&state->exchanged, state->blocks.start[0], &data->send, 0, data->send.bytes);
    if (length == 0)
        return false;
    state->spread = (msv_spread){.source = is_leader(bulk) ? NULL : &data->send,
                                 .target = is_leader(bulk) ? &state->exchanged : NULL,
                                 .blocks = &state->blocks,
                                 .first = 1,
                                 .last = comm->group.size - 1};
    msv_node_route_spread(bulk, state, length, false);
    return true;
}

static bool allgather_across(const msv_bulk *bulk, msv_node_route *state, msv_net_collective *task) {
    const int nodes = bulk->call->comm->leaders->nodes;
    task->counts = (const int *)(void *)msv_comm_table(bulk->call->comm, MSV_SPARE);
    task->displs = task->counts + nodes;
    task->count = (size_t)task->counts[0];
    task->operation = MSV_ALLGATHER;
    for (int node = 1; node < nodes; node++)
        if (task->counts[node] != task->counts[0])
            task->operation = MSV_ALLGATHERV;
    task->in_place = true;
    task->recv = state->exchanged.base;
    return state->handed++ == 0 && state->whole.bytes;
}

static bool allgather_outward(const msv_bulk *bulk, msv_node_route *state) {
    const msv_comm *comm = bulk->call->comm;
    int *next = (int *)(void *)msv_comm_table(comm, MSV_SPARE) + comm->leaders->nodes;
    size_t end = 0;
    for (int rank = 0; is_leader(bulk) && !comm->in_order && rank < comm->size; rank++) {
        const size_t bytes = msv_block_bytes(&bulk->data->incoming, rank);
        msv_region_copy(&state->whole, end, &state->exchanged, (size_t)next[node_of(bulk, rank)], bytes);
        next[node_of(bulk, rank)] += (int)bytes;
        end += bytes;
    }
    return spread_from(bulk, state, 0, state->whole.bytes, 0);
}

static const levels *levels_of_move(const msv_bulk *bulk) {
    static const levels bcast = {bcast_inward, bcast_across, bcast_outward};
    static const levels allgather = {allgather_inward, allgather_across, allgather_outward};
    return bulk->operation == MSV_BCAST ? &bcast : &allgather;
}

static void prepare_move(const msv_bulk *bulk, msv_route_state *route) {
    msv_node_route *state = &route->node;
    msv_comm *comm = bulk->call->comm;
    const msv_operands *data = bulk->data;
    const size_t bytes = data->arrived;
    state->whole = data->receives ? data->recv.region : data->send;
    state->whole.bytes = bytes;
    const bool stages = data->has_gaps || (is_leader(bulk) && state->whole.layout);
    const bool reorders = bulk->operation != MSV_BCAST && is_leader(bulk) && !comm->in_order;
    char *room = stages || reorders
                     ? msv_scratch_take(bulk->call, &comm->relayed, ((size_t)stages + reorders) * bytes)
                     : NULL;
    state->staged = stages ? room : NULL;
    if (state->staged)
        state->whole = bytes_at(room, bytes);
    state->exchanged = reorders && room ? bytes_at(room + stages * bytes, bytes) : state->whole;
}

static void start_move(const msv_bulk *bulk, msv_route_state *route) {
    start_with(levels_of_move(bulk), bulk, &route->node);
}

static bool step_move(const msv_bulk *bulk, msv_route_state *route) {
    if (!step_with(levels_of_move(bulk), bulk, &route->node))
        return false;
    if (route->node.staged && bulk->data->receives)
        msv_route_unstage(bulk, route->node.staged);
    return true;
}

const msv_route msv_move_by_nodes = {prepare_move, start_move, step_move};

/* ---- Reductions. A leader has its node's total in `exchanged`, and gets MPI's result in `whole`. ---- */

static bool is_scattered(const msv_bulk *bulk) {
    return bulk->operation == MSV_REDUCE_SCATTER || bulk->operation == MSV_REDUCE_SCATTERV;
}

static size_t input_bytes(const msv_bulk *bulk) {
    return bulk->data->count * bulk->data->reducer.size;
}

/* Of a result: where the part of this node starts, and its length. */
static size_t node_part(const msv_bulk *bulk, size_t *start) {
    const msv_comm *comm = bulk->call->comm;
    const size_t *counts = msv_comm_table(comm, MSV_IN_BYTES);
    *start = 0;
    if (!is_scattered(bulk))
        return bulk->operation != MSV_REDUCE || node_of(bulk, bulk->root) == own_node(bulk)
                   ? input_bytes(bulk)
                   : 0;
    size_t count = 0;
    size_t first = bulk->data->first;
    for (int local = 0; local < comm->group.size; local++) {
        count += counts[comm->group.locals[local].rank];
        first -= local < comm->group.me ? counts[comm->group.locals[local].rank] : 0;
    }
    *start = first * bulk->data->reducer.size;
    return count * bulk->data->reducer.size;
}

static void prepare_reduction(const msv_bulk *bulk, msv_route_state *route) {
    msv_node_route *state = &route->node;
    const msv_operands *data = bulk->data;
    state->whole = state->exchanged = bytes_at(data->out, data->wanted * data->reducer.size);
    state->room = NULL;
    if (!is_leader(bulk))
        return;
    size_t start = 0;
    const bool has_result =
        bulk->operation == MSV_ALLREDUCE || (bulk->operation == MSV_REDUCE && data->receives);
    const size_t total = bulk->operation == MSV_ALLREDUCE ? 0 : msv_round_up(input_bytes(bulk), MSV_LINE);
    const size_t part = has_result ? 0 : node_part(bulk, &start);
    const msv_few few = few_for(bulk, state);
    const size_t parts = is_among_few(bulk) ? msv_few_room(&few) : 0;
    state->room = msv_scratch_take(bulk->call, &bulk->call->comm->relayed, parts + total + part);
    if (state->room && total)
        state->exchanged = bytes_at(state->room + parts, input_bytes(bulk));
    if (state->room && !has_result)
        state->whole = bytes_at(state->room + parts + total, part);
}

static bool reduce_inward(const msv_bulk *bulk, msv_node_route *state) {
    const msv_node_group *group = &bulk->call->comm->group;
    if (group->size == 1) {
        memmove(state->exchanged.base, bulk->data->in, input_bytes(bulk));
        return false;
    }
    state->fold = (msv_fold){.in = bulk->data->in,
                             .out = state->exchanged.base,
                             .high = is_leader(bulk) ? input_bytes(bulk) : 0,
                             .last = group->size - 1,
                             .alone = true};
    msv_node_route_fold(bulk, state);
    /* All ranks write again in the last level of a scan. */
    state->stream.lingers |= msv_is_prefix(bulk->operation);
    return true;
}

static bool reduce_across(const msv_bulk *bulk, msv_node_route *state, msv_net_collective *task) {
    const msv_comm *comm = bulk->call->comm;
    const msv_operands *data = bulk->data;
    const size_t size = data->reducer.size;
    if (state->handed == data->count)
        return false;
    task->send = state->exchanged.base + state->handed * size;
    task->recv = state->whole.base + (state->whole.bytes ? state->handed * size : 0);
    task->count =
        msv_min_size(data->count - state->handed, msv_max_size(comm->settings.split_bytes / size, 1));
    task->op = bulk->op;
    task->type = data->type;
    task->commutes = data->commutes;
    task->reducer = &data->reducer;
    task->in_place = bulk->operation == MSV_ALLREDUCE;
    if (msv_is_prefix(bulk->operation))
        task->operation = MSV_EXSCAN;
    else if (is_scattered(bulk))
        task->counts = count_by_node(bulk, &(msv_blocks){.bytes = msv_comm_table(comm, MSV_IN_BYTES)});
    state->handed += task->count;
    return true;
}

/* The node scans as if alone, once its leader has put the lower nodes before its own input. */
static bool scan_outward(const msv_bulk *bulk, msv_node_route *state) {
    const msv_node_group *group = &bulk->call->comm->group;
    const msv_operands *data = bulk->data;
    const int last = group->me - (bulk->operation == MSV_EXSCAN);
    const char *in = data->in;
    if (is_leader(bulk) && own_node(bulk) > 0) {
        msv_reducer_apply(&data->reducer, state->exchanged.base, state->whole.base, in, data->count);
        in = state->exchanged.base;
        if (last < 0 && data->wanted)
            memcpy(data->out, state->whole.base, input_bytes(bulk));
    }
    if (group->size == 1) {
        if (last == 0)
            memmove(data->out, in, input_bytes(bulk));
        return false;
    }
    state->fold = (msv_fold){.in = in,
                             .out = data->out,
                             .high = last < 0 ? 0 : input_bytes(bulk),
                             .last = last,
                             .prefix = true,
                             .alone = group->me == group->size - 1};
    msv_node_route_fold(bulk, state);
    return true;
}

static bool reduce_outward(const msv_bulk *bulk, msv_node_route *state) {
    const msv_operands *data = bulk->data;
    if (msv_is_prefix(bulk->operation))
        return scan_outward(bulk, state);
    size_t start = 0;
    const size_t part = node_part(bulk, &start);
    if (is_leader(bulk) && is_scattered(bulk) && data->wanted)
        memcpy(data->out, state->whole.base, data->wanted * data->reducer.size);
    return part && (bulk->operation != MSV_REDUCE || is_rooted_within(bulk)) &&
           spread_from(bulk, state, 0, part, data->first * data->reducer.size - start);
}

static const levels reduction = {reduce_inward, reduce_across, reduce_outward};

static void start_reduction(const msv_bulk *bulk, msv_route_state *route) {
    start_with(&reduction, bulk, &route->node);
}

static bool step_reduction(const msv_bulk *bulk, msv_route_state *route) {
    return step_with(&reduction, bulk, &route->node);
}

const msv_route msv_reduce_by_nodes = {prepare_reduction, start_reduction, step_reduction};
