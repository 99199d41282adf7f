/* A layout's life: making it from a piece, viewing memory through it, and freeing it. */
#include "data/layout/layout.h"
#include "data/layout/state.h"

#include "base/compiler.h"
#include "base/memory.h"
#include "data/type.h"

msv_layout *msv_layout_of(msv_piece whole, msv_type type, msv_flaw *flaw) {
    bool overlaps = false;
    *flaw = whole.shape ? msv_shape_overlaps(whole.shape, &overlaps) : whole.flaw;
    msv_layout *layout = *flaw ? NULL : msv_allocate_aligned(sizeof *layout, _Alignof(msv_layout));
    if (!layout) {
        *flaw = *flaw ? *flaw : MSV_FLAW_MEMORY;
        msv_piece_drop(whole);
        return NULL;
    }
    const ptrdiff_t low = whole.offset + (whole.shape ? whole.shape->low : 0);
    const ptrdiff_t high = whole.offset + (whole.shape ? whole.shape->high : (ptrdiff_t)whole.bytes);
    *layout = (msv_layout){
        .facts = {whole.bytes, whole.shape ? whole.shape->plan.grain : 0, low, high, type, overlaps, false},
        .whole = whole,
        .prefetches = msv_outgrows_caches(whole.shape),
        .kernels = msv_pack_kernels_for(msv_cpu_simd()),
        .count = whole.bytes / type.size,
        .references = 1};
    return layout;
}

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

/* Characters are how C programs walk over any memory, and a layout of numbers may pick them from structs. */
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
    return view(layout, p, read_only);
}

msv_type msv_common_type(msv_type a, msv_type b) {
    return msv_types_equal(a, b) ? a : MSV_BYTE_TYPE;
}

msv_piece msv_piece_of_axes(size_t size, const msv_axis *axes, size_t count, size_t stride_unit) {
    for (size_t i = 0; i < count; i++)
        if (axes[i].count == 0)
            return msv_piece_run(0, size);
    msv_piece whole = msv_piece_run(1, size);
    for (size_t i = count; i-- > 0;)
        whole = msv_piece_strided(whole, axes[i].count, msv_scaled(axes[i].stride, stride_unit));
    return whole;
}

ptrdiff_t msv_index_at(msv_buffer integers, size_t index) {
    const msv_type type = msv_type_make(integers.kind, integers.size);
    const int64_t value = msv_integer_at((const char *)integers.data + index * type.size, type);
    return value >= 0 || type.kind == MSV_KIND_SIGNED ? value : PTRDIFF_MAX;
}

msv_piece msv_piece_of_indices(size_t row_bytes, msv_buffer indices, msv_buffer lengths) {
    const bool has_lengths = lengths.form != MSV_FORM_NONE;
    void *list = msv_allocate(indices.count, has_lengths ? sizeof(msv_piece) : sizeof(ptrdiff_t));
    if (!list)
        return (msv_piece){.flaw = MSV_FLAW_MEMORY};
    msv_piece *runs = list;
    ptrdiff_t *offsets = list;
    for (size_t i = 0; i < indices.count; i++) {
        const ptrdiff_t offset = msv_scaled(msv_index_at(indices, i), row_bytes);
        if (has_lengths)
            runs[i] = msv_piece_moved(msv_piece_run((size_t)msv_index_at(lengths, i), row_bytes), offset);
        else
            offsets[i] = offset;
    }
    const msv_piece whole = has_lengths
                                ? msv_piece_joined(runs, indices.count)
                                : msv_piece_indexed(msv_piece_run(1, row_bytes), offsets, indices.count);
    msv_free(list);
    return whole;
}

msv_piece msv_piece_of_parts(const msv_part *parts, size_t count, msv_type *type) {
    *type = count ? parts[0].layout->facts.type : MSV_BYTE_TYPE;
    msv_piece *pieces = msv_allocate(count, sizeof *pieces);
    if (!pieces)
        return (msv_piece){.flaw = MSV_FLAW_MEMORY};
    for (size_t i = 0; i < count; i++) {
        *type = msv_common_type(*type, parts[i].layout->facts.type);
        pieces[i] = msv_piece_moved(msv_piece_shared(parts[i].layout->whole),
                                    msv_address_offset(parts[0].array, parts[i].array));
    }
    const msv_piece whole = msv_piece_joined(pieces, count);
    msv_free(pieces);
    return whole;
}

msv_layout *msv_layout_make_strided(msv_type type, ptrdiff_t offset, const msv_axis *axes, size_t count) {
    msv_flaw flaw;
    return msv_layout_of(msv_piece_moved(msv_piece_of_axes(type.size, axes, count, 1), offset), type, &flaw);
}

msv_layout *msv_layout_make_indexed(msv_type type, msv_buffer indices, size_t width) {
    msv_flaw flaw;
    const msv_piece row = msv_piece_run(width, type.size);
    return msv_layout_of(row.flaw ? row : msv_piece_of_indices(row.bytes, indices, MSV_NONE), type, &flaw);
}

msv_layout *msv_layout_make_joined(const msv_part *parts, size_t count) {
    msv_flaw flaw;
    msv_type type;
    const msv_piece whole = msv_piece_of_parts(parts, count, &type);
    return msv_layout_of(whole, type, &flaw);
}
