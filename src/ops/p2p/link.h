/* The message protocol between two ranks, over a ring on the node or an eager queue between nodes.
 *
 * An envelope brings the start of its message along, as long as the sender has credit: that bounds what a
 * receiver must keep for unexpected messages. The rest moves once the receiver has matched the
 * envelope and sent its clear-to-send (CTS). On a node, that comes back while the start is still being
 * copied. */
#ifndef MSV_OPS_P2P_LINK_H
#define MSV_OPS_P2P_LINK_H

#include "ops/call/operand.h"
#include "ops/p2p/site.h"
#include "transport/body.h"

enum {
    MSV_NODE_EAGER = 2 * MSV_RING_MAX_PIECE,
    MSV_CREDIT = 1 << 20,
    MSV_CREDIT_RETURNED = MSV_CREDIT / 4, /* at a time */
    MSV_ENVELOPE_CHARGE = 256
};

typedef struct msv_transfer {
    /* Set by the caller, most simply through msv_transfer_init. */
    msv_call *call;
    size_t *pending;
    msv_target data; /* a send uses the region alone */
    size_t offset;   /* within a layout: where the region's `bytes` start, in packed order */
    int peer, tag;   /* of a receive, once it is done: the message's */
    msv_scratch
        *kept; /* may be NULL; holds any staging from one message to the next, and is the caller's to free */

    size_t total; /* bytes in the message */
    bool done, failed;

    bool synchronous, announced, awaits_cts;
    bool holds; /* a receive collects pieces in `staging`, for a layout that wants longer ones */

    uint32_t serial;
    size_t eager, moved, piece;
    uint64_t stamp; /* orders posted receives; 0 once matched */
    char *staging;
    msv_list in_queue, in_rendezvous;
} msv_transfer;

typedef struct msv_unexpected msv_unexpected;

struct msv_link {
    msv_context *context;
    msv_ring *ring; /* NULL between nodes */
    msv_list in_busy;

    size_t credit;
    msv_list announcing; /* sends whose envelope or eager part is not out yet */
    msv_list awaiting_cts;
    msv_list sending; /* in the order of their CTS */

    size_t owed;
    msv_list owing_cts; /* matched receives whose CTS is not out yet */
    msv_list receiving; /* in the order of their CTS */
    /* Where the rest of the latest eager part goes: to one of these, or nowhere. */
    msv_transfer *arriving;
    msv_unexpected *arriving_unexpected;
    msv_starvation starvation;

    uint64_t files_told[MSV_FILES / 64];
    msv_vec(const char *) peer_files;

    /* Between nodes, where a link belongs to one communicator. */
    msv_comm *comm;
    int peer;
    uint32_t eager_received;
    msv_outbox outbox;
    uint64_t flushed; /* what it had sent after its latest flush */
    msv_body body_out, body_in;
};

/* The link to a process on this node, made if it is new; or NULL. It needs msv_ring_connect before use. */
msv_link *msv_link_on_node(msv_context *context, const msv_arena_address *peer, uint32_t first_sequence);
/* Makes the link to a rank that is reached through MPI; or gives NULL. */
msv_link *msv_link_between_nodes(msv_comm *comm, int peer);
void msv_link_free(msv_link *link);

static inline size_t msv_link_eager(const msv_link *link, size_t total) {
    if (link->ring)
        return msv_min_size(total, MSV_NODE_EAGER);
    return total <= MSV_EAGER_CAPACITY ? total : 0;
}

static inline void msv_link_wake(msv_link *link) {
    if (msv_list_empty(&link->in_busy))
        msv_list_append(&link->context->busy_links, &link->in_busy);
}

/* An envelope that came with `flags` no longer takes up this rank's memory. */
static inline void msv_link_owe(msv_link *link, unsigned flags, size_t eager) {
    if (!(flags & MSV_PACKET_EAGER))
        return;
    link->owed += eager + MSV_ENVELOPE_CHARGE;
    if (link->owed >= MSV_CREDIT_RETURNED)
        msv_link_wake(link);
}

/* Sets `staging`, or gives false. It raises no error. */
bool msv_transfer_take_staging(msv_transfer *transfer, size_t bytes);

static inline void msv_transfer_complete(msv_transfer *transfer) {
    if (MSV_UNLIKELY(transfer->staging) && !transfer->kept)
        msv_free(transfer->staging);
    MSV_ASSERT(!transfer->done && *transfer->pending > 0);
    transfer->done = true;
    --*transfer->pending;
    msv_context *context = transfer->call->comm->context;
    context->transfers--;
    context->events++;
}

/* Of a receive. */
static inline bool msv_transfer_complete_if_whole(msv_transfer *transfer) {
    if (transfer->awaits_cts || transfer->moved < transfer->total)
        return false;
    msv_transfer_complete(transfer);
    return true;
}

/* Between nodes only. A body is free while it has no region. */
static inline bool msv_link_move_body(msv_link *link, msv_body *body, msv_transfer *transfer,
                                      bool (*step)(msv_body *, const msv_net *, int)) {
    if (!body->region)
        *body = (msv_body){.region = &transfer->data.region,
                           .offset = transfer->offset,
                           .bytes = transfer->total - transfer->moved,
                           .piece = transfer->piece,
                           .staging = transfer->staging};
    if (!step(body, &link->comm->net, link->peer))
        return false;
    body->region = NULL;
    return true;
}

#endif
