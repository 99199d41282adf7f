/* What all collectives share. Each is written once, as steps that can be resumed. A communicator runs
 * them one at a time, in the order started; a blocking call keeps its own on the stack. */
#ifndef MSV_OPS_COLL_ENGINE_H
#define MSV_OPS_COLL_ENGINE_H

#include "ops/coll/handshake.h"
#include "ops/request/request.h"

typedef enum msv_phase {
    MSV_PHASE_QUEUED,
    MSV_PHASE_SIZING, /* a handshake that only carries counts */
    MSV_PHASE_HANDSHAKE,
    MSV_PHASE_COUNTING,   /* counts that no handshake could carry */
    MSV_PHASE_CONFIRMING, /* that no rank has failed since the handshake */
    MSV_PHASE_MOVING
} msv_phase;

typedef struct msv_coll {
    msv_request request;
    bool (*step)(struct msv_coll *collective); /* says whether it is done */
    msv_list in_queue;
    uint8_t phase;
    bool has_spun;
    uint16_t flags; /* that this rank raises in each handshake */
    msv_signature signature;
    msv_type type; /* of the status */
    size_t arrived;
    msv_handshake handshake;
} msv_coll;

extern const msv_request_kind msv_coll_kind;

MSV_INLINE void msv_coll_init(msv_coll *collective, bool (*step)(msv_coll *), bool blocking) {
    collective->step = step;
    collective->phase = MSV_PHASE_QUEUED;
    collective->has_spun = false;
    collective->flags = blocking ? 0 : MSV_RECORD_POLLS;
    collective->type = MSV_BYTE_TYPE;
    collective->arrived = 0;
}

/* When its turn has come. */
MSV_INLINE void msv_coll_sign(msv_coll *collective, uint32_t operation, int root) {
    const msv_call *call = collective->request.call;
    call->comm->collective_count++;
    collective->signature = (msv_signature){operation, root, call->fingerprint, 0, MSV_ANY_BYTES};
    collective->handshake.diagnosing = false;
}

/* Under MISSIVE_COLLECTIVES=mpi: as if every rank had agreed, and nothing had been carried. */
void msv_coll_skip_handshake(msv_coll *collective);

/* After msv_handshake_begin. */
MSV_INLINE void msv_coll_post(msv_coll *collective, unsigned flags, size_t length,
                              const msv_reducer *reducer) {
    const msv_call *call = collective->request.call;
    msv_handshake_post(call->comm, &collective->handshake, &collective->signature,
                       flags | collective->flags | (call->error ? MSV_RECORD_FAILED : 0U), length, reducer);
}

/* Has the ranks tell each other what went wrong, and raises it. */
msv_verdict msv_coll_diagnose(msv_coll *collective);

MSV_INLINE msv_verdict msv_coll_poll(msv_coll *collective) {
    msv_handshake *handshake = &collective->handshake;
    if (!msv_handshake_poll(collective->request.call->comm, handshake))
        return MSV_PENDING;
    return MSV_LIKELY(msv_handshake_is_clean(handshake) && !handshake->diagnosing)
               ? MSV_AGREED
               : msv_coll_diagnose(collective);
}

/* Called before large data moves. An error since the handshake has already ended the job, unless some rank
 * has errors returned: only then does this start another handshake. Poll for the verdict either way. */
void msv_coll_confirm(msv_coll *collective);

/* Whether all ranks are inside a blocking call, and so may block inside MPI. */
static inline bool msv_coll_may_block(const msv_coll *collective) {
    const msv_comm *comm = collective->request.call->comm;
    return !(collective->handshake.flags & MSV_RECORD_POLLS) && (comm->spans || !comm->host.crowded);
}

/* Queues a collective, and advances it as far as it goes without waiting. */
void msv_coll_launch(msv_coll *collective);
/* Queues a blocking one, and waits for it. */
void msv_coll_block(msv_coll *collective);
void msv_coll_advance(msv_comm *comm);

/* Frees large scratch memory. */
MSV_INLINE void msv_coll_tidy(msv_comm *comm) {
    if (MSV_UNLIKELY(comm->staged_in.data || comm->staged_out.data)) {
        msv_scratch_trim(&comm->staged_in);
        msv_scratch_trim(&comm->staged_out);
    }
}

/* The start of a blocking call: whether it is its turn, so that it may open at once. */
MSV_INLINE bool msv_coll_is_next(msv_coll *collective, msv_call *call) {
    collective->request.call = call;
    return MSV_LIKELY(msv_list_empty(&call->comm->collectives));
}

/* A short spin after handshake. Says whether every rank has been heard. */
MSV_INLINE bool msv_coll_spin(msv_coll *collective) {
    msv_comm *comm = collective->request.call->comm;
    collective->has_spun = true;
    for (unsigned polls = comm->quick_polls; !msv_handshake_poll(comm, &collective->handshake); polls--) {
        if (polls == 0)
            return false;
        if (comm->flat)
            msv_cpu_relax();
    }
    return true;
}

/* Whether within that spin all ranks agreed, and all data was carried. */
MSV_INLINE bool msv_coll_carried_soon(msv_coll *collective) {
    msv_advance_others(collective->request.call, 0);
    return msv_coll_spin(collective) &&
           !(collective->handshake.flags & (MSV_RECORD_FAILED | MSV_RECORD_MISMATCH | MSV_RECORD_NO_DATA));
}

MSV_INLINE msv_status msv_coll_status(const msv_coll *collective) {
    const size_t bytes = collective->request.call->error ? 0 : collective->arrived;
    return (msv_status){.count = msv_elements_in(bytes, collective->type),
                        .bytes = bytes,
                        .error = (msv_code)collective->request.call->error};
}

/* Sets up a handshake alone, to be launched or blocked on. */
void msv_meeting_init(msv_coll *meeting, msv_call *call);

#endif
