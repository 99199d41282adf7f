/* A message for each pair of ranks that has a block. */
#include "ops/coll/route.h"
#include "ops/p2p/transfer.h"

enum { OWN_PIECE = 64 << 10, SENDS_ON_A_NODE = 4, SENDS_BETWEEN_NODES = 64 };

static bool receives_from(const msv_bulk *bulk, int peer) {
    return bulk->data->receives && peer != bulk->call->comm->rank &&
           (!msv_from_root(bulk->operation) || peer == bulk->root) &&
           msv_block_bytes(&bulk->data->incoming, peer) > 0;
}

static bool sends_to(const msv_bulk *bulk, int peer) {
    return bulk->data->sends && peer != bulk->call->comm->rank &&
           (!msv_to_root(bulk->operation) || peer == bulk->root) &&
           msv_block_bytes(&bulk->data->outgoing, peer) > 0;
}

static void prepare(const msv_bulk *bulk, msv_route_state *state) {
    (void)state;
    msv_comm *comm = bulk->call->comm;
    (void)msv_scratch_take(bulk->call, &comm->transfers, 2 * (size_t)comm->size * sizeof(msv_transfer));
    for (int peer = 0; comm->spans && peer < comm->size && !bulk->call->error; peer++)
        if (!comm->members[peer].link && (sends_to(bulk, peer) || receives_from(bulk, peer)) &&
            !msv_link_between_nodes(comm, peer))
            msv_call_out_of_memory(bulk->call, sizeof(msv_link));
}

static msv_transfer *transfer_for(const msv_bulk *bulk, int peer, bool sending, size_t *pending) {
    const msv_blocks *blocks = sending ? &bulk->data->outgoing : &bulk->data->incoming;
    msv_transfer *transfer =
        (msv_transfer *)(void *)bulk->call->comm->transfers.data + 2 * (size_t)peer + sending;
    msv_transfer_init(transfer, bulk->call, pending, peer, MSV_TAG_COLLECTIVE);
    msv_transfer_slice(transfer, sending ? &bulk->data->send : &bulk->data->recv.region,
                       msv_block_start(blocks, peer), msv_block_bytes(blocks, peer));
    return transfer;
}

static void start(const msv_bulk *bulk, msv_route_state *state) {
    const int ranks = bulk->call->comm->size;
    state->messages.sends_pending = state->messages.receives_pending = state->messages.own_copied = 0;
    state->messages.next_shift = bulk->data->sends ? 1 : ranks;
    for (int peer = 0; bulk->data->receives && peer < ranks; peer++)
        if (receives_from(bulk, peer))
            msv_transfer_receive(transfer_for(bulk, peer, false, &state->messages.receives_pending));
}

/* Each rank goes round from its own successor, a few at a time, so that no receiver is everybody's first. */
static void send_next_blocks(const msv_bulk *bulk, int *shift, size_t *pending) {
    const msv_comm *comm = bulk->call->comm;
    for (; *shift < comm->size && *pending < (comm->spans ? SENDS_BETWEEN_NODES : SENDS_ON_A_NODE);
         ++*shift) {
        const int peer = (comm->rank + *shift) % comm->size;
        if (sends_to(bulk, peer))
            msv_transfer_send(transfer_for(bulk, peer, true, pending), false);
    }
}

/* While messages are under way, it goes in pieces between polls, so that no peer waits for it. */
static bool copy_own_block(const msv_bulk *bulk, size_t *copied, bool in_pieces) {
    const msv_operands *data = bulk->data;
    const int me = bulk->call->comm->rank;
    const size_t total =
        data->sends && data->receives && !data->in_place ? msv_block_bytes(&data->outgoing, me) : 0;
    if (*copied == total)
        return true;
    const size_t grain = data->recv.region.layout ? msv_facts(data->recv.region.layout)->grain : 0;
    const size_t bytes = msv_min_size(total - *copied, in_pieces ? msv_max_size(OWN_PIECE, grain) : total);
    msv_region_copy(&data->recv.region, msv_block_start(&data->incoming, me) + *copied, &data->send,
                    msv_block_start(&data->outgoing, me) + *copied, bytes);
    *copied += bytes;
    bulk->call->comm->context->events++;
    return *copied == total;
}

static bool is_under_way(const msv_route_state *state) {
    return state->messages.sends_pending || state->messages.receives_pending;
}

static bool step(const msv_bulk *bulk, msv_route_state *state) {
    const msv_comm *comm = bulk->call->comm;
    const msv_target *recv = &bulk->data->recv;
    send_next_blocks(bulk, &state->messages.next_shift, &state->messages.sends_pending);
    const bool own_is_done = copy_own_block(bulk, &state->messages.own_copied, is_under_way(state));
    if (is_under_way(state))
        msv_links_progress(comm->context);
    if (!own_is_done || state->messages.next_shift < comm->size || is_under_way(state))
        return false;
    /* A block was dropped for lack of memory, and a vector must not pass the gap off as data. */
    if (MSV_UNLIKELY(bulk->call->error) && bulk->data->receives && recv->vector)
        recv->vector->len = recv->appends ? recv->held : 0;
    return true;
}

const msv_route msv_move_by_messages = {prepare, start, step};
