/* The engine that runs every collective. A communicator runs them one at a time, in the order started.
 *
 *     QUEUED -post-> HANDSHAKE -+-deliver-> done                     if it carried all the data
 *                               +-count-> COUNTING -prepare-> CONFIRMING -route-> MOVING -finish-> done
 *
 * If a rank has left the handshake early and not all data was carried, all post again.
 *
 * An algorithm supplies the arrows. It reads its arguments from plain descriptors, whoever made those. */
#ifndef MSV_OPS_COLL_ENGINE_H
#define MSV_OPS_COLL_ENGINE_H

#include "ops/coll/route.h"

#include <missive/collective.h>
#include <missive/reduce.h>

typedef struct msv_coll msv_coll;

/* Only `post` is required, and `prepare` if a rank may raise MSV_RECORD_NO_DATA. Errors go to the call. */
typedef struct msv_algorithm {
    void (*post)(msv_coll *coll);    /* checks the arguments, and starts the handshake */
    void (*deliver)(msv_coll *coll); /* takes the data that the handshake carried */
    void (*count)(msv_coll *coll);   /* reads the counts that it carried, or fetches them */
    void (*prepare)(msv_coll *coll); /* sizes the destination and chooses a route; or posts again */
    void (*finish)(msv_coll *coll);
    bool needs_all; /* even if no data is left after a handshake that some rank has left early */
} msv_algorithm;

typedef struct msv_coll_args {
    msv_operation operation;
    msv_op op; /* 0 unless it is a reduction */
    int root;
    const msv_buffer *send, *recv;     /* the same in a broadcast */
    const msv_counts_options *counts;  /* of a v-form that moves data; may be NULL */
    const msv_reduce_options *options; /* of a reduction; may be NULL */
    bool may_leave; /* once this rank's part is done; the caller does not rely on all ranks being here */
} msv_coll_args;

typedef enum msv_phase {
    MSV_PHASE_QUEUED,
    MSV_PHASE_HANDSHAKE,
    MSV_PHASE_COUNTING,
    MSV_PHASE_CONFIRMING, /* that no rank has failed since the handshake */
    MSV_PHASE_MOVING
} msv_phase;

struct msv_coll {
    msv_request request;
    const msv_algorithm *algorithm;
    msv_coll_args args;
    void *owner; /* of an algorithm with state of its own, or of a series */
    /* May set the struct up for another collective, which keeps this one's place in the queue. */
    bool (*again)(msv_coll *coll);
    msv_list in_queue;
    uint8_t phase, mark_count;
    bool has_spun, is_fetching;
    bool is_repeated;          /* it posts again, and waits for all ranks this time */
    bool calls_program;        /* to combine, which the progress thread may not */
    msv_float_mode float_mode; /* of the thread that started it */
    uint16_t flags;            /* that this rank raises in each handshake */
    msv_signature signature;
    msv_handshake handshake;
    msv_operands data;
    msv_mark marks[3]; /* of the vectors that have been sized */
    const msv_route *route;
    msv_route_state routing;
};

extern const msv_request_kind msv_coll_kind;
/* For a kind that extends it. */
void msv_coll_advance_request(msv_request *request);
void msv_coll_list_edges(const msv_request *request, msv_edge_visitor *visit, void *state);

/* A handshake alone. */
extern const msv_algorithm msv_sync_algorithm;

/* ---- For algorithms ---- */

/* Takes the next place in the communicator's order. */
MSV_INLINE void msv_coll_sign(msv_coll *coll, uint32_t operation, int root) {
    const msv_call *call = coll->request.call;
    call->comm->collective_count += !coll->is_repeated;
    coll->signature = (msv_signature){operation, root, call->fingerprint, 0, MSV_ANY_BYTES};
    coll->handshake.diagnosing = false;
}

/* After msv_handshake_begin. */
MSV_INLINE void msv_coll_post(msv_coll *coll, unsigned flags, size_t length, const msv_reducer *reducer) {
    const msv_call *call = coll->request.call;
    coll->phase = MSV_PHASE_HANDSHAKE;
    msv_handshake_post(call, &coll->handshake, &coll->signature,
                       flags | coll->flags | (call->error ? MSV_RECORD_FAILED : 0U), length, reducer);
}

/* Under MISSIVE_COLLECTIVES=mpi: as if every rank had agreed, and nothing had been carried. */
void msv_coll_skip_handshake(msv_coll *coll);

