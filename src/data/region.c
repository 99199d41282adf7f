#include "data/region.h"

enum { BOUNCE_BYTES = 8192 };

void msv_region_copy(const msv_region *to, size_t to_offset, const msv_region *from, size_t from_offset,
                     size_t bytes) {
    if (bytes == 0)
        return;
    if (!from->layout) {
        msv_region_write(to, to_offset, from->base + from_offset, bytes);
    } else if (!to->layout) {
        msv_region_read(from, from_offset, to->base + to_offset, bytes);
    } else {
        _Alignas(MSV_LINE) char bounce[BOUNCE_BYTES];
        for (size_t done = 0; done < bytes; done += sizeof bounce) {
            const size_t piece = msv_least(bytes - done, sizeof bounce);
            msv_region_read(from, from_offset + done, bounce, piece);
            msv_region_write(to, to_offset + done, bounce, piece);
        }
    }
}
