/* What a link sends: envelopes, eager parts, bodies, clear-to-send and credit. */
#ifndef MSV_OPS_P2P_OUTGOING_H
#define MSV_OPS_P2P_OUTGOING_H

#include "ops/p2p/link.h"

void msv_link_send(msv_link *link, msv_transfer *transfer);
/* Sends what can be sent now. */
void msv_link_pump(msv_link *link);
/* Says whether the peer has taken in all that this link has sent through MPI. Call it until it has. */
bool msv_link_flush(msv_link *link);

#endif
