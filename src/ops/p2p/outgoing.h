/* What a link sends: envelopes, eager parts, bodies, clear-to-send and credit. */
#ifndef MSV_OPS_P2P_OUTGOING_H
#define MSV_OPS_P2P_OUTGOING_H

#include "ops/p2p/link.h"

void msv_link_send(msv_link *link, msv_transfer *transfer);
/* Sends what can be sent now. */
void msv_link_pump(msv_link *link);

/* Sends a packet of the link's own, unless that has to wait. On a node, its text is at most
 * MSV_RING_MIN_PIECE bytes. */
bool msv_link_tell(msv_link *link, unsigned kind, uint32_t subject, uint64_t total, const char *text);

/* Between nodes: sends a last packet, which MPI completes once the peer has taken in all before it. Call it
 * until it gives true. */
bool msv_link_flush(msv_link *link);

#endif
