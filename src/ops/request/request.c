/* Requests that outlive their call. */
#include "ops/request/request.h"

#include "data/region.h"
#include "ops/profile/profile.h"

static msv_started *started_of(msv_request *request) {
    return MSV_CONTAINER(request, msv_started, request);
}

void *msv_request_new(msv_call *call, const msv_request_kind *kind, size_t size, size_t extra) {
    const size_t head = msv_round_up(offsetof(msv_started, request) + size, _Alignof(max_align_t));
    msv_started *started = msv_pool_take(&call->comm->context->pool, head + extra);
    if (!started) {
        msv_call_out_of_memory(call, head + extra);
        return NULL;
    }
    msv_call_keep(&started->call, call);
    started->bytes = head + extra;
    started->extra = (char *)started + head;
    started->then = NULL;
    started->layout_count = 0;
    started->request = (msv_request){kind, &started->call, 1};
    started->profile_row = MSV_UNLIKELY(call->guard) ? msv_profile_current() : 0;
    msv_active_init(&started->active, &started->call);
    return &started->request;
}

void msv_request_keep_slowly(msv_request *request, msv_buffer *buffer, msv_keeping keeping) {
    msv_started *started = started_of(request);
    const size_t bytes = msv_copied_bytes(buffer, keeping);
    if (bytes) {
        /* The copy's address, like the original's, tells an operator's alignment. */
        char *const end = started->extra + msv_keep_bytes(buffer, keeping);
        started->extra += -(uintptr_t)started->extra % msv_alignment_of(buffer->size, buffer->data);
        const msv_region region = {buffer->data, buffer->layout, bytes, MSV_BYTE_TYPE};
        msv_region_read(&region, 0, started->extra, bytes);
        buffer->data = started->extra;
        buffer->layout = NULL;
        started->extra = end;
    } else {
        msv_layout_retain(buffer->layout);
        started->layouts[started->layout_count++] = buffer->layout;
    }
}

void msv_request_then(msv_request *request, void (*then)(void *state, msv_status *status), void *state) {
    started_of(request)->then = then;
    started_of(request)->then_state = state;
}

MSV_INLINE void release(msv_started *started) {
    for (size_t i = 0; i < started->layout_count; i++)
        msv_layout_release(started->layouts[i]);
    msv_pool_give(&started->call.comm->context->pool, started, started->bytes);
}

static MSV_NOINLINE msv_status finish_slowly(msv_started *started) {
    msv_status status = msv_call_leave(&started->call, started->request.kind->finish(&started->request));
    if (started->then)
        started->then(started->then_state, &status);
    if (started->profile_row)
        msv_profile_add_bytes(started->call.comm->context, started->profile_row, status.bytes);
    release(started);
    return status;
}

msv_status msv_request_finish(msv_request *request) {
    msv_started *started = started_of(request);
    msv_active_close(&started->active);
    if (MSV_UNLIKELY(started->call.error || started->then || started->profile_row))
        return finish_slowly(started);
    const msv_status status = request->kind->finish(request);
    release(started);
    return msv_status_copy(&status);
}
