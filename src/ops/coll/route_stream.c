/* On a node: what all ranks read, and what is combined, goes once through each rank's staging area. */
#include "ops/coll/route.h"

static void begin(const msv_bulk *bulk, msv_stream *stream, size_t length, size_t unit, bool all_write) {
    msv_comm *comm = bulk->call->comm;
    msv_stream_begin(stream, &comm->group, &comm->context->arena, length, unit, all_write,
                     bulk->handshake->flags & MSV_RECORD_POLLS);
}

void msv_node_route_spread(const msv_bulk *bulk, msv_node_route *state, size_t length, bool all_write) {
    state->folds = false;
    begin(bulk, &state->stream, length, 1, all_write);
}

void msv_node_route_fold(const msv_bulk *bulk, msv_node_route *state) {
    const msv_reducer *reducer = state->fold.reducer = &bulk->data->reducer;
    state->fold.min_slices = bulk->call->comm->settings.slices;
    state->folds = true;
    begin(bulk, &state->stream, bulk->data->count * reducer->size, reducer->size,
          !state->fold.alone && !state->fold.prefix);
}

bool msv_node_route_step(const msv_bulk *bulk, msv_node_route *state) {
    msv_stream *stream = &state->stream;
    const size_t before = stream->written + stream->taken;
    const size_t turns = stream->turns;
    const bool done =
        state->folds ? msv_stream_fold(stream, &state->fold) : msv_stream_spread(stream, &state->spread);
    bulk->call->comm->context->events += stream->written + stream->taken != before || stream->turns != turns;
    return done;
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
    msv_node_route_spread(bulk, &state->node, length, !from_root);
}

static void start_reduction(const msv_bulk *bulk, msv_route_state *state) {
    const msv_operands *data = bulk->data;
    const msv_comm *comm = bulk->call->comm;
    const size_t size = data->reducer.size;
    const bool prefix = msv_is_prefix(bulk->operation);
    state->node.fold =
        (msv_fold){.in = data->in,
                   .out = data->out,
                   .low = data->first * size,
                   .high = (data->first + (data->last < 0 ? 0 : data->wanted)) * size,
                   .last = data->last,
                   .prefix = prefix,
                   .alone = prefix ? comm->rank == comm->size - 1 : bulk->operation != MSV_ALLREDUCE};
    msv_node_route_fold(bulk, &state->node);
}

static bool step(const msv_bulk *bulk, msv_route_state *state) {
    return msv_node_route_step(bulk, &state->node);
}

const msv_route msv_move_by_stream = {NULL, start_move, step};
const msv_route msv_reduce_by_stream = {NULL, start_reduction, step};
