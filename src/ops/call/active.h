/* An operation that outlives its call has the program's buffers on active until the program finishes it. The
 * context lists it, to report it if that never happens, and to keep vectors from moving under it. */
#ifndef MSV_OPS_CALL_ACTIVE_H
#define MSV_OPS_CALL_ACTIVE_H

#include "ops/call/pins.h"

typedef struct msv_active_op {
    msv_list in_context;
    msv_call *call; /* that started it, as the operation keeps it */
    void (*list_buffers)(const void *owner, msv_pinning *pinning);
    const void *owner;
    struct msv_checksum *checksums; /* see ops/checksum.h */
    struct msv_pin *pins;           /* see ops/call/pins.h */
    bool is_pinned;
} msv_active_op;

MSV_INLINE void msv_active_init(msv_active_op *active, msv_call *call) {
    active->call = call;
    active->checksums = NULL;
    active->is_pinned = false;
}

MSV_INLINE void msv_show_active(msv_context *context, bool any) {
    if (context->arena.shared)
        atomic_store_explicit(&context->arena.shared->wait_state.has_active, any, memory_order_relaxed);
}

/* Once the operation has started, so that `list_buffers` can look at it. */
MSV_INLINE void msv_active_open(msv_active_op *active, void (*list_buffers)(const void *, msv_pinning *),
                                const void *owner) {
    msv_context *context = active->call->comm->context;
    active->list_buffers = list_buffers;
    active->owner = owner;
    msv_list_append(&context->active, &active->in_context);
    msv_show_active(context, true);
}

void msv_checksums_remove(msv_active_op *active);
void msv_pins_remove(msv_active_op *active);

/* Once the operation is done. If a sealed buffer has changed, it raises the error on the active's call. */
MSV_INLINE void msv_active_close(msv_active_op *active) {
    if (MSV_UNLIKELY(active->checksums))
        msv_checksums_remove(active);
    if (MSV_UNLIKELY(active->is_pinned))
        msv_pins_remove(active);
    if (active->in_context.next == active->in_context.previous)
        msv_show_active(active->call->comm->context, false);
    msv_list_remove(&active->in_context);
}

#endif
