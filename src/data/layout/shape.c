/* Builds shapes in canonical form: empty and single levels vanish, adjacent runs merge, regular indices
 * become strides, and equal parts become indices. */
#include "data/layout/shape.h"

#include "base/compiler.h"
#include "base/memory.h"

#include <string.h>

enum {
    MAX_FOUND_AXES = 4, /* in a list of indices */
    MAX_FLATTENED = 8   /* parts of a nested join; flattening any number could double a list at each level */
};

static const msv_piece empty = {NULL, 0, 0, MSV_FLAW_NONE};

static bool in_reach(ptrdiff_t value) {
    return msv_magnitude(value) <= MSV_LAYOUT_REACH;
}

static void release(msv_shape *shape) {
    if (!shape || atomic_fetch_sub_explicit(&shape->references, 1, memory_order_acq_rel) != 1)
        return;
    release(shape->item);
    for (size_t i = 0; shape->parts && i < shape->count; i++)
        release(shape->parts[i].shape);
    msv_free(shape);
}

void msv_piece_drop(msv_piece piece) {
    release(piece.shape);
}

msv_piece msv_piece_shared(msv_piece piece) {
    if (piece.shape)
        atomic_fetch_add_explicit(&piece.shape->references, 1, memory_order_relaxed);
    return piece;
}

/* Drops a piece, and gives an empty one with its flaw, or else `flaw`. */
static msv_piece discard(msv_piece piece, msv_flaw flaw) {
    release(piece.shape);
    return (msv_piece){NULL, 0, 0, piece.flaw ? piece.flaw : flaw};
}

msv_piece msv_piece_run(size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > MSV_LAYOUT_REACH)
        return discard(empty, MSV_FLAW_REACH);
    return (msv_piece){NULL, bytes, 0, MSV_FLAW_NONE};
}

msv_piece msv_piece_moved(msv_piece piece, ptrdiff_t distance) {
    if (piece.bytes == 0)
        return piece;
    if (!in_reach(distance))
        return discard(piece, MSV_FLAW_REACH);
    piece.offset += distance;
    if (!in_reach(piece.offset + msv_shape_low(piece.shape)) ||
        !in_reach(piece.offset + msv_shape_high(piece.shape, piece.bytes)))
        return discard(piece, MSV_FLAW_REACH);
    return piece;
}

static msv_shape *new_shape(msv_shape_kind kind, size_t count, size_t list_bytes) {
    msv_shape *shape = msv_allocate_aligned(sizeof *shape + list_bytes, _Alignof(msv_shape));
    if (shape)
        *shape = (msv_shape){.kind = kind, .count = count, .references = 1};
    return shape;
}

static msv_piece finish(msv_shape *shape, ptrdiff_t offset) {
    MSV_ASSERT(shape->count >= 2 && shape->bytes > 0);
    const msv_piece piece = {shape, shape->bytes, 0, MSV_FLAW_NONE};
    if (shape->depth > MSV_LAYOUT_DEPTH)
        return discard(piece, MSV_FLAW_DEPTH);
    if (!in_reach(shape->high - shape->low))
        return discard(piece, MSV_FLAW_REACH);
    if (!msv_shape_classify(shape))
        return discard(piece, MSV_FLAW_MEMORY);
    msv_shape_plan(shape);
    return msv_piece_moved(piece, offset);
}

/* Completes a strided or indexed shape, whose items start from `min` to `max`. */
static msv_piece finish_items(msv_shape *shape, msv_piece item, ptrdiff_t min, ptrdiff_t max) {
    shape->item = item.shape;
    shape->item_bytes = item.bytes;
    shape->bytes = shape->count * item.bytes;
    shape->low = min + msv_shape_low(item.shape);
    shape->high = max + msv_shape_high(item.shape, item.bytes);
    shape->depth = 1 + (item.shape ? item.shape->depth : 0);
    shape->boxes = item.shape ? item.shape->boxes : 1;
    if (shape->kind == MSV_SHAPE_INDEXED)
        shape->boxes *= shape->count; /* Cannot overflow: it is at most `bytes`. */
    return finish(shape, item.offset);
}

