/* Moving data that is too large for the handshake. On a node, what all ranks read is streamed once,
 * and the rest goes as messages. Between nodes MPI's own collectives take it, except for the v-forms
 * that are a message for each pair anyway, and for sizes beyond MPI's counts. */
#include "ops/coll/move.h"
#include "ops/p2p/link.h"

enum { OWN_PIECE = 64 << 10, SENDS_ON_A_NODE = 4, SENDS_BETWEEN_NODES = 64 };

static msv_comm *comm_of(const msv_move *move) {
    return move->base.request.call->comm;
}

static size_t block_length(const msv_move *move) {
    return (size_t)move->base.handshake.agreed.bytes;
}

static msv_bulk_route choose_route(const msv_move *move) {
    const msv_comm *comm = comm_of(move);
    const msv_operation operation = move->operation;
    if (!comm->spans)
        return msv_is_personal(operation) || msv_to_root(operation) ? MSV_BY_MESSAGES : MSV_BY_STREAM;
    const size_t most = comm->settings.split_bytes;
    if (operation == MSV_BARRIER || operation == MSV_BCAST)
        return MSV_BY_MPI;
    if (operation == MSV_ALLGATHERV)
        return move->base.arrived <= most ? MSV_BY_MPI : MSV_BY_MESSAGES;
    return !msv_is_variable(operation) && block_length(move) <= most / (size_t)comm->size ? MSV_BY_MPI
                                                                                          : MSV_BY_MESSAGES;
}

static bool needs_staged_destination(const msv_move *move) {
    return move->receives &&
           (move->recv.region.layout || (move->counts && msv_buffer_given(&move->counts->recv_displs)));
}

static bool receives_from(const msv_move *move, int peer) {
    return move->receives && peer != comm_of(move)->rank &&
           (!msv_from_root(move->operation) || peer == move->root) && msv_block_bytes(&move->in, peer) > 0;
}

static bool sends_to(const msv_move *move, int peer) {
    return move->sends && peer != comm_of(move)->rank &&
           (!msv_to_root(move->operation) || peer == move->root) && msv_block_bytes(&move->out, peer) > 0;
}

/* Now, while the other ranks can still be told that there is no memory for one. */
static bool make_links(const msv_move *move) {
    msv_comm *comm = comm_of(move);
    for (int peer = 0; peer < comm->size; peer++)
        if (!comm->members[peer].link && (sends_to(move, peer) || receives_from(move, peer)) &&
            !msv_link_between_nodes(comm, peer))
            return msv_call_out_of_memory(move->base.request.call, sizeof(msv_link));
    return true;
}

bool msv_move_prepare_bulk(msv_move *move) {
    msv_call *call = move->base.request.call;
    msv_comm *comm = call->comm;
    move->route = choose_route(move);
    if (move->route == MSV_BY_MESSAGES)
        return msv_scratch_take(call, &comm->transfers, 2 * (size_t)comm->size * sizeof(msv_transfer)) &&
               (!comm->spans || make_links(move));
    if (move->route == MSV_BY_STREAM)
        return true;

    const bool copies =
        (move->sends && move->send.layout) || (move->in_place && !msv_is_rooted(move->operation) &&
                                               (move->base.handshake.flags & MSV_RECORD_APART));
    move->in_place = move->in_place && !copies;
    if (copies && !msv_source_stage(call, &move->send, &comm->staged_in))
        return false;
    move->staged =
        needs_staged_destination(move) ? msv_scratch_take(call, &comm->staged_out, move->base.arrived) : NULL;
    return !call->error;
}

static bool has_own_block(const msv_move *move) {
    return move->sends && move->receives && !move->in_place;
}

/* ---- Streams ---- */

static void start_stream(msv_move *move) {
    msv_comm *comm = comm_of(move);
    const bool from_root = msv_from_root(move->operation);
    size_t length = move->in.bytes ? 0 : block_length(move);
    for (int rank = 0; move->in.bytes && rank < comm->size; rank++)
        length = msv_max_size(length, move->in.bytes[rank]);
    move->spread = (msv_spread){.source = move->sends ? &move->send : NULL,
                                .target = move->receives ? &move->recv.region : NULL,
                                .blocks = &move->in,
                                .first = from_root ? move->root : 0,
                                .last = from_root ? move->root : comm->size - 1,
                                .copies_own = has_own_block(move)};
    msv_stream_begin(&move->stream, &comm->group, &comm->context->arena, length, 1, !from_root,
                     move->base.handshake.flags & MSV_RECORD_POLLS);
}

static bool step_stream(msv_move *move) {
    const size_t before = move->stream.written + move->stream.taken;
    const bool done = msv_stream_spread(&move->stream, &move->spread);
    comm_of(move)->context->events += move->stream.written + move->stream.taken != before;
    return done;
}

/* ---- Messages ---- */

static msv_transfer *transfer_for(const msv_move *move, int peer, bool sending) {
    return (msv_transfer *)(void *)comm_of(move)->transfers.data + 2 * (size_t)peer + sending;
}

static void start_messages(msv_move *move) {
    const msv_comm *comm = comm_of(move);
    move->sends_pending = move->receives_pending = 0;
    move->next_shift = move->sends ? 1 : comm->size;
    move->own_copied = 0;
    for (int peer = 0; move->receives && peer < comm->size; peer++) {
        if (!receives_from(move, peer))
            continue;
        msv_transfer *transfer = transfer_for(move, peer, false);
        msv_transfer_init(transfer, move->base.request.call, &move->receives_pending, peer,
                          MSV_TAG_COLLECTIVE);
        msv_transfer_slice(transfer, &move->recv.region, msv_block_start(&move->in, peer),
                           msv_block_bytes(&move->in, peer));
        msv_transfer_receive(transfer);
    }
}

