/* On a node: what all ranks read, and what is combined, goes once through each rank's staging area. */
#include "ops/coll/route.h"

static void begin(const msv_bulk *bulk, msv_stream *stream, size_t length, size_t unit, bool all_write) {
    msv_comm *comm = bulk->call->comm;
    msv_stream_begin(stream, &comm->group, &comm->context->arena, length, unit, all_write,
                     bulk->handshake->flags & MSV_RECORD_POLLS);
}

static void start_move(const msv_bulk *bulk, msv_route_state *state) {
    const msv_operands *data = bulk->data;
    const int ranks = bulk->call->comm->size;
    const bool from_root = msv_from_root(bulk->operation);
    size_t length = data->incoming.bytes ? 0 : (size_t)bulk->handshake->agreed.bytes;
    for (int rank = 0; data->incoming.bytes && rank < ranks; rank++)
        length = msv_max_size(length, data->incoming.bytes[rank]);
    state->node.spread = (msv_spread){.source = data->sends ? &data->send : NULL,
                                      .target = data->receives ? &data->recv.region : NULL,
                                      .blocks = &data->incoming,
                                      .first = from_root ? bulk->root : 0,
                                      .last = from_root ? bulk->root : ranks - 1,
                                      .copies_own = data->sends && data->receives && !data->in_place};
    begin(bulk, &state->node.stream, length, 1, !from_root);
}

static void start_reduction(const msv_bulk *bulk, msv_route_state *state) {
    const msv_operands *data = bulk->data;
    const msv_comm *comm = bulk->call->comm;
    const size_t size = data->reducer.size;
    const bool prefix = msv_is_prefix(bulk->operation);
    state->node.fold =
        (msv_fold){.in = data->in,
                   .out = data->out,
                   .reducer = &data->reducer,
                   .low = data->first * size,
                   .high = (data->first + (data->last < 0 ? 0 : data->wanted)) * size,
                   .last = data->last,
                   .prefix = prefix,
                   .alone = prefix ? comm->rank == comm->size - 1 : bulk->operation != MSV_ALLREDUCE};
    begin(bulk, &state->node.stream, data->count * size, size, bulk->operation == MSV_ALLREDUCE);
}

static bool step(const msv_bulk *bulk, msv_route_state *state) {
    msv_stream *stream = &state->node.stream;
    const size_t before = stream->written + stream->folded + stream->taken;
    const bool done = bulk->op ? msv_stream_fold(stream, &state->node.fold)
                               : msv_stream_spread(stream, &state->node.spread);
    bulk->call->comm->context->events += stream->written + stream->folded + stream->taken != before;
    return done;
}

const msv_route msv_move_by_stream = {NULL, start_move, step};
const msv_route msv_reduce_by_stream = {NULL, start_reduction, step};