msv_piece msv_piece_strided(msv_piece item, size_t count, ptrdiff_t stride) {
    if (count == 0 || item.bytes == 0)
        return discard(item, MSV_FLAW_NONE);
    if (count == 1)
        return item;
    const ptrdiff_t last = msv_scaled(stride, count - 1);
    if (!in_reach(last) || msv_piece_run(count, item.bytes).flaw)
        return discard(item, MSV_FLAW_REACH);

    const msv_shape *inner = item.shape;
    if (!inner && stride == (ptrdiff_t)item.bytes)
        return msv_piece_moved(msv_piece_run(count, item.bytes), item.offset);
    if (inner && inner->kind == MSV_SHAPE_STRIDED && stride == msv_scaled(inner->stride, inner->count)) {
        const msv_piece element = {inner->item, inner->item_bytes, item.offset, MSV_FLAW_NONE};
        const msv_piece merged =
            msv_piece_strided(msv_piece_shared(element), count * inner->count, inner->stride);
        msv_piece_drop(item);
        return merged;
    }
    msv_shape *shape = new_shape(MSV_SHAPE_STRIDED, count, 0);
    if (!shape)
        return discard(item, MSV_FLAW_MEMORY);
    shape->stride = stride;
    return finish_items(shape, item, last < 0 ? last : 0, last < 0 ? 0 : last);
}

msv_piece msv_piece_sliced(msv_piece item, msv_slice axis, ptrdiff_t *stride) {
    item = msv_piece_moved(msv_piece_strided(item, axis.count, *stride), msv_scaled(*stride, axis.start));
    *stride = msv_scaled(*stride, axis.size);
    return item;
}

/* Among every `step`-th offset, the longest progression with the first difference that tiles the list. */
static msv_axis leading_axis(const ptrdiff_t *offsets, size_t count, size_t step) {
    msv_axis axis = {count / step, offsets[step] - offsets[0]};
    for (size_t i = 2; i < count / step && axis.count > 1; i++)
        if (offsets[i * step] - offsets[(i - 1) * step] != axis.stride)
            axis.count = msv_gcd(i, axis.count);
    return axis;
}

/* Lists every `step`-th offset. */
static msv_piece listed(msv_piece item, const ptrdiff_t *offsets, size_t count, size_t step) {
    ptrdiff_t min = 0;
    ptrdiff_t max = 0;
    for (size_t i = 0; i < count; i += step) {
        min = offsets[i] - offsets[0] < min ? offsets[i] - offsets[0] : min;
        max = offsets[i] - offsets[0] > max ? offsets[i] - offsets[0] : max;
    }
    const bool is_near = min >= INT32_MIN && max <= INT32_MAX;
    const size_t items = count / step;
    msv_shape *shape =
        new_shape(MSV_SHAPE_INDEXED, items,
                  is_near ? (items + MSV_INDICES_AHEAD) * sizeof(int32_t) : items * sizeof(ptrdiff_t));
    if (!shape)
        return discard(item, MSV_FLAW_MEMORY);
    int32_t *near = (void *)(shape + 1);
    ptrdiff_t *far = (void *)(shape + 1);
    for (size_t i = 0; i < items; i++) {
        if (is_near)
            near[i] = (int32_t)(offsets[i * step] - offsets[0]);
        else
            far[i] = offsets[i * step] - offsets[0];
    }
    for (size_t i = 0; is_near && i < MSV_INDICES_AHEAD; i++)
        near[items + i] = near[items - 1];
    shape->near = is_near ? near : NULL;
    shape->far = is_near ? NULL : far;
    return finish_items(shape, item, min, max);
}

static msv_piece indexed(msv_piece item, const ptrdiff_t *offsets, size_t count) {
    if (count == 0 || item.bytes == 0)
        return discard(item, MSV_FLAW_NONE);
    if (msv_piece_run(count, item.bytes).flaw)
        return discard(item, MSV_FLAW_REACH);
    for (size_t i = 0; i < count; i++)
        if (!in_reach(offsets[i]))
            return discard(item, MSV_FLAW_REACH);

    msv_axis axes[MAX_FOUND_AXES] = {{1, 0}};
    size_t found = 0;
    size_t step = 1;
    for (; found < MAX_FOUND_AXES && step < count; found++) {
        axes[found] = leading_axis(offsets, count, step);
        step *= axes[found].count;
    }
    if (step == count) {
        for (size_t i = 0; i < found; i++)
            item = msv_piece_strided(item, axes[i].count, axes[i].stride);
    } else if (!item.shape && axes[0].stride == (ptrdiff_t)item.bytes) {
        item.bytes *= axes[0].count;
        item = listed(item, offsets, count, axes[0].count);
    } else {
        item = listed(item, offsets, count, 1);
    }
    return msv_piece_moved(item, offsets[0]);
}

