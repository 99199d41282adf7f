/* What a link receives. */
#ifndef MSV_OPS_P2P_INCOMING_H
#define MSV_OPS_P2P_INCOMING_H

#include "ops/p2p/match.h"
#include "ops/p2p/outgoing.h"

/* Each says whether it took any packet. It stops once a receive is done, unless it `drains` while others are
 * under way. */
bool msv_link_poll(msv_link *link, bool drains);
bool msv_eager_poll(msv_comm *comm, bool drains);

/* Advances the links that have something to send, or a body under way through MPI. */
void msv_links_pump(msv_context *context);
/* Polls and pumps all links. */
void msv_links_progress(msv_context *context);

/* Binds a receive to an envelope: checks it, and asks for the rest. `link` is NULL for this rank's own. */
void msv_receive_accept(msv_transfer *transfer, msv_link *link, const msv_packet *envelope,
                        const char *payload, uint32_t serial);

/* Writes the next bytes of a receive's message, unless it has failed. */
static inline void msv_receive_take(msv_transfer *transfer, const char *payload, size_t bytes) {
    const msv_region *region = &transfer->data.region;
    const size_t start = transfer->offset;
    MSV_ASSERT(transfer->moved + bytes <= transfer->total);
    if (MSV_UNLIKELY(transfer->holds))
        msv_layout_write_held(region->layout, region->base, start, start + transfer->total, transfer->staging,
                              start + transfer->moved, payload, bytes);
    else if (MSV_LIKELY(!transfer->failed && transfer->moved < transfer->room))
        msv_region_write(region, start + transfer->moved, payload,
                         msv_min_size(bytes, transfer->room - transfer->moved));
    transfer->moved += bytes;
}

typedef struct msv_envelope_text {
    char text[400];
} msv_envelope_text;

/* "rank 0: sent 10 x double with tag 7 at solver.c:88" */
msv_envelope_text msv_envelope_describe(const msv_comm *comm, const msv_link *link,
                                        const msv_packet *envelope);

#endif
