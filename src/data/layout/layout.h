/* What the upper layers need of a layout. Offsets count bytes in packed order. */
#ifndef MSV_DATA_LAYOUT_LAYOUT_H
#define MSV_DATA_LAYOUT_LAYOUT_H

#include "data/layout/facts.h"

/* These resume at any byte and keep no state. The first is tuned for a piece that another core will read. */
void msv_layout_read(const msv_layout *layout, const void *base, size_t offset, void *packed, size_t bytes);
void msv_layout_read_privately(const msv_layout *layout, const void *base, size_t offset, void *packed,
                               size_t bytes);
/* msv_layout_write from memory that this core has filled. */
void msv_layout_write_privately(const msv_layout *layout, void *base, size_t offset, const void *packed,
                                size_t bytes);
void msv_layout_write(const msv_layout *layout, void *base, size_t offset, const void *packed, size_t bytes);

/* Pieces below the layout's grain unpack slowly, so those of a message that arrives in order are first
 * collected in a buffer. The first returns its size, or 0 if none is needed. The second writes through it the
 * piece at `offset` of a message from `start` up to `end`. */
size_t msv_layout_hold_bytes(const msv_layout *layout, size_t piece);
void msv_layout_write_held(const msv_layout *layout, void *base, size_t start, size_t end, char *held,
                           size_t offset, const char *packed, size_t bytes);

/* Adds packed floats or doubles, of `size` bytes each, into a layout whose runs hold whole ones. An element
 * that it names twice gets both, in packed order. */
void msv_layout_add(const msv_layout *layout, void *base, const void *values, size_t size);

/* Between two layouts that share no byte. */
void msv_layout_copy(const msv_layout *to, void *to_base, size_t to_offset, const msv_layout *from,
                     const void *from_base, size_t from_offset, size_t bytes);

/* `count` runs of `bytes`, `stride` apart, from `first` bytes after the base on. */
typedef struct msv_even_runs {
    size_t count, bytes;
    ptrdiff_t first, stride;
} msv_even_runs;

/* A layout that is just such runs; any other gives a count of 0. */
msv_even_runs msv_layout_even_runs(const msv_layout *layout);

/* Safe from any thread. */
void msv_layout_retain(const msv_layout *layout);
void msv_layout_release(const msv_layout *layout);

/* msv_view() without the check of the pointer's type. */
msv_buffer msv_layout_buffer(const msv_layout *layout, const void *base);

/* Constructors that raise no error. Each gives NULL when memory runs out or a limit is passed. */

/* Elements from `offset` bytes on, along axes whose strides are in bytes, slowest first. */
msv_layout *msv_layout_make_strided(msv_type type, ptrdiff_t offset, const msv_axis *axes, size_t count);
/* Rows of `width` elements. `indices` is a span of any integer type. */
msv_layout *msv_layout_make_indexed(msv_type type, msv_buffer indices, size_t width);
/* Its base is the array of the first part. */
msv_layout *msv_layout_make_joined(const msv_part *parts, size_t count);

/* Finds whether some byte is named in both lists, whose parts all have the same array. Returns false when
 * memory runs out or a limit is passed. */
bool msv_parts_overlap(const msv_part *a, size_t a_count, const msv_part *b, size_t b_count, bool *overlap);

/* A group is a join of up to `capacity` parts that can be changed, with no allocation, while no operation
 * uses it. Its base is the first array added. It borrows the parts' layouts, cannot be a part itself, and
 * does not look for overlap between its parts. */
msv_layout *msv_layout_make_group(size_t capacity);
void msv_layout_group_clear(msv_layout *group);
void msv_layout_group_add(msv_layout *group, const void *array, const msv_layout *part);

#endif
