/* Operations under way, and waiting for them. A blocking call keeps its request on the stack. */
#ifndef MSV_OPS_REQUEST_REQUEST_H
#define MSV_OPS_REQUEST_REQUEST_H

#include "ops/call/active.h"

#include <missive/buffer.h>

typedef struct msv_request_kind {
    /* Polls just what the request waits for. Without it, a wait polls everything each time. */
    void (*advance)(msv_request *request);
    /* Gives the status of a request that the program finishes. It raises no error. */
    msv_status (*finish)(msv_request *request);
} msv_request_kind;

struct msv_request {
    const msv_request_kind *kind;
    msv_call *call;
    size_t pending; /* parts that are not yet done */
};

/* Advances everything of this rank's a little. */
void msv_progress(msv_context *context);

/* The same, on behalf of a call of the program. */
void msv_progress_in(const msv_call *call);

/* Polls once if anything is under way beyond the caller's `own` transfers. A loop of calls that never have to
 * wait would otherwise starve the requests that its end depends on. */
MSV_INLINE void msv_advance_others(const msv_call *call, size_t own) {
    const msv_context *context = call->comm->context;
    if (MSV_UNLIKELY(context->transfers > own || !msv_list_empty(&context->collecting)))
        msv_progress_in(call);
}

/* Waits, on behalf of `call`, until all of the requests are done, or any. NULL entries are skipped. */
typedef enum msv_await_mode { MSV_AWAIT_ALL, MSV_AWAIT_ANY } msv_await_mode;
void msv_await_many(msv_call *call, msv_request *const *requests, size_t count, msv_await_mode mode);

static inline void msv_await(msv_call *call, msv_request *request) {
    if (request->pending)
        msv_await_many(call, &request, 1, MSV_AWAIT_ALL);
}

/* One poll by a call that does not wait. It gives the core away if such polls keep finding nothing. */
void msv_poll(msv_call *call);

/* ---- Requests that outlive their call ---- */

typedef enum msv_keeping {
    MSV_KEEP_SOURCE, /* a value is copied; other memory is only referred to */
    MSV_KEEP_TARGET,
    MSV_KEEP_TABLE /* counts and the like, which are always copied */
} msv_keeping;

/* 0 also for a descriptor that is wrong, which its operation reports later. */
MSV_INLINE size_t msv_copied_bytes(const msv_buffer *buffer, msv_keeping keeping) {
    const bool copied =
        buffer->form == MSV_FORM_VALUE || (buffer->form == MSV_FORM_SPAN && keeping == MSV_KEEP_TABLE);
    return copied && buffer->data && buffer->count <= (SIZE_MAX >> 33) ? buffer->count * buffer->size : 0;
}

/* The extra bytes that msv_request_keep needs for this buffer. */
MSV_INLINE size_t msv_keep_bytes(const msv_buffer *buffer, msv_keeping keeping) {
    const size_t bytes = msv_copied_bytes(buffer, keeping);
    return bytes
               ? msv_round_up(bytes + msv_alignment_of(buffer->size, buffer->data) - 1, _Alignof(max_align_t))
               : 0;
}

/* A request of `size` bytes that opens with an msv_request, has one part pending and has its own copy of
 * `call`. Its active is the caller's to open. Raises the error and gives NULL. */
void *msv_request_new(msv_call *call, const msv_request_kind *kind, size_t size, size_t extra);
void msv_request_keep_slowly(msv_request *request, msv_buffer *buffer, msv_keeping keeping);

/* Makes a descriptor stay valid as long as the request. */
MSV_INLINE void msv_request_keep(msv_request *request, msv_buffer *buffer, msv_keeping keeping) {
    if (MSV_UNLIKELY(buffer->layout || msv_copied_bytes(buffer, keeping)))
        msv_request_keep_slowly(request, buffer, keeping);
}

/* Has `then` run when the program finishes the request; it may change the status. */
void msv_request_then(msv_request *request, void (*then)(void *state, msv_status *status), void *state);
/* Gives the status of a request that is done, and frees it. */
msv_status msv_request_finish(msv_request *request);

enum { MSV_KEPT_LAYOUTS = 8 };

/* What precedes such a request in memory. */
typedef struct msv_started {
    msv_active_op active;
    msv_call call;
    uint64_t profile_row; /* of the start, or 0 */
    size_t bytes;
    char *extra;
    void (*then)(void *state, msv_status *status);
    void *then_state;
    size_t layout_count;
    const msv_layout *layouts[MSV_KEPT_LAYOUTS];
    _Alignas(max_align_t) msv_request request;
} msv_started;

static inline msv_active_op *msv_request_active(msv_request *request) {
    return &MSV_CONTAINER(request, msv_started, request)->active;
}

#endif
