/* Memory that is kept from one operation to the next. */
#ifndef MSV_OPS_CALL_SCRATCH_H
#define MSV_OPS_CALL_SCRATCH_H

#include "ops/call/call.h"

/* Grows it, without keeping its content. Raises the error and gives NULL. */
static inline char *msv_scratch_take(msv_call *call, msv_scratch *scratch, size_t bytes) {
    if (scratch->data && bytes <= scratch->capacity)
        return scratch->data;
    msv_free(scratch->data);
    bytes = msv_max_size(bytes, 4096);
    scratch->data = msv_allocate_aligned(bytes, MSV_LINE);
    scratch->capacity = scratch->data ? bytes : 0;
    if (!scratch->data)
        msv_call_out_of_memory(call, bytes);
    return scratch->data;
}

/* Frees it if it is over 1 MiB. */
MSV_INLINE void msv_scratch_trim(msv_scratch *scratch) {
    if (MSV_UNLIKELY(scratch->capacity > 1 << 20)) {
        msv_free(scratch->data);
        *scratch = (msv_scratch){0};
    }
}

#endif
