/* Adding packed reals into a layout's elements, in one pass over the array. */
#include "data/layout/layout.h"
#include "data/layout/state.h"

#include <string.h>

MSV_INLINE void add_run(char *restrict array, const char *restrict values, size_t bytes, size_t size) {
#define ADD_AS(T)                                      \
    for (size_t at = 0; at < bytes; at += sizeof(T)) { \
        T sum;                                         \
        T value;                                       \
        memcpy(&sum, array + at, sizeof sum);          \
        memcpy(&value, values + at, sizeof value);     \
        sum += value;                                  \
        memcpy(array + at, &sum, sizeof sum);          \
    }
    if (size == sizeof(float))
        ADD_AS(float)
    else
        ADD_AS(double)
}

typedef struct variant {
    size_t size; /* of a real */
    bool prefetches;
    bool backward; /* starts with the lines that packing their neighbours has left in the cache */
} variant;

MSV_INLINE size_t item_at(size_t step, size_t count, variant is) {
    return is.backward ? count - 1 - step : step;
}

/* The items are runs of `block` bytes, or evenly spaced rows of them. */
MSV_INLINE void add_items(const msv_shape *shape, char *array, const char *values, size_t block, variant is) {
    const size_t count = shape->count;
    const int32_t *offsets = shape->near;
    if (offsets && !shape->item) {
        for (size_t i = 0; i < count; i++) {
            if (is.prefetches)
                msv_prefetch(array, offsets[i + MSV_INDICES_AHEAD], MSV_UNPACKING);
            add_run(array + offsets[i], values + i * block, block, is.size);
        }
        return;
    }
    const size_t blocks = shape->item ? shape->item->count : 1;
    const ptrdiff_t stride = shape->item ? shape->item->stride : 0;
    const ptrdiff_t ahead = is.backward ? -shape->plan.ahead : shape->plan.ahead;
    for (size_t step = 0; step < count; step++) {
        const size_t i = item_at(step, count, is);
        char *row = array + msv_item_offset(shape, i);
        for (size_t k = 0; k < blocks; k++) {
            if (is.prefetches)
                msv_prefetch(row, (ptrdiff_t)k * stride + ahead, MSV_UNPACKING);
            add_run(row + (ptrdiff_t)k * stride, values + (i * blocks + k) * block, block, is.size);
        }
    }
}

MSV_INLINE void add_leaves(const msv_shape *shape, char *array, const char *values, size_t bytes,
                           variant is) {
    if (!shape) {
        add_run(array, values, bytes, is.size);
        return;
    }
    const size_t block = shape->item ? shape->item->item_bytes : shape->item_bytes;
    if (block == is.size)
        add_items(shape, array, values, is.size, is);
    else
        add_items(shape, array, values, block, is);
}

static bool has_leaves_only(const msv_shape *shape) {
    return shape->kind != MSV_SHAPE_JOINED &&
           (!shape->item || (shape->item->kind == MSV_SHAPE_STRIDED && !shape->item->item));
}

static void add(const msv_shape *shape, char *array, const char *values, size_t bytes, variant is) {
    if (shape && !has_leaves_only(shape)) {
        for (size_t step = 0; step < shape->count; step++) {
            const msv_child child = msv_child_of(shape, item_at(step, shape->count, is));
            add(child.shape, array + child.offset, values + child.start, child.bytes, is);
        }
    } else if (is.size == sizeof(float)) {
        add_leaves(shape, array, values, bytes, (variant){sizeof(float), is.prefetches, is.backward});
    } else {
        add_leaves(shape, array, values, bytes, (variant){sizeof(double), is.prefetches, is.backward});
    }
}

void msv_layout_add(const msv_layout *layout, void *base, const void *values, size_t size) {
    add(layout->whole.shape, (char *)base + layout->whole.offset, values, layout->facts.bytes,
        (variant){size, layout->prefetches, !layout->facts.overlaps});
}
