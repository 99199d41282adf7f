/* Waiting for requests, and polling without a wait. */
#ifndef MSV_OPS_REQUEST_PROGRESS_H
#define MSV_OPS_REQUEST_PROGRESS_H

#include "ops/call/request.h"

/* Advances everything of this rank's a little, on behalf of a call of the program. */
void msv_progress_in(const msv_call *call);

/* Polls once if anything is under way beyond the caller's `own` transfers. A loop of calls that never have to
 * wait would otherwise starve the requests that its end depends on. */
MSV_INLINE void msv_advance_others(const msv_call *call, size_t own) {
    const msv_context *context = call->comm->context;
    if (MSV_UNLIKELY(context->transfers > own || !msv_list_empty(&context->collecting)))
        msv_progress_in(call);
}

/* Waits, on behalf of `call`, until all of the requests are done, or any. NULL entries are skipped. */
void msv_await_many(msv_call *call, msv_request *const *requests, size_t count, msv_await_mode mode);

static inline void msv_await(msv_call *call, msv_request *request) {
    if (request->pending)
        msv_await_many(call, &request, 1, MSV_AWAIT_ALL);
}

/* Polls until `patience` more polls in a row have found nothing, or for a bounded time. */
void msv_take_in(const msv_call *call, size_t patience);

/* For a call that tests these requests, which may be none, and does not wait. It takes in all that has
 * arrived. If such calls keep finding nothing, it rings the peers and may give the core away. */
void msv_poll(msv_call *call, msv_request *const *requests, size_t count);

#endif
