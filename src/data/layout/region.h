/* Memory as a sequence of bytes in packed order, whether it is contiguous or not. */
#ifndef MSV_DATA_LAYOUT_REGION_H
#define MSV_DATA_LAYOUT_REGION_H

#include "data/layout/layout.h"
#include "data/pack/copy.h"
#include "data/pack/publish.h"
#include "data/type.h"

typedef struct msv_region {
    char *base;
    const msv_layout *layout; /* NULL when contiguous */
    size_t bytes;
    msv_type type;
} msv_region;

static inline msv_region msv_region_of(const void *base, size_t bytes, msv_type type) {
    return (msv_region){msv_unconst(base), NULL, bytes, type};
}

static inline msv_region msv_no_region(void) {
    return msv_region_of(NULL, 0, MSV_BYTE_TYPE);
}

MSV_INLINE void msv_region_read(const msv_region *region, size_t offset, void *packed, size_t bytes) {
    if (MSV_UNLIKELY(region->layout))
        msv_layout_read(region->layout, region->base, offset, packed, bytes);
    else if (bytes)
        msv_copy(packed, region->base + offset, bytes);
}

/* msv_region_read into memory that another core will read. */
MSV_INLINE void msv_region_publish(const msv_region *region, size_t offset, void *shared, size_t bytes) {
    if (bytes >= MSV_PUBLISH_MIN && !region->layout && msv_publishing_pays())
        msv_publish(shared, region->base + offset, bytes);
    else
        msv_region_read(region, offset, shared, bytes);
}

MSV_INLINE void msv_region_write(const msv_region *region, size_t offset, const void *packed, size_t bytes) {
    if (MSV_UNLIKELY(region->layout))
        msv_layout_write(region->layout, region->base, offset, packed, bytes);
    else if (bytes)
        msv_copy(region->base + offset, packed, bytes);
}

/* Copies between two regions that share no byte. */
void msv_region_copy(const msv_region *to, size_t to_offset, const msv_region *from, size_t from_offset,
                     size_t bytes);

/* The address of a region's lowest byte, and the one past its highest. */
MSV_INLINE uintptr_t msv_region_low(const msv_region *region) {
    return (uintptr_t)region->base + (region->layout ? (uintptr_t)msv_facts(region->layout)->low : 0);
}

MSV_INLINE uintptr_t msv_region_high(const msv_region *region) {
    return (uintptr_t)region->base +
           (region->layout ? (uintptr_t)msv_facts(region->layout)->high : region->bytes);
}

/* Whether the address ranges overlap, which those of interleaved layouts do without sharing a byte. */
MSV_INLINE bool msv_regions_overlap(const msv_region *a, const msv_region *b) {
    return msv_region_low(a) < msv_region_high(b) && msv_region_low(b) < msv_region_high(a) && a->bytes &&
           b->bytes;
}

#endif
