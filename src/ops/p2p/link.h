/* The message protocol between two ranks, over a ring on the node or an eager queue between nodes.
 *
 * An envelope brings the start of its message along, as long as the sender has credit: that bounds what a
 * receiver must keep for unexpected messages. On a node, the rest moves once the receiver has matched the
 * envelope and sent its clear-to-send (CTS), which comes back while the start is still being copied. Between
 * nodes the rest is given to MPI at once, under a tag that the envelope names, so that any MPI call advances
 * it. Where that lacks memory or a tag, it goes as on a node. */
#ifndef MSV_OPS_P2P_LINK_H
#define MSV_OPS_P2P_LINK_H

#include "ops/call/operand.h"
#include "ops/p2p/site.h"
#include "transport/body.h"
#include "transport/elision.h"

enum {
    MSV_NODE_EAGER = 2 * MSV_RING_MAX_PIECE,
    MSV_REMOTE_EAGER = 8192,
    MSV_ALWAYS_EAGER = MSV_RING_INLINE, /* it takes no more memory than its envelope */
    MSV_CREDIT = 1 << 20,
    MSV_CREDIT_STEP = 64 << 10, /* returned at a time between nodes, where the credit is that much higher */
    MSV_ENVELOPE_CHARGE = 256,
    MSV_BODY_HEAD = (sizeof(msv_body) + MSV_LINE - 1) / MSV_LINE * MSV_LINE
};

typedef struct msv_transfer {
    /* Set by the caller, most simply through msv_transfer_init. */
    msv_call *call;
    size_t *pending;
    msv_target data; /* a send uses the region alone */
    size_t offset;   /* within a layout: where the region's `bytes` start, in packed order */
    int peer, tag;   /* of a receive, once it is done: the message's */
    msv_scratch
        *kept; /* may be NULL; holds staging from one message to the next, and is the caller's to free */
    bool outlives_call;
    bool
        is_planned; /* both ends know the size, so that the receive can be given to MPI before its envelope */

    bool done, failed;
    bool synchronous, announced, awaits_cts, has_cts;
    bool has_body; /* `staging` opens with an msv_body, as in a send by MPI */
    bool holds;    /* a receive collects pieces in `staging`, for a layout that wants longer ones */
    size_t total;  /* bytes in the message */
    size_t room;   /* how many of them a receive keeps: MPI cuts a message that is too long */
    size_t moved;
    uint32_t serial, eager, piece;
    int body_tag;   /* not 0 if the data goes as a message of MPI's */
    uint64_t stamp; /* orders posted receives; 0 once matched */
    char *staging;
    msv_list in_queue;
    msv_entry entry; /* among posted receives, or sends that await their CTS or their body's end */
} msv_transfer;

typedef struct msv_unexpected msv_unexpected;

struct msv_link {
    msv_context *context;
    msv_ring *ring; /* NULL between nodes */
    msv_list in_busy;

    uint32_t sent;            /* packets, between nodes */
    uint32_t spent, returned; /* of the credit, since the link was made */
    msv_list announcing;      /* sends whose envelope or eager part is not out yet */
    msv_queues unmatched;     /* the others: by serial number, or by their body's tag */
    msv_list sending;         /* in the order of their CTS */

    uint32_t freed, reported; /* of the peer's credit */
    msv_list owing_cts;       /* matched receives whose CTS is not out yet */
    msv_list receiving;       /* in the order of their CTS */
    /* Where the rest of the latest eager part goes: to one of these, or nowhere. */
    msv_transfer *arriving;
    msv_unexpected *arriving_unexpected;
    msv_starvation starvation;

    uint64_t files_told[MSV_FILES / 64];
    msv_vec(const char *) peer_files;

    /* Between nodes, where a link belongs to one communicator. */
    msv_comm *comm;
    int peer, next_tag;
    uint32_t received, flushed;
    msv_elision elided_in, elided_out;
    msv_list bodies_out, bodies_in; /* the second in the order matched */
    msv_body body_in;               /* of the first, unless that has its own */
    bool has_inquired, owes_closing;
    uint64_t closes_in; /* the number of the collective in which the peer closes the communicator, or 0 */
    char *closed_by;
    double closed_since;
};

/* The link to a process on this node, made if it is new; or NULL. It needs msv_ring_connect before use. */
msv_link *msv_link_on_node(msv_context *context, const msv_arena_address *peer, uint32_t first_sequence);
/* Makes the link to a rank that is reached through MPI; or gives NULL. */
msv_link *msv_link_between_nodes(msv_comm *comm, int peer);
void msv_link_free(msv_link *link);

/* Has progress poll the communicator's eager queue, until it has been of no use for a while. */
static inline void msv_eager_listen(msv_comm *comm) {
    comm->idle_polls = 0;
    if (msv_list_empty(&comm->in_eager_queues))
        msv_list_append(&comm->context->eager_queues, &comm->in_eager_queues);
}

/* How much of a message comes without a CTS. */
static inline size_t msv_link_eager(const msv_link *link, size_t total, bool has_credit) {
    if (!has_credit)
        return total <= MSV_ALWAYS_EAGER ? total : 0;
    if (link->ring)
        return msv_min_size(total, MSV_NODE_EAGER);
    return total <= MSV_REMOTE_EAGER ? total : 0;
}

static inline void msv_link_wake(msv_link *link) {
    if (!msv_list_empty(&link->in_busy))
        return;
    msv_list_append(&link->context->busy_links, &link->in_busy);
    MSV_SET_HINT(link->context->doorbell->has_sends, true);
}

/* An envelope that came with `flags` no longer takes up this rank's memory. */
static inline void msv_link_free_credit(msv_link *link, unsigned flags, size_t eager) {
    if (!(flags & MSV_PACKET_EAGER))
        return;
    link->freed += (uint32_t)eager + MSV_ENVELOPE_CHARGE;
    if (link->ring)
        MSV_SET_HINT(link->ring->in->freed, link->freed);
    else if (link->freed - link->reported >= MSV_CREDIT_STEP)
        msv_link_wake(link);
}

/* ---- Staging. These raise no error. ---- */

/* Sets `staging`, or gives false. */
bool msv_transfer_take_staging(msv_transfer *transfer, size_t bytes);
/* Gives the transfer a body of its own, with the staging that this needs; or gives false. */
bool msv_transfer_take_body(msv_transfer *transfer, size_t bytes, msv_body_terms terms, size_t window);

static inline msv_body *msv_transfer_body(const msv_transfer *transfer) {
    return (msv_body *)(void *)transfer->staging;
}

/* The tag under which a planned transfer of that size goes through MPI, or 0 if it goes as any other. */
int msv_planned_tag(const msv_comm *comm, const msv_transfer *transfer, size_t bytes);

static inline void msv_transfer_complete(msv_transfer *transfer) {
    if (MSV_UNLIKELY(transfer->staging) && !transfer->kept)
        msv_free(transfer->staging);
    MSV_ASSERT(!transfer->done && *transfer->pending > 0);
    transfer->done = true;
    --*transfer->pending;
    msv_comm *comm = transfer->call->comm;
    comm->transfer_count--;
    comm->context->transfers--;
    comm->context->events++;
}

/* Of a receive. */
static inline bool msv_transfer_complete_if_whole(msv_transfer *transfer) {
    if (transfer->awaits_cts || transfer->moved < transfer->total)
        return false;
    msv_transfer_complete(transfer);
    return true;
}

#endif
