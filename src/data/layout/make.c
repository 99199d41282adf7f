/* Making layouts from axes, indices and parts, without raising errors. */
#include "base/memory.h"
#include "data/layout/layout.h"
#include "data/layout/state.h"
#include "data/type.h"

msv_layout *msv_layout_trusted(msv_piece whole, msv_type type) {
    msv_layout *layout = whole.flaw ? NULL : msv_allocate_aligned(sizeof *layout, _Alignof(msv_layout));
    if (!layout) {
        msv_piece_drop(whole);
        return NULL;
    }
    const ptrdiff_t low = whole.offset + msv_shape_low(whole.shape);
    const ptrdiff_t high = whole.offset + msv_shape_high(whole.shape, whole.bytes);
    *layout = (msv_layout){
        .facts = {whole.bytes, whole.shape ? whole.shape->plan.grain : 0, low, high, type, false, false},
        .whole = whole,
        .prefetches = msv_outgrows_caches(whole.shape),
        .kernels = msv_pack_kernels_for(msv_cpu_simd()),
        .count = whole.bytes / type.size,
        .references = 1};
    return layout;
}

msv_layout *msv_layout_of(msv_piece whole, msv_type type, msv_flaw *flaw) {
    bool overlaps = false;
    *flaw = whole.shape ? msv_shape_overlaps(whole.shape, &overlaps) : whole.flaw;
    if (*flaw) {
        msv_piece_drop(whole);
        return NULL;
    }
    msv_layout *layout = msv_layout_trusted(whole, type);
    if (layout)
        layout->facts.overlaps = overlaps;
    else
        *flaw = MSV_FLAW_MEMORY;
    return layout;
}

/* Without memory for that, a NULL base stays an error. */
msv_layout *msv_layout_allow_bottom(msv_layout *layout) {
    if (!layout || layout->facts.low < MSV_LOWEST_ADDRESS)
        return layout;
    layout->from_lowest = msv_layout_trusted(
        msv_piece_moved(msv_piece_shared(layout->whole), -layout->facts.low), layout->facts.type);
    if (layout->from_lowest)
        layout->from_lowest->facts.overlaps = layout->facts.overlaps;
    return layout;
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

msv_piece msv_piece_of_indices(size_t width, size_t size, msv_buffer indices, msv_buffer lengths) {
    const msv_piece row = msv_piece_run(width, size);
    if (row.flaw)
        return row;
    if (lengths.form == MSV_FORM_NONE) {
        ptrdiff_t *offsets = msv_allocate(indices.count, sizeof *offsets);
        for (size_t i = 0; offsets && i < indices.count; i++)
            offsets[i] = msv_scaled(msv_index_at(indices, i), row.bytes);
        return msv_piece_indexed(row, offsets, indices.count);
    }
    msv_piece *runs = msv_allocate(indices.count, sizeof *runs);
    for (size_t i = 0; runs && i < indices.count; i++)
        runs[i] = msv_piece_moved(msv_piece_run((size_t)msv_index_at(lengths, i), row.bytes),
                                  msv_scaled(msv_index_at(indices, i), row.bytes));
    return msv_piece_joined(runs, indices.count);
}

msv_piece msv_piece_of_parts(const msv_part *parts, size_t count, msv_type *type) {
    *type = count ? parts[0].layout->facts.type : MSV_BYTE_TYPE;
    msv_piece *pieces = msv_allocate(count, sizeof *pieces);
    for (size_t i = 0; pieces && i < count; i++) {
        *type = msv_common_type(*type, parts[i].layout->facts.type);
        pieces[i] = msv_piece_moved(msv_piece_shared(parts[i].layout->whole),
                                    msv_address_offset(parts[0].array, parts[i].array));
    }
    return msv_piece_joined(pieces, count);
}

msv_layout *msv_layout_make_strided(msv_type type, ptrdiff_t offset, const msv_axis *axes, size_t count) {
    msv_flaw flaw;
    return msv_layout_of(msv_piece_moved(msv_piece_of_axes(type.size, axes, count, 1), offset), type, &flaw);
}

msv_layout *msv_layout_make_indexed(msv_type type, msv_buffer indices, size_t width) {
    msv_flaw flaw;
    return msv_layout_of(msv_piece_of_indices(width, type.size, indices, MSV_NONE), type, &flaw);
}

msv_layout *msv_layout_make_joined(const msv_part *parts, size_t count) {
    msv_flaw flaw;
    msv_type type;
    const msv_piece whole = msv_piece_of_parts(parts, count, &type);
    return msv_layout_of(whole, type, &flaw);
}

bool msv_parts_overlap(const msv_part *a, size_t a_count, const msv_part *b, size_t b_count, bool *overlap) {
    msv_type type;
    const msv_piece left = msv_piece_of_parts(a, a_count, &type);
    const msv_piece right = msv_piece_of_parts(b, b_count, &type);
    const msv_flaw flaw = msv_pieces_overlap(left, right, overlap);
    msv_piece_drop(left);
    msv_piece_drop(right);
    return flaw == MSV_FLAW_NONE;
}
