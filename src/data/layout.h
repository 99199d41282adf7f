/* What the upper layers need of a layout. Offsets count bytes in packed order. */
#ifndef MSV_DATA_LAYOUT_H
#define MSV_DATA_LAYOUT_H

#include <missive/type.h>

/* Every layout opens with these. */
typedef struct msv_layout_facts {
    size_t bytes;        /* packed */
    ptrdiff_t low, high; /* it touches nothing outside [base + low, base + high) */
    msv_type type;       /* bytes, if mixed */
    bool overlaps;       /* names some byte twice, so it cannot be a destination */
} msv_layout_facts;

static inline const msv_layout_facts *msv_facts(const msv_layout *layout) {
    return (const msv_layout_facts *)(const void *)layout;
}

/* Both resume at any byte and keep no state. */
void msv_layout_read(const msv_layout *layout, const void *base, size_t offset, void *packed, size_t bytes);
void msv_layout_write(const msv_layout *layout, void *base, size_t offset, const void *packed, size_t bytes);

/* Safe from any thread. */
void msv_layout_retain(const msv_layout *layout);
void msv_layout_release(const msv_layout *layout);

#endif
