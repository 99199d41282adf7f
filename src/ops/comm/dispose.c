/* Freeing from a destructor, which may run after msv_finalize, or on one rank alone while an exception
 * unwinds it. */
#include "ops/comm/life.h"

void msv_await_unwinding(msv_call *call, msv_request *request) {
    enum { PATIENCE = 5 };
    const uint32_t notice = call->comm->context->settings.wait_notice;
    const unsigned seconds = notice && notice < PATIENCE ? notice : PATIENCE;
    for (const double start = msv_time(); request->pending && msv_time() - start < seconds;)
        msv_poll(call, &request, 1);
    if (!request->pending)
        return;
    char begun[MSV_ERROR_TEXT / 4] = "";
    msv_call_describe(request->call, begun, sizeof begun);
    msv_comm_set_mode(call->comm, MSV_ERRORS_ABORT);
    msv_call_fail(call, MSV_ERR_DEADLOCK,
                  "an exception came between %s and its end, and the peers have not done their part in %u s",
                  begun, seconds);
}

/* No status could return an error, so the rank leaves as one does whose errors end the job. */
static void leave_unwound(msv_comm *comm) {
    msv_context_lock(comm->context);
    msv_comm_set_mode(comm, MSV_ERRORS_ABORT);
    comm->runs_ahead = comm->size > 1;
    comm->is_unwound = true;
    msv_context_unlock(comm->context);
}

void msv_comm_let_go(msv_comm *comm, bool unwinding, const char *name, msv_site site) {
    if (!comm || msv_comm_is_over(comm))
        return;
    if (unwinding)
        leave_unwound(comm);
    (void)msv_comm_close(&comm, name, site);
}

void msv_comm_dispose(msv_comm *comm, bool unwinding, msv_site site) {
    if (!comm || comm->allocated)
        msv_comm_let_go(comm, unwinding, "msv_comm_dispose", site);
    else if (!unwinding && !msv_comm_is_over(comm) && !comm->closed_leniently)
        msv_finalize_at(site);
}
