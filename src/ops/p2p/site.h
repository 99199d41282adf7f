/* A call site in 32 bits, as an envelope carries it: the index of its file among the sender's, and its line.
 */
#ifndef MSV_OPS_P2P_SITE_H
#define MSV_OPS_P2P_SITE_H

#include "ops/call/context.h"

enum { MSV_LINE_BITS = 22, MSV_LINE_MASK = (1 << MSV_LINE_BITS) - 1 };

/* The last index stands for any file that found no room. */
static inline uint32_t msv_site_encode(msv_context *context, const msv_site *site) {
    if (MSV_UNLIKELY(!site->file || context->files[context->latest_file] != site->file)) {
        size_t file = 0;
        while (file < context->file_count && context->files[file] != site->file)
            file++;
        if (file == context->file_count && file < MSV_FILES - 1)
            context->files[context->file_count++] = site->file;
        context->latest_file = file;
    }
    return (uint32_t)context->latest_file << MSV_LINE_BITS | ((uint32_t)site->line & MSV_LINE_MASK);
}

static inline msv_site msv_site_decode(uint32_t code, const char *const *files, size_t file_count) {
    const size_t file = code >> MSV_LINE_BITS;
    return (msv_site){file < file_count && files[file] ? files[file] : "?", (int)(code & MSV_LINE_MASK)};
}

#endif