/* Has MPI exchange counts that no handshake could carry. */
void msv_coll_fetch_counts(msv_coll *coll, msv_net_collective fetch);

/* Called before a buffer is sized, so that a collective that fails leaves a vector as it was. */
MSV_INLINE void msv_coll_mark(msv_coll *coll, const msv_buffer *buffer) {
    MSV_ASSERT(coll->mark_count < MSV_LENGTH(coll->marks));
    if (MSV_UNLIKELY(msv_buffer_is_vector(buffer)))
        coll->marks[coll->mark_count++] = msv_mark_of(buffer);
}

MSV_COLD void msv_coll_restore(msv_coll *coll);

static inline msv_bulk msv_coll_bulk(const msv_coll *coll) {
    return (msv_bulk){coll->request.call, coll->args.operation, coll->args.op,
                      coll->args.root,    &coll->handshake,     &coll->data};
}

/* ---- For callers ---- */

MSV_INLINE void msv_coll_init(msv_coll *coll, msv_call *call, const msv_algorithm *algorithm,
                              msv_coll_args args, bool blocking) {
    coll->request.call = call;
    coll->algorithm = algorithm;
    coll->args = args;
    coll->again = NULL;
    coll->phase = MSV_PHASE_QUEUED;
    coll->mark_count = 0;
    coll->has_spun = coll->is_repeated = false;
    coll->calls_program = args.op == MSV_CUSTOM;
    coll->flags = blocking ? 0 : MSV_RECORD_POLLS;
    coll->data.type = MSV_BYTE_TYPE;
    coll->data.arrived = 0;
}

/* Queues a collective as a request of that kind, and advances it as far as it goes without waiting. */
void msv_coll_launch(msv_coll *coll, const msv_request_kind *kind);
/* Queues a blocking one, and waits for it. */
void msv_coll_block(msv_coll *coll);
/* Advances a communicator's queue. */
void msv_coll_advance(msv_comm *comm);

/* The whole of a non-blocking call. It copies what the arguments refer to. Without memory for a request, it
 * tells the other ranks, which does wait for them, and gives NULL. */
msv_request *msv_coll_start(msv_comm *comm, const char *name, msv_site site, const msv_algorithm *algorithm,
                            const msv_coll_args *args);

/* A short spin after posting. Says whether every rank has been heard. */
MSV_INLINE bool msv_coll_spin(msv_coll *coll) {
    msv_comm *comm = coll->request.call->comm;
    coll->has_spun = true;
    for (unsigned polls = comm->quick_polls; !msv_handshake_poll(comm, &coll->handshake); polls--) {
        if (polls == 0)
            return false;
        if (comm->flat)
            msv_cpu_relax();
    }
    return true;
}

/* Whether within that spin all ranks agreed, and all data was carried. */
MSV_INLINE bool msv_coll_carried_soon(msv_coll *coll) {
    msv_advance_others(coll->request.call, 0);
    return msv_coll_spin(coll) &&
           !(coll->handshake.flags & (MSV_RECORD_FAILED | MSV_RECORD_MISMATCH | MSV_RECORD_NO_DATA));
}

MSV_INLINE void msv_coll_trim_scratch(msv_comm *comm) {
    msv_scratch_trim(&comm->staged_in);
    msv_scratch_trim(&comm->staged_out);
}

/* Runs a blocking collective. `post` and `deliver` are calls of its algorithm's two functions. As a macro's
 * arguments they are inlined with a constant operation, and a small call never enters the queue. */
#define MSV_COLL_RUN(coll, post, deliver)                                    \
    (MSV_LIKELY(msv_list_empty(&(coll)->request.call->comm->collectives)) && \
             ((post), msv_coll_carried_soon(coll))                           \
         ? ((deliver), msv_coll_trim_scratch((coll)->request.call->comm))    \
         : msv_coll_block(coll))

MSV_INLINE msv_status msv_coll_status(const msv_coll *coll) {
    const size_t bytes = coll->request.call->error ? 0 : coll->data.arrived;
    return (msv_status){.count = msv_elements_in(bytes, coll->data.type),
                        .bytes = bytes,
                        .error = (msv_code)coll->request.call->error};
}

/* A handshake alone, as a step of a call, checked even under MISSIVE_COLLECTIVES=mpi: whether every rank is
 * here, with the same fingerprint and no error. After it, all ranks may block inside MPI together. */
bool msv_synchronize(msv_call *call);

#endif
