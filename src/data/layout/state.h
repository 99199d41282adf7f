/* What a layout holds, and what its constructors share. */
#ifndef MSV_DATA_LAYOUT_STATE_H
#define MSV_DATA_LAYOUT_STATE_H

#include "data/layout/facts.h"
#include "data/layout/shape.h"

struct msv_layout {
    msv_layout_facts facts;
    msv_piece whole;
    const msv_pack_kernels *kernels;
    size_t count;  /* of elements */
    bool is_plain; /* from one constructor and one type, so that it can be the outer layout of a nest */
    bool is_group;
    bool prefetches;         /* it touches more than a core's own caches hold */
    msv_layout *from_lowest; /* the same, counted from its lowest byte, if its offsets may be addresses */
    atomic_size_t references;
};

/* Linux maps nothing below this. */
enum { MSV_LOWEST_ADDRESS = 4096 };

/* The address so far from a base that may be NULL. */
static inline char *msv_address_from(const void *base, ptrdiff_t offset) {
    return (char *)((uintptr_t)base + (uintptr_t)offset); // NOLINT(performance-no-int-to-ptr)
}

static inline ptrdiff_t msv_address_offset(const void *from, const void *to) {
    return (ptrdiff_t)((uintptr_t)to - (uintptr_t)from);
}

/* Returns NULL, and the reason in `flaw`, if the piece has a flaw or the layout cannot be made. */
msv_layout *msv_layout_of(msv_piece whole, msv_type type, msv_flaw *flaw);
/* The same, without deciding whether it overlaps itself. Gives NULL if memory runs out. */
msv_layout *msv_layout_trusted(msv_piece whole, msv_type type);
/* Lets a layout whose offsets may be addresses be viewed from a NULL base, as MPI_BOTTOM is. It may be NULL.
 */
msv_layout *msv_layout_allow_bottom(msv_layout *layout);
/* As msv_layout_of, for a public call, which raises the reason. */
msv_layout *msv_layout_or_error(msv_piece whole, msv_type type, const char *call, msv_site site);

/* The type of a layout that holds both. */
msv_type msv_common_type(msv_type a, msv_type b);

/* What the public constructors share with those that raise no error. */
msv_piece msv_piece_of_axes(size_t size, const msv_axis *axes, size_t count, size_t stride_unit);
msv_piece msv_piece_of_indices(size_t width, size_t size, msv_buffer indices, msv_buffer lengths);
msv_piece msv_piece_of_parts(const msv_part *parts, size_t count, msv_type *type);
/* An entry of a span of integers. Larger unsigned values become PTRDIFF_MAX. */
ptrdiff_t msv_index_at(msv_buffer integers, size_t index);

#endif