msv_piece msv_piece_indexed(msv_piece item, ptrdiff_t *offsets, size_t count) {
    item = offsets ? indexed(item, offsets, count) : discard(item, MSV_FLAW_MEMORY);
    msv_free(offsets);
    return item;
}

/* Joins compare their parts by identity, which keeps the time linear. */
static bool same_shape(const msv_shape *a, const msv_shape *b) {
    if (a == b || !a || !b)
        return a == b;
    if (a->kind != b->kind || a->count != b->count || a->bytes != b->bytes || a->stride != b->stride)
        return false;
    if (a->kind == MSV_SHAPE_JOINED)
        return memcmp(a->parts, b->parts, a->count * sizeof *a->parts) == 0;
    for (size_t i = 0; a->kind == MSV_SHAPE_INDEXED && i < a->count; i++)
        if (msv_item_offset(a, i) != msv_item_offset(b, i))
            return false;
    return same_shape(a->item, b->item);
}

static bool all_alike(const msv_piece *parts, size_t count) {
    for (size_t i = 1; i < count; i++)
        if (parts[i].bytes != parts[0].bytes || !same_shape(parts[i].shape, parts[0].shape))
            return false;
    return true;
}

/* The functions from here to msv_piece_joined borrow their parts, none of which is empty. */
static msv_piece join_alike(const msv_piece *parts, size_t count) {
    ptrdiff_t *offsets = msv_allocate(count, sizeof *offsets);
    for (size_t i = 0; offsets && i < count; i++)
        offsets[i] = parts[i].offset;
    msv_piece item = msv_piece_shared(parts[0]);
    item.offset = 0;
    return msv_piece_indexed(item, offsets, count);
}

static msv_piece join_unlike(const msv_piece *parts, size_t count) {
    msv_shape *shape = new_shape(MSV_SHAPE_JOINED, count, (count + 1) * sizeof(msv_shape_part));
    if (!shape)
        return discard(empty, MSV_FLAW_MEMORY);
    shape->parts = (void *)(shape + 1);
    for (size_t i = 0; i < count; i++) {
        msv_shape *inner = msv_piece_shared(parts[i]).shape;
        const ptrdiff_t offset = parts[i].offset - parts[0].offset;
        const ptrdiff_t low = offset + msv_shape_low(inner);
        const ptrdiff_t high = offset + msv_shape_high(inner, parts[i].bytes);
        const unsigned depth = 1 + (inner ? inner->depth : 0);
        shape->parts[i] = (msv_shape_part){inner, offset, shape->bytes};
        shape->bytes += parts[i].bytes;
        shape->boxes += inner ? inner->boxes : 1;
        shape->low = low < shape->low ? low : shape->low;
        shape->high = high > shape->high ? high : shape->high;
        shape->depth = depth > shape->depth ? depth : shape->depth;
    }
    shape->parts[count] = (msv_shape_part){NULL, 0, shape->bytes};
    return finish(shape, parts[0].offset);
}

/* The items of a strided shape that the parts make up, each taking over where the last ends; or 0. */
static size_t items_in_line(const msv_piece *parts, size_t count, const msv_shape *line) {
    size_t items = 0;
    for (size_t i = 0; i < count; i++) {
        const msv_shape *shape = parts[i].shape;
        if (parts[i].offset - parts[0].offset != msv_scaled(line->stride, items))
            return 0;
        if (parts[i].bytes == line->item_bytes && same_shape(shape, line->item))
            items++;
        else if (shape && shape->kind == MSV_SHAPE_STRIDED && shape->stride == line->stride &&
                 shape->item_bytes == line->item_bytes && same_shape(shape->item, line->item))
            items += shape->count;
        else
            return 0;
    }
    return items;
}

