#include "data/layout/region.h"

void msv_region_copy(const msv_region *to, size_t to_offset, const msv_region *from, size_t from_offset,
                     size_t bytes) {
    if (bytes == 0)
        return;
    if (!from->layout && !to->layout)
        msv_copy(to->base + to_offset, from->base + from_offset, bytes);
    else if (!from->layout)
        msv_layout_write_privately(to->layout, to->base, to_offset, from->base + from_offset, bytes);
    else if (!to->layout)
        msv_layout_read_privately(from->layout, from->base, from_offset, to->base + to_offset, bytes);
    else
        msv_layout_copy(to->layout, to->base, to_offset, from->layout, from->base, from_offset, bytes);
}
