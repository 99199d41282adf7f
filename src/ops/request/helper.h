/* The progress thread, which advances a rank's operations while the rank is outside Missive. It sleeps until
 * a peer on the node has waited for this rank. Where MPI lets it call, it also polls while something is
 * pending between nodes. */
#ifndef MSV_OPS_REQUEST_HELPER_H
#define MSV_OPS_REQUEST_HELPER_H

#include "ops/call/context.h"

/* Each does nothing if that is so already. If no thread can be had, the rank goes without. */
void msv_helper_start(msv_context *context);
void msv_helper_stop(msv_context *context);

/* For an operation that is left pending between nodes. */
static inline void msv_helper_poll_mpi(msv_context *context) {
    if (context->concurrent && !MSV_HINT(context->helper_polls)) {
        MSV_SET_HINT(context->helper_polls, true);
        msv_doorbell_call_helper(context->doorbell);
    }
}

#endif
