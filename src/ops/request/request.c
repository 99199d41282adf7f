#include "ops/request/request.h"

#include "ops/call/container.h"

static msv_started *started_of(msv_request *request) {
    return MSV_CONTAINER(request, msv_started, request);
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
    } else if (!msv_buffer_is_vector(buffer)) {
        msv_layout_retain(buffer->layout);
        msv_kept_layout *kept =
            (msv_kept_layout *)(void *)(started->extra + -(uintptr_t)started->extra % sizeof(void *));
        *kept = (msv_kept_layout){buffer->layout, started->layouts};
        started->layouts = kept;
        started->extra = (char *)(kept + 1);
    }
}

msv_status msv_request_finish(msv_request *request) {
    msv_started *started = started_of(request);
    msv_context *context = started->call.comm->context;
    MSV_ASSERT(!request->pending);
    msv_active_close(&started->active);
    const msv_status status = msv_call_leave(&started->call, request->kind->finish(request));
    if (MSV_UNLIKELY(started->profile_row))
        msv_profile_add_bytes(context, started->profile_row, status.bytes);
    for (const msv_kept_layout *kept = started->layouts; kept; kept = kept->next)
        msv_layout_release(kept->layout);
    msv_pool_give(&context->pool, started, started->bytes);
    return msv_status_copy(&status);
}
