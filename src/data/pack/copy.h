/* Copying bytes, with the shortest copies done in line. */
#ifndef MSV_DATA_PACK_COPY_H
#define MSV_DATA_PACK_COPY_H

#include "base/compiler.h"

#include <string.h>

// NOLINTBEGIN(clang-analyzer-core.NonNullParamChecker): a pointer is NULL only where there are no bytes
/* memcpy that takes NULL with a length of 0. */
MSV_INLINE void msv_copy(void *to, const void *from, size_t bytes) {
    char *out = to;
    const char *in = from;
    if (bytes - 8 <= 8) {
        memcpy(out, in, 8);
        memcpy(out + bytes - 8, in + bytes - 8, 8);
    } else if (bytes == 4) {
        memcpy(out, in, 4);
    } else if (bytes) {
        memcpy(out, in, bytes);
    }
}
// NOLINTEND(clang-analyzer-core.NonNullParamChecker)

#endif
