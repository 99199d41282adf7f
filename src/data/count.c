#include "data/count.h"

#include "base/error.h"

#include <missive/message.h>

void msv_count_elements(msv_status *status, size_t element_size, const char *call, msv_site site) {
    if (element_size && status->bytes % element_size == 0) {
        status->count = status->bytes / element_size;
        return;
    }
    status->count = 0;
    status->error = MSV_ERR_TYPE;
    msv_fail(call, site, MSV_ERR_TYPE, "%zu bytes are no whole number of %zu-byte elements", status->bytes,
             element_size);
}

size_t msv_count_as_at(size_t element_size, size_t bytes, msv_site site) {
    msv_status status = {.bytes = bytes};
    msv_count_elements(&status, element_size, "msv_count_as", site);
    return status.count;
}
