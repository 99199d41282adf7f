/* The message protocol between two ranks, over a ring on the node or a eager between nodes.
 *
 * An envelope brings the start of its message along, as long as the sender has credit: that bounds what a
 * receiver must keep for messages that come early. The rest moves once the receiver has matched the
 * envelope and granted it. On a node, the grant comes back while the start is still being copied. */
#ifndef MSV_OPS_P2P_LINK_H
#define MSV_OPS_P2P_LINK_H

#include "ops/p2p/transfer.h"
#include "transport/body.h"
#include "transport/node/ring.h"

enum {
    MSV_NODE_EAGER = 2 * MSV_RING_MAX_PIECE,
    MSV_CREDIT = 1 << 20,
    MSV_CREDIT_RETURNED = MSV_CREDIT / 4, /* at a time */
    MSV_ENVELOPE_CHARGE = 256,
    MSV_LINE_BITS = 22 /* of a site; the file's index has the rest */
};

typedef struct msv_unexpected msv_unexpected;

struct msv_link {
    msv_context *context;
    msv_ring *ring; /* NULL between nodes */
    msv_list in_busy;

    size_t credit;
    msv_list announcing; /* sends whose envelope or eager part is not out yet */
    msv_list awaiting_cts;
    msv_list sending; /* in the order granted */

    size_t owed;
    msv_list owing_cts; /* matched receives whose grant is not out yet */
    msv_list receiving; /* in the order granted */
    /* Where the rest of the latest eager part goes: to one of these, or nowhere. */
    msv_transfer *arriving;
    msv_unexpected *arriving_unexpected;
    msv_starvation starvation;

    uint64_t files_told[MSV_FILES / 64];
    msv_vec(char *) peer_files;

    /* Between nodes, where a link belongs to one communicator. */
    msv_comm *comm;
    int peer;
    uint32_t eager_received;
    msv_outbox outbox;
    msv_body body_out, body_in;
};

/* The link to a process on this node, made if it is new; or NULL. It needs msv_ring_connect before use. */
msv_link *msv_link_on_node(msv_context *context, const msv_arena_address *peer, uint32_t first_sequence);
/* Makes the link to a rank that is reached through MPI; or gives NULL. */
msv_link *msv_link_between_nodes(msv_comm *comm, int peer);
void msv_link_free(msv_link *link);

/* A site in 32 bits, and the name of its file at the other end of `link`, which is NULL for this rank. */
uint32_t msv_site_encode_slowly(msv_context *context, const msv_site *site);
msv_site msv_site_decode(const msv_context *context, const msv_link *link, uint32_t code);

static inline uint32_t msv_site_code(size_t file, int line) {
    return (uint32_t)file << MSV_LINE_BITS | ((uint32_t)line & ((1U << MSV_LINE_BITS) - 1));
}

static inline uint32_t msv_site_encode(msv_context *context, const msv_site *site) {
    return MSV_LIKELY(site->file && context->files[context->latest_file] == site->file)
               ? msv_site_code(context->latest_file, site->line)
               : msv_site_encode_slowly(context, site);
}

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

static inline void msv_transfer_complete(msv_transfer *transfer) {
    if (MSV_UNLIKELY(transfer->staging) && !transfer->kept)
        msv_free(transfer->staging);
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

/* ---- Outgoing ---- */

void msv_link_send(msv_link *link, msv_transfer *transfer);
/* Sends what can be sent now. */
void msv_link_pump(msv_link *link);

static inline void msv_links_pump(msv_context *context) {
    MSV_LIST_EACH (node, &context->busy_links)
        msv_link_pump(MSV_CONTAINER(node, msv_link, in_busy));
}

/* ---- Incoming. Each takes packets until one finishes a receive, and says whether it took any. ---- */

bool msv_link_poll(msv_link *link);
bool msv_eager_poll(msv_comm *comm);

/* Polls and pumps all links. */
void msv_links_progress(msv_context *context);

/* Binds a receive to an envelope: checks it, and asks for the rest. `link` is NULL for this rank's own. */
void msv_receive_accept(msv_transfer *transfer, msv_link *link, const msv_packet *envelope, uint32_t serial);

/* Writes the next bytes of a receive's message, unless it has failed. */
static inline void msv_receive_take(msv_transfer *transfer, const char *payload, size_t bytes) {
    const msv_region *region = &transfer->data.region;
    const size_t start = transfer->offset;
    if (MSV_UNLIKELY(transfer->holds))
        msv_layout_write_held(region->layout, region->base, start, start + transfer->total, transfer->staging,
                              start + transfer->moved, payload, bytes);
    else if (MSV_LIKELY(!transfer->failed))
        msv_region_write(region, start + transfer->moved, payload, bytes);
    transfer->moved += bytes;
}

#endif
