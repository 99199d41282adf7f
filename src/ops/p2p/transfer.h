/* One send or one receive, in memory that the caller owns until it is done. Several can count towards one
 * request: each adds 1 to `*pending` while it is under way. Errors go to `call`, and leave `failed` set. */
#ifndef MSV_OPS_P2P_TRANSFER_H
#define MSV_OPS_P2P_TRANSFER_H

#include "ops/p2p/incoming.h"
#include "ops/request/request.h"

/* Leaves `data` to the caller. */
MSV_INLINE void msv_transfer_init(msv_transfer *transfer, msv_call *call, size_t *pending, int peer,
                                  int tag) {
    transfer->call = call;
    transfer->pending = pending;
    transfer->data.vector = NULL;
    transfer->kept = NULL;
    transfer->outlives_call = transfer->is_planned = false;
    transfer->offset = 0;
    transfer->peer = peer;
    transfer->tag = tag;
}

/* Narrows the data to `bytes` from `start` on. */
static inline void msv_transfer_slice(msv_transfer *transfer, const msv_region *region, size_t start,
                                      size_t bytes) {
    transfer->data.region = *region;
    transfer->data.region.bytes = bytes;
    transfer->offset = start;
}

/* The peer is a rank or MSV_NOBODY; in a receive also MSV_ANY, as may be the tag. */
void msv_transfer_send(msv_transfer *transfer, bool synchronous);
void msv_transfer_receive(msv_transfer *transfer);
/* Takes the place of a pattern's send to another rank, with no data. Its receive fails with MSV_ERR_PEER. */
MSV_COLD void msv_transfer_send_failure(msv_transfer *transfer);

/* What to keep for a message between nodes, which is `scattered` if it has a layout. */
size_t msv_transfer_staging_bytes(const msv_comm *comm, int peer, size_t bytes, bool scattered);

/* Ends a receive that nothing has matched, and says whether it did. */
bool msv_transfer_cancel(msv_transfer *transfer);

/* Polls just the path to the transfer's peer, as a request's `advance` might. */
void msv_transfer_advance(const msv_transfer *transfer);

/* Describes the first message already here that such a receive would match. */
bool msv_transfer_probe(msv_comm *comm, int peer, int tag, msv_status *status);

/* Gives the message that a probe has just found a tag below 0, so that only a receive of that tag takes it.
 */
void msv_transfer_retag(msv_comm *comm, int peer, int tag, int private_tag);

static inline msv_status msv_transfer_status(const msv_transfer *transfer) {
    return (msv_status){.count = msv_elements_in(transfer->total, transfer->data.region.type),
                        .bytes = transfer->total,
                        .source = transfer->peer,
                        .tag = transfer->tag};
}

/* Gives the transfer's edge, unless it is done. */
void msv_transfer_list_edge(const msv_transfer *transfer, bool sends, msv_edge_visitor *visit, void *state);
/* Of a receive, for its checksum. */
msv_next_write msv_transfer_next_write(const void *receive);

/* For requests that only count transfers, and are never handed to the program. */
extern const msv_request_kind msv_counting_request;

#endif
