/* The part of a handshake between nodes. A leader collects its node's data, and exchanges records with the
 * other leaders. On the way, data is combined, scanned, or routed as frames. */
#ifndef MSV_OPS_HANDSHAKE_HOPS_H
#define MSV_OPS_HANDSHAKE_HOPS_H

#include "ops/handshake/state.h"

/* Sets what the handshakes of a communicator that spans nodes carry. */
void msv_hops_plan(msv_comm *comm, int largest_node);

/* A leader's two steps. Each says whether it is done. The payload is then the result for its node. */
bool msv_hops_collect(msv_comm *comm, msv_handshake *handshake);
bool msv_hops_exchange(msv_comm *comm, msv_handshake *handshake);

/* Notes where the parts lie in a result that is not combined. */
void msv_hops_find_parts(msv_comm *comm, msv_handshake *handshake, const char *result, size_t length);

#endif
