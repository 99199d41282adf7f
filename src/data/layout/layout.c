/* Sharing a layout, and viewing memory through it. */
#include "data/layout/layout.h"

#include "data/layout/state.h"
#include "data/type.h"

#include <missive/vector.h>

void msv_layout_retain(const msv_layout *layout) {
    msv_layout *shared = msv_unconst(layout);
    atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
}

void msv_layout_release(const msv_layout *layout) {
    msv_layout *shared = msv_unconst(layout);
    if (!shared || atomic_fetch_sub_explicit(&shared->references, 1, memory_order_acq_rel) != 1)
        return;
    if (!shared->is_group)
        msv_piece_drop(shared->whole);
    msv_layout_release(shared->from_lowest);
    msv_free(shared);
}

void msv_layout_free(msv_layout *layout) {
    msv_layout_release(layout);
}

size_t msv_layout_count(const msv_layout *layout) {
    return layout ? layout->count : 0;
}

size_t msv_layout_bytes(const msv_layout *layout) {
    return layout ? layout->facts.bytes : 0;
}

msv_even_runs msv_layout_even_runs(const msv_layout *layout) {
    const msv_shape *shape = layout->whole.shape;
    if (!shape || shape->kind != MSV_SHAPE_STRIDED || shape->item)
        return (msv_even_runs){0};
    return (msv_even_runs){shape->count, shape->item_bytes, layout->whole.offset, shape->stride};
}

MSV_INLINE msv_buffer view(const msv_layout *layout, const char *base, bool read_only) {
    const bool is_contiguous = !layout->whole.shape || layout->count == 0;
    return msv_buffer_of_parts_(MSV_FORM_SPAN, is_contiguous && base ? base + layout->facts.low : base,
                                layout->count, is_contiguous ? NULL : layout, layout->facts.type, read_only);
}

msv_buffer msv_layout_buffer(const msv_layout *layout, const void *base) {
    return view(layout, base, false);
}

/* Only a pointer to another number is a mistake: a char pointer may address any memory, and a layout of
 * numbers may pick them from structs. */
static bool misviews(msv_type pointee, msv_type viewed) {
    const msv_type element = msv_innermost_number(pointee);
    return msv_type_is_number(element) && msv_type_is_number(viewed) && !msv_types_equal(element, viewed) &&
           !(msv_type_is_integer(element) && element.size == 1);
}

msv_buffer msv_buffer_view(const void *p, msv_type pointee, bool read_only, const msv_layout *layout) {
    if (MSV_UNLIKELY(!layout))
        return msv_buffer_make(MSV_FORM_NO_LAYOUT, p, 0, pointee, read_only);
    if (MSV_UNLIKELY(misviews(pointee, layout->facts.type)))
        return msv_buffer_of_parts_(MSV_FORM_MISVIEWED, p, 0, layout, msv_innermost_number(pointee),
                                    read_only);
    if (MSV_UNLIKELY(!p) && layout->from_lowest)
        return view(layout->from_lowest, msv_address_from(NULL, layout->facts.low), read_only);
    return view(layout, p, read_only);
}