static msv_piece join_list(const msv_piece *parts, size_t count) {
    if (all_alike(parts, count))
        return join_alike(parts, count);
    const msv_piece *longest = parts;
    for (size_t i = 1; i < count; i++)
        longest = parts[i].bytes > longest->bytes ? &parts[i] : longest;
    const msv_shape *line = longest->shape;
    const size_t items = line && line->kind == MSV_SHAPE_STRIDED ? items_in_line(parts, count, line) : 0;
    if (items == 0)
        return join_unlike(parts, count);
    const msv_piece item = {line->item, line->item_bytes, parts[0].offset, MSV_FLAW_NONE};
    return msv_piece_strided(msv_piece_shared(item), items, line->stride);
}

static msv_piece piece_of_part(const msv_shape_part *part, ptrdiff_t offset) {
    return (msv_piece){part->shape, msv_part_bytes(part), offset + part->offset, MSV_FLAW_NONE};
}

static bool is_flattened(const msv_shape *shape) {
    return shape && shape->kind == MSV_SHAPE_JOINED && shape->count <= MAX_FLATTENED;
}

/* Adds a part to a list, merging runs that touch. Returns the new length. */
static size_t append(msv_piece *list, size_t length, msv_piece part) {
    if (length > 0 && !part.shape) {
        msv_piece *last = &list[length - 1];
        if (!last->shape && last->offset + (ptrdiff_t)last->bytes == part.offset) {
            last->bytes += part.bytes;
            return length;
        }
    }
    list[length] = part;
    return length + 1;
}

/* `list` has room for the parts once they are flattened. */
static msv_piece join(const msv_piece *parts, size_t count, msv_piece *list) {
    size_t length = 0;
    for (size_t i = 0; i < count; i++)
        if (parts[i].bytes)
            list[length++] = parts[i];
    if (length == 0)
        return empty;
    if (all_alike(list, length))
        return join_alike(list, length);

    length = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_flattened(parts[i].shape)) {
            for (size_t k = 0; k < parts[i].shape->count; k++)
                length = append(list, length, piece_of_part(&parts[i].shape->parts[k], parts[i].offset));
        } else if (parts[i].bytes) {
            length = append(list, length, parts[i]);
        }
    }
    return join_list(list, length);
}

msv_piece msv_piece_joined(msv_piece *parts, size_t count) {
    if (!parts)
        return discard(empty, MSV_FLAW_MEMORY);
    msv_piece whole = empty;
    size_t room = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < count && !whole.flaw; i++) {
        room += is_flattened(parts[i].shape) ? parts[i].shape->count : 1;
        bytes += parts[i].bytes;
        whole.flaw = bytes > MSV_LAYOUT_REACH ? MSV_FLAW_REACH : parts[i].flaw;
    }
    if (!whole.flaw) {
        msv_piece *list = msv_allocate(room, sizeof *list);
        whole = list ? join(parts, count, list) : discard(empty, MSV_FLAW_MEMORY);
        msv_free(list);
    }
    for (size_t i = 0; i < count; i++)
        msv_piece_drop(parts[i]);
    msv_free(parts);
    return whole;
}

static msv_piece nest(const msv_shape *shape, size_t unit, msv_piece inner) {
    if (shape->kind == MSV_SHAPE_JOINED) {
        msv_piece *parts = msv_allocate(shape->count, sizeof *parts);
        for (size_t i = 0; parts && i < shape->count; i++)
            parts[i] = msv_piece_nested(piece_of_part(&shape->parts[i], 0), unit, inner);
        return msv_piece_joined(parts, shape->count);
    }
    const msv_piece item = msv_piece_nested((msv_piece){shape->item, shape->item_bytes, 0, 0}, unit, inner);
    if (shape->kind == MSV_SHAPE_STRIDED)
        return msv_piece_strided(item, shape->count, shape->stride);
    ptrdiff_t *offsets = msv_allocate(shape->count, sizeof *offsets);
    for (size_t i = 0; offsets && i < shape->count; i++)
        offsets[i] = msv_item_offset(shape, i);
    return msv_piece_indexed(item, offsets, shape->count);
}

msv_piece msv_piece_nested(msv_piece outer, size_t unit, msv_piece inner) {
    const msv_piece whole =
        outer.shape ? nest(outer.shape, unit, inner)
                    : msv_piece_strided(msv_piece_shared(inner), outer.bytes / unit, (ptrdiff_t)unit);
    return msv_piece_moved(whole, outer.offset);
}
