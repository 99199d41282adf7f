/* Requests that outlive their call. */
#ifndef MSV_OPS_REQUEST_REQUEST_H
#define MSV_OPS_REQUEST_REQUEST_H

#include "ops/check/checksum.h"
#include "ops/profile/profile.h"
#include "ops/request/helper.h"
#include "ops/request/progress.h"

MSV_INLINE void msv_active_init(msv_active_op *active, const msv_request *request) {
    active->request = request;
    active->checksums = NULL;
    active->is_pinned = false;
}

/* Once the operation has started, so that its kind can list its buffers. */
MSV_INLINE void msv_active_open(msv_active_op *active) {
    const msv_comm *comm = active->request->call->comm;
    msv_context *context = comm->context;
    if (MSV_UNLIKELY(comm->spans) && active->request->pending)
        msv_helper_poll_mpi(context);
    msv_list_append(&context->active, &active->in_context);
    MSV_SET_HINT(context->doorbell->has_active, true);
}

/* Tells peers whether ringing could help. The transfers of a plan whose begin failed belong to nothing
 * active. */
MSV_INLINE void msv_show_pending(msv_context *context) {
    MSV_SET_HINT(context->doorbell->has_active, !msv_list_empty(&context->active) || context->transfers);
}

/* Once it is done. If a buffer has changed under MISSIVE_CHECK, this raises the error on its call. */
MSV_INLINE void msv_active_close(msv_active_op *active) {
    if (MSV_UNLIKELY(active->checksums))
        msv_checksums_remove(active);
    if (MSV_UNLIKELY(active->is_pinned))
        msv_pins_remove(active);
    msv_list_remove(&active->in_context);
    msv_show_pending(active->request->call->comm->context);
}

typedef struct msv_kept_layout {
    const msv_layout *layout;
    struct msv_kept_layout *next;
} msv_kept_layout;

/* What precedes such a request in memory. */
typedef struct msv_started {
    msv_active_op active;
    msv_call call;
    uint64_t profile_row; /* of the start, or 0 */
    size_t bytes;
    char *extra;
    msv_kept_layout *layouts; /* in the extra bytes */
    bool is_bare;             /* finishing it does nothing but make its status */
    _Alignas(max_align_t) msv_request request;
} msv_started;

static inline msv_active_op *msv_request_active(msv_request *request) {
    return &MSV_CONTAINER(request, msv_started, request)->active;
}

/* A value is always copied. So is a table, such as counts; other memory is only referred to. */
typedef enum msv_keeping { MSV_KEEP_DATA, MSV_KEEP_TABLE } msv_keeping;

/* 0 also for a descriptor that is wrong, which its operation reports later. */
MSV_INLINE size_t msv_copied_bytes(const msv_buffer *buffer, msv_keeping keeping) {
    const bool copied =
        buffer->form == MSV_FORM_VALUE || (buffer->form == MSV_FORM_SPAN && keeping == MSV_KEEP_TABLE);
    const size_t most = buffer->form == MSV_FORM_VALUE ? PTRDIFF_MAX : SIZE_MAX >> 33;
    size_t bytes = 0;
    return copied && buffer->data && buffer->count <= most &&
                   !__builtin_mul_overflow(buffer->count, (size_t)buffer->size, &bytes) &&
                   bytes <= PTRDIFF_MAX
               ? bytes
               : 0;
}

/* The extra bytes that msv_request_keep needs for this buffer. */
MSV_INLINE size_t msv_keep_bytes(const msv_buffer *buffer, msv_keeping keeping) {
    const size_t bytes = msv_copied_bytes(buffer, keeping);
    return bytes            ? bytes + msv_alignment_of(buffer->size, buffer->data) - 1
           : buffer->layout ? sizeof(msv_kept_layout) + sizeof(void *) - 1
                            : 0;
}

/* A request of `size` bytes that opens with an msv_request, has one part pending and has its own copy of
 * `call`. The caller opens it as active. Raises the error and gives NULL. */
MSV_INLINE void *msv_request_new(msv_call *call, const msv_request_kind *kind, size_t size, size_t extra) {
    const size_t head = msv_round_up(offsetof(msv_started, request) + size, _Alignof(max_align_t));
    msv_started *started = msv_pool_take(&call->comm->context->pool, head + extra);
    if (!started) {
        msv_call_out_of_memory(call, head + extra);
        return NULL;
    }
    started->call = msv_call_copy(call);
    started->bytes = head + extra;
    started->extra = (char *)started + head;
    started->layouts = NULL;
    started->is_bare = false;
    started->request = (msv_request){kind, &started->call, 1};
    started->profile_row = MSV_UNLIKELY(call->is_guarded) ? msv_profile_current() : 0;
    msv_active_init(&started->active, &started->request);
    return &started->request;
}

void msv_request_keep_slowly(msv_request *request, msv_buffer *buffer, msv_keeping keeping);

/* Makes a descriptor stay valid as long as the request. */
MSV_INLINE void msv_request_keep(msv_request *request, msv_buffer *buffer, msv_keeping keeping) {
    if (MSV_UNLIKELY(buffer->layout || msv_copied_bytes(buffer, keeping)))
        msv_request_keep_slowly(request, buffer, keeping);
}

/* Gives the status of a request that is done, and frees it. */
msv_status msv_request_finish(msv_request *request);

/* For a request whose kind has nothing to free or to write when it is finished. */
MSV_INLINE void msv_request_mark_bare(msv_request *request) {
    msv_started *started = MSV_CONTAINER(request, msv_started, request);
    started->is_bare = !started->layouts && !started->profile_row;
}

/* msv_request_finish, for a caller that needs only the error. */
MSV_INLINE msv_code msv_request_discard(msv_request *request) {
    msv_started *started = MSV_CONTAINER(request, msv_started, request);
    if (MSV_UNLIKELY(!started->is_bare))
        return msv_request_finish(request).error;
    MSV_ASSERT(!request->pending);
    msv_active_close(&started->active);
    const msv_code error = (msv_code)started->call.error;
    msv_pool_give(&started->call.comm->context->pool, started, started->bytes);
    return error;
}

static inline msv_status msv_no_message(void) {
    return (msv_status){.source = MSV_NOBODY, .tag = MSV_ANY};
}

#endif
