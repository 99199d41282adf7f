/* Passing an arena's descriptor to a peer that may not open it through /proc, as from another user or process
 * namespace. The Unix sockets have abstract names, which leave nothing behind, and each end checks that the
 * other belongs to the same user. No call waits for a peer, so the caller orders them. */
#ifndef MSV_TRANSPORT_NODE_HANDOVER_H
#define MSV_TRANSPORT_NODE_HANDOVER_H

#include "transport/node/arena.h"

/* Gives a socket for the arena with that identity, or -1. Its slot tells one communicator's from another's.
 */
int msv_handover_listen(uint64_t identity, int slot);
/* Says whether the descriptor is on its way to a peer that listens. */
bool msv_handover_give(const msv_arena *arena, uint64_t identity, int slot);
/* Gives a descriptor that has been given, and the identity that came with it; or -1 if there is no more. */
int msv_handover_take(int listener, uint64_t *identity);

#endif
