/* What all collectives share. Each is written once, as steps that can be resumed. A communicator runs
 * them one at a time, in the order started; a blocking call keeps its own on the stack. */
#ifndef MSV_OPS_COLLECTIVE_H
#define MSV_OPS_COLLECTIVE_H

#include "ops/opening.h"
#include "ops/request.h"

typedef enum msv_phase {
    MSV_PHASE_QUEUED,
    MSV_PHASE_SIZING, /* an opening that only carries counts */
    MSV_PHASE_OPENING,
    MSV_PHASE_COUNTING,   /* counts that no opening could carry */
    MSV_PHASE_CONFIRMING, /* that no rank has failed since the opening */
    MSV_PHASE_MOVING
} msv_phase;

typedef struct msv_collective {
    msv_request request;
    bool (*step)(struct msv_collective *collective); /* says whether it is done */
    msv_list in_queue;
    uint8_t phase;
    bool has_spun;
    uint16_t flags; /* that this rank raises in each opening */
    msv_signature signature;
    msv_type type; /* of the status */
    size_t arrived;
    msv_opening opening;
} msv_collective;

extern const msv_request_kind msv_collective_kind;

MSV_INLINE void msv_collective_init(msv_collective *collective, bool (*step)(msv_collective *),
                                    bool blocking) {
    collective->step = step;
    collective->phase = MSV_PHASE_QUEUED;
    collective->has_spun = false;
    collective->flags = blocking ? 0 : MSV_RECORD_POLLS;
    collective->type = MSV_BYTE_TYPE;
    collective->arrived = 0;
}

/* When its turn has come. */
MSV_INLINE void msv_collective_sign(msv_collective *collective, uint32_t operation, int root) {
    const msv_call *call = collective->request.call;
    call->comm->collective_count++;
    collective->signature = (msv_signature){operation, root, call->fingerprint, 0, MSV_ANY_BYTES};
    collective->opening.diagnosing = false;
}

/* Under MISSIVE_COLLECTIVES=mpi: as if every rank had agreed, and nothing had been carried. */
void msv_collective_skip_opening(msv_collective *collective);

/* After msv_opening_begin. */
MSV_INLINE void msv_collective_post(msv_collective *collective, unsigned flags, size_t length,
                                    const msv_reducer *reducer) {
    const msv_call *call = collective->request.call;
    msv_opening_post(call->comm, &collective->opening, &collective->signature,
                     flags | collective->flags | (call->error ? MSV_RECORD_FAILED : 0U), length, reducer);
}

/* Has the ranks tell each other what went wrong, and raises it. */
msv_verdict msv_collective_diagnose(msv_collective *collective);

MSV_INLINE msv_verdict msv_collective_poll(msv_collective *collective) {
    msv_opening *opening = &collective->opening;
    if (!msv_opening_poll(collective->request.call->comm, opening))
        return MSV_PENDING;
    return MSV_LIKELY(msv_opening_is_clean(opening) && !opening->diagnosing)
               ? MSV_AGREED
               : msv_collective_diagnose(collective);
}

/* Called before large data moves. An error since the opening has already ended the job, unless some rank
 * has errors returned: only then does this start another opening. Poll for the verdict either way. */
void msv_collective_confirm(msv_collective *collective);

/* Whether all ranks are inside a blocking call, and so may block inside MPI. */
static inline bool msv_collective_may_block(const msv_collective *collective) {
    const msv_comm *comm = collective->request.call->comm;
    return !(collective->opening.flags & MSV_RECORD_POLLS) && (comm->spans || !comm->host.crowded);
}

/* Queues a collective, and advances it as far as it goes without waiting. */
void msv_collective_launch(msv_collective *collective);
/* Queues a blocking one, and waits for it. */
void msv_collective_block(msv_collective *collective);
void msv_collectives_advance(msv_comm *comm);

/* Frees large scratch memory. */
MSV_INLINE void msv_collective_tidy(msv_comm *comm) {
    if (MSV_UNLIKELY(comm->staged_in.data || comm->staged_out.data)) {
        msv_scratch_trim(&comm->staged_in);
        msv_scratch_trim(&comm->staged_out);
    }
}

/* The start of a blocking call: whether it is its turn, so that it may open at once. */
MSV_INLINE bool msv_collective_is_next(msv_collective *collective, msv_call *call) {
    collective->request.call = call;
    return MSV_LIKELY(msv_list_empty(&call->comm->collectives));
}

/* A short spin after opening. Says whether every rank has been heard. */
MSV_INLINE bool msv_collective_spin(msv_collective *collective) {
    msv_comm *comm = collective->request.call->comm;
    collective->has_spun = true;
    for (unsigned polls = comm->quick_polls; !msv_opening_poll(comm, &collective->opening); polls--) {
        if (polls == 0)
            return false;
        if (comm->flat)
            msv_cpu_relax();
    }
    return true;
}

/* Whether within that spin all ranks agreed, and all data was carried. */
MSV_INLINE bool msv_collective_carried_soon(msv_collective *collective) {
    msv_advance_others(collective->request.call, 0);
    return msv_collective_spin(collective) &&
           !(collective->opening.flags & (MSV_RECORD_FAILED | MSV_RECORD_MISMATCH | MSV_RECORD_NO_DATA));
}

MSV_INLINE msv_status msv_collective_status(const msv_collective *collective) {
    const size_t bytes = collective->request.call->error ? 0 : collective->arrived;
    return (msv_status){.count = msv_elements_in(bytes, collective->type),
                        .bytes = bytes,
                        .error = (msv_code)collective->request.call->error};
}

/* Sets up an opening step alone, to be launched or blocked on. */
void msv_meeting_init(msv_collective *meeting, msv_call *call);

#endif
