#include "ops/handshake/state.h"

/* A rank that has failed, or has met one, has a signature that proves nothing. */
void msv_handshake_conflict(msv_handshake *handshake, msv_party other) {
    if (msv_conflict_tolerate(handshake->call, &handshake->agreed, handshake->call->comm->collective_count,
                              &other))
        return;
    handshake->flags |= MSV_RECORD_MISMATCH;
    if (other.name && !(handshake->flags & MSV_RECORD_FAILED))
        msv_conflict_end_job(handshake->call, handshake->own, handshake->call->comm->collective_count,
                             &other);
}

bool msv_handshake_hear_if_posted(const msv_comm *comm, msv_handshake *handshake, int local) {
    const msv_cell *cell = msv_group_cell(&comm->group, local);
    handshake->late = comm->group.locals[local].rank;
    if (!msv_group_has(&comm->group, cell))
        return false;
    msv_handshake_hear(comm, handshake, local, cell);
    return true;
}
