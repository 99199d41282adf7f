/* What the calls on messages share. */
#ifndef MSV_DROPIN_CALLS_MESSAGES_H
#define MSV_DROPIN_CALLS_MESSAGES_H

#include "dropin/frame/token.h"
#include "ops/p2p/message.h"

/* Missive's own tags on a served communicator: neighbourhood collectives count down from the first, and
 * messages that a matched probe has taken from the second. */
enum { MSV_TAG_TOPOLOGY = MSV_TAG_FIRST, MSV_TAG_MATCHED = MSV_TAG_FIRST - 65536 };

/* Checks a peer and a tag, and translates MPI's constants. */
MSV_INLINE bool msv_mpi_address(msv_mpi_call *call, int peer, int tag, bool receives, msv_side *side) {
    side->peer = peer;
    side->tag = tag;
    if (MSV_UNLIKELY((unsigned)peer >= (unsigned)call->comm->size)) {
        if (peer != MPI_PROC_NULL && !(receives && peer == MPI_ANY_SOURCE))
            return msv_mpi_fail(call, MPI_ERR_RANK, "%s %d is out of range: \"%s\" has %d ranks",
                                receives ? "source" : "destination", peer, call->comm->name,
                                call->comm->size);
        side->peer = peer == MPI_PROC_NULL ? MSV_NOBODY : MSV_ANY;
    }
    if (MSV_UNLIKELY((unsigned)tag > (unsigned)msv_drop_in.max_tag)) {
        if (!receives || tag != MPI_ANY_TAG)
            return msv_mpi_fail(call, MPI_ERR_TAG, "tag %d is out of range: tags run from 0 to %d", tag,
                                msv_drop_in.max_tag);
        side->tag = MSV_ANY;
    }
    return true;
}

/* Ends a blocking call that has received into `capacity` bytes. */
MSV_INLINE int msv_mpi_leave_received(msv_mpi_call *call, msv_status *result, size_t capacity,
                                      MPI_Status *status) {
    if (MSV_UNLIKELY(result->error))
        result->bytes = capacity;
    if (status != MPI_STATUS_IGNORE)
        msv_mpi_write_status(status, result);
    const int error = msv_mpi_leave(call);
    return MSV_UNLIKELY(result->error) ? msv_mpi_raise(call->served, call->comm, MPI_ERR_TRUNCATE) : error;
}

/* Starts a message of that mode, and loads the token with it. Gives false if it has raised an error. */
bool msv_mpi_start_message(msv_mpi_call *call, msv_token *token, const msv_persistent *message);

/* Gives MPI back the handles of matched probes. */
void msv_matches_stop(void);

#endif
