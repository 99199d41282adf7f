/* Memory that lasts for one call. A small call finds all of it on the stack. */
#ifndef MSV_OPS_CALL_WORKSPACE_H
#define MSV_OPS_CALL_WORKSPACE_H

#include "base/memory.h"
#include "ops/call/call.h"

enum { MSV_WORKSPACE_LOCAL = 8192 };

typedef struct msv_workspace {
    msv_call *call;
    size_t used;
    void **blocks; /* from the heap; each opens with the address of the one before */
    _Alignas(MSV_LINE) char local[MSV_WORKSPACE_LOCAL];
} msv_workspace;

static inline void msv_workspace_open(msv_workspace *work, msv_call *call) {
    work->call = call;
    work->used = 0;
    work->blocks = NULL;
}

void *msv_workspace_take_slowly(msv_workspace *work, size_t count, size_t size);

/* Raises the error and gives NULL. */
MSV_INLINE void *msv_workspace_take(msv_workspace *work, size_t count, size_t size) {
    size_t bytes = 0;
    if (MSV_UNLIKELY(__builtin_mul_overflow(count, size, &bytes) || bytes > MSV_WORKSPACE_LOCAL - work->used))
        return msv_workspace_take_slowly(work, count, size);
    void *block = work->local + work->used;
    work->used += msv_round_up(bytes, _Alignof(max_align_t));
    return block;
}

static inline void msv_workspace_close(msv_workspace *work) {
    while (work->blocks) {
        void **block = work->blocks;
        work->blocks = *block;
        msv_free(block);
    }
}

#endif