/* Each rank goes round from its own successor, a few at a time, so that no receiver is everybody's first. */
static void send_next_blocks(msv_move *move) {
    const msv_comm *comm = comm_of(move);
    const size_t window = comm->spans ? SENDS_BETWEEN_NODES : SENDS_ON_A_NODE;
    for (; move->next_shift < comm->size && move->sends_pending < window; move->next_shift++) {
        const int peer = (comm->rank + move->next_shift) % comm->size;
        if (!sends_to(move, peer))
            continue;
        msv_transfer *transfer = transfer_for(move, peer, true);
        msv_transfer_init(transfer, move->base.request.call, &move->sends_pending, peer, MSV_TAG_COLLECTIVE);
        msv_transfer_slice(transfer, &move->send, msv_block_start(&move->out, peer),
                           msv_block_bytes(&move->out, peer));
        msv_transfer_send(transfer, false);
    }
}

/* In pieces between polls, so that no peer waits for it. */
static bool copy_own_piece(msv_move *move) {
    const msv_comm *comm = comm_of(move);
    const size_t total = has_own_block(move) ? msv_block_bytes(&move->out, comm->rank) : 0;
    const size_t grain = total && move->recv.region.layout ? msv_facts(move->recv.region.layout)->grain : 0;
    const size_t piece =
        move->sends_pending || move->receives_pending ? msv_max_size(OWN_PIECE, grain) : total;
    const size_t bytes = msv_min_size(total - move->own_copied, piece);
    if (bytes == 0)
        return true;
    msv_region_copy(&move->recv.region, msv_block_start(&move->in, comm->rank) + move->own_copied,
                    &move->send, msv_block_start(&move->out, comm->rank) + move->own_copied, bytes);
    move->own_copied += bytes;
    comm->context->events++;
    return move->own_copied == total;
}

static bool step_messages(msv_move *move) {
    const msv_comm *comm = comm_of(move);
    send_next_blocks(move);
    const bool own_is_done = copy_own_piece(move);
    if (move->sends_pending || move->receives_pending)
        msv_links_progress(comm->context);
    if (!own_is_done || move->next_shift < comm->size || move->sends_pending || move->receives_pending)
        return false;
    /* A block was dropped for lack of memory, and a vector must not pass the gap off as data. */
    if (MSV_UNLIKELY(move->base.request.call->error) && move->receives && move->recv.vector)
        move->recv.vector->len = move->recv.appends ? move->recv.held : 0;
    return true;
}

/* ---- MPI's collectives ---- */

static void hand_to_mpi(msv_move *move) {
    const msv_comm *comm = comm_of(move);
    char *destination = move->receives ? move->recv.region.base : NULL;
    msv_net_collective task = {.operation = move->operation,
                               .root = move->root,
                               .blocking = msv_coll_may_block(&move->base),
                               .in_place = move->in_place && !move->staged,
                               .send = move->sends ? move->send.base : NULL,
                               .recv = move->staged ? move->staged : destination,
                               .count = block_length(move)};
    if (move->operation == MSV_BCAST) {
        char *data = move->sends ? move->send.base : task.recv;
        task.recv = move->handed ? data + move->handed : data;
        task.count = msv_min_size(block_length(move) - move->handed, comm->settings.split_bytes);
        move->handed += task.count;
    } else if (move->operation == MSV_ALLGATHERV) {
        int *counts = (int *)(void *)msv_comm_table(comm, MSV_SPARE);
        int *displs = counts + comm->size;
        for (int rank = 0, sum = 0; rank < comm->size; sum += counts[rank++]) {
            counts[rank] = (int)move->in.bytes[rank];
            displs[rank] = sum;
        }
        task.count = move->send.bytes;
        task.counts = counts;
        task.displs = displs;
    }
    msv_net_collect(&comm->net, &task, &move->task);
}

static void unstage(const msv_move *move) {
    if (!move->in.bytes) {
        msv_region_write(&move->recv.region, 0, move->staged, move->base.arrived);
        return;
    }
    const char *block = move->staged;
    for (int rank = 0; rank < comm_of(move)->size; block += move->in.bytes[rank++])
        if (move->in.bytes[rank])
            msv_region_write(&move->recv.region, move->in.start[rank], block, move->in.bytes[rank]);
}

static bool step_mpi(msv_move *move) {
    while (msv_net_collected(&move->task)) {
        if (move->operation == MSV_BCAST && move->handed < block_length(move)) {
            hand_to_mpi(move);
            continue;
        }
        if (move->staged)
            unstage(move);
        return true;
    }
    return false;
}

void msv_move_start_bulk(msv_move *move) {
    if (move->route == MSV_BY_STREAM) {
        start_stream(move);
    } else if (move->route == MSV_BY_MESSAGES) {
        start_messages(move);
    } else {
        move->handed = 0;
        hand_to_mpi(move);
    }
}

bool msv_move_step_bulk(msv_move *move) {
    if (move->route == MSV_BY_STREAM)
        return step_stream(move);
    return move->route == MSV_BY_MESSAGES ? step_messages(move) : step_mpi(move);
}
