#include "ops/call/workspace.h"

void *msv_workspace_take_slowly(msv_workspace *work, size_t count, size_t size) {
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || __builtin_add_overflow(bytes, MSV_LINE, &bytes))
        bytes = SIZE_MAX;
    void **block = msv_allocate_aligned(bytes, MSV_LINE);
    if (!block) {
        msv_call_out_of_memory(work->call, bytes);
        return NULL;
    }
    *block = work->blocks;
    work->blocks = block;
    return (char *)block + MSV_LINE;
}
