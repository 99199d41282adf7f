#include "support/layouts.h"

#include <stdlib.h>

enum { MAX_AXES = 4, MAX_INDICES = 40, MAX_PARTS = 4, MAX_NESTED_BYTES = 20000 };

static test_layout model_for(msv_layout *layout, size_t bytes) {
    const test_layout model = {.layout = layout, .offsets = calloc(bytes + 1, sizeof(ptrdiff_t))};
    assert_non_null(layout);
    assert_non_null(model.offsets);
    return model;
}

static void add_bytes(test_layout *model, ptrdiff_t offset, size_t bytes) {
    for (ptrdiff_t at = offset; at < offset + (ptrdiff_t)bytes; at++) {
        model->low = model->bytes == 0 || at < model->low ? at : model->low;
        model->high = model->bytes == 0 || at >= model->high ? at + 1 : model->high;
        model->offsets[model->bytes++] = at;
    }
}

static test_layout model_of_axes(msv_layout *layout, size_t size, ptrdiff_t first, const msv_axis *axes,
                                 size_t count) {
    size_t elements = 1;
    for (size_t k = 0; k < count; k++)
        elements *= axes[k].count;
    test_layout model = model_for(layout, elements * size);
    for (size_t i = 0; i < elements; i++) {
        ptrdiff_t index = first;
        for (size_t k = count, rest = i; k-- > 0; rest /= axes[k].count)
            index += (ptrdiff_t)(rest % axes[k].count) * axes[k].stride;
        add_bytes(&model, index * (ptrdiff_t)size, size);
    }
    return model;
}

test_layout test_layout_of_axes(msv_type type, const msv_axis *axes, size_t count) {
    return model_of_axes(msv_layout_nd_at(type, axes, count, MSV_HERE), type.size, 0, axes, count);
}

test_layout test_layout_of_indices(msv_type type, const size_t *indices, const size_t *lengths, size_t count,
                                   size_t width) {
    const msv_indexed_options options = {.width = width,
                                         .lengths = lengths ? msv_span(lengths, count) : MSV_NONE};
    size_t rows = 0;
    for (size_t i = 0; i < count; i++)
        rows += lengths ? lengths[i] : 1;
    const size_t row = width * type.size;
    test_layout model =
        model_for(msv_layout_indexed_at(type, msv_span(indices, count), &options, MSV_HERE), rows * row);
    for (size_t i = 0; i < count; i++)
        add_bytes(&model, (ptrdiff_t)(indices[i] * row), (lengths ? lengths[i] : 1) * row);
    return model;
}

static size_t some_count(size_t max) {
    return test_below(40) == 0 ? 0 : test_between(1, test_below(2) ? max : 3);
}

static ptrdiff_t either_sign(size_t magnitude) {
    return test_below(5) == 0 ? -(ptrdiff_t)magnitude : (ptrdiff_t)magnitude;
}

static test_layout random_strided(msv_type type) {
    const size_t length = some_count(12);
    const msv_axis axes[] = {{some_count(50), either_sign(test_between(length / 2, 3 * length))},
                             {length, 1}};
    return model_of_axes(msv_layout_strided_at(type, axes[0].count, length, axes[0].stride, MSV_HERE),
                         type.size, 0, axes, 2);
}

/* Either the axes of a padded array in any order, or strides that interleave. */
static test_layout random_nd(msv_type type) {
    msv_axis axes[MAX_AXES] = {{0}};
    const size_t count = test_between(1, MAX_AXES);
    const bool interleaves = test_below(2);
    size_t stride = test_between(1, 2);
    for (size_t k = 0; k < count; k++) {
        const msv_axis axis = {some_count(24 / count), either_sign(interleaves ? test_below(100) : stride)};
        stride *= axis.count + test_below(2);
        const size_t other = test_below(k + 1);
        axes[k] = axes[other];
        axes[other] = axis;
    }
    return test_layout_of_axes(type, axes, count);
}

static test_layout random_subarray(msv_type type) {
    msv_slice slices[MAX_AXES];
    msv_axis axes[MAX_AXES];
    const size_t count = test_between(1, MAX_AXES);
    ptrdiff_t stride = 1;
    ptrdiff_t first = 0;
    for (size_t k = count; k-- > 0;) {
        slices[k].count = some_count(20 / count);
        slices[k].start = test_below(3);
        slices[k].size = slices[k].start + slices[k].count + test_below(2);
        axes[k] = (msv_axis){slices[k].count, stride};
        first += stride * (ptrdiff_t)slices[k].start;
        stride *= (ptrdiff_t)slices[k].size;
    }
    return model_of_axes(msv_layout_subarray_at(type, slices, count, MSV_HERE), type.size, first, axes,
                         count);
}

static test_layout random_indexed(msv_type type) {
    size_t indices[MAX_INDICES] = {0};
    size_t lengths[MAX_INDICES] = {0};
    const size_t count = some_count(MAX_INDICES);
    const size_t spacing = test_between(1, 4);
    const bool is_shuffled = test_below(3);
    for (size_t i = 0; i < count; i++) {
        const size_t other = is_shuffled ? test_below(i + 1) : i;
        indices[i] = indices[other];
        indices[other] = i * spacing + (test_below(30) == 0);
        lengths[i] = test_below(spacing + 1);
    }
    return test_layout_of_indices(type, indices, test_below(3) ? NULL : lengths, count, test_between(1, 3));
}

static test_layout random_plain(msv_type type) {
    test_layout (*const kinds[])(msv_type) = {random_strided, random_nd, random_subarray, random_indexed};
    return kinds[test_below(4)](type);
}

static test_layout random_joined(msv_type type, int levels) {
    static const char anchor[1];
    test_layout models[MAX_PARTS];
    msv_part parts[MAX_PARTS];
    ptrdiff_t distances[MAX_PARTS] = {0};
    const size_t count = test_between(1, MAX_PARTS);
    const bool repeats = test_below(3) == 0;
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        models[i] = repeats && i ? models[0] : test_layout_random(type, levels - 1);
        if (i > 0) {
            const ptrdiff_t after = distances[i - 1] + models[i - 1].high - models[i].low;
            distances[i] = (test_below(3) ? after : 0) + either_sign(test_below(4)) * (ptrdiff_t)type.size;
        }
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): only the distances between the addresses are used. */
        parts[i] = (msv_part){(const void *)((uintptr_t)anchor + (uintptr_t)distances[i]), models[i].layout};
        bytes += models[i].bytes;
    }
    test_layout model = model_for(msv_layout_join_at(parts, count, MSV_HERE), bytes);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < models[i].bytes; k++)
            add_bytes(&model, distances[i] + models[i].offsets[k], 1);
    for (size_t i = 0; i < (repeats ? 1 : count); i++)
        test_layout_free(&models[i]);
    return model;
}

/* The outer elements either hold the inner layout, as structs hold fields, or interleave its copies. */
static test_layout random_nested(msv_type type, int levels) {
    test_layout inner = test_layout_random(type, levels - 1);
    const size_t span = (size_t)(inner.high - inner.low);
    const size_t unit = test_below(3) && span < 1000 ? span + type.size * test_between(!span, 2) : type.size;
    test_layout outer = random_plain(msv_type_make(MSV_KIND_OPAQUE, unit));
    const size_t bytes = outer.bytes / unit * inner.bytes;
    test_layout model = inner;
    if (bytes <= MAX_NESTED_BYTES) {
        model = model_for(msv_layout_nest(outer.layout, inner.layout), bytes);
        for (size_t i = 0; i < outer.bytes; i += unit)
            for (size_t k = 0; k < inner.bytes; k++)
                add_bytes(&model, outer.offsets[i] + inner.offsets[k], 1);
        test_layout_free(&inner);
    }
    test_layout_free(&outer);
    return model;
}

test_layout test_layout_random(msv_type type, int levels) {
    const size_t kind = levels > 1 ? test_below(5) : 0;
    return kind == 0 ? random_plain(type) : (kind < 3 ? random_joined : random_nested)(type, levels);
}

void test_layout_free(test_layout *model) {
    msv_layout_free(model->layout);
    free(model->offsets);
}

bool test_layout_overlaps(const test_layout *model) {
    bool *seen = calloc((size_t)(model->high - model->low) + 1, sizeof *seen);
    assert_non_null(seen);
    bool overlaps = false;
    for (size_t i = 0; i < model->bytes; i++) {
        overlaps |= seen[model->offsets[i] - model->low];
        seen[model->offsets[i] - model->low] = true;
    }
    free(seen);
    return overlaps;
}

void test_layout_pack(const test_layout *model, const char *base, char *packed) {
    for (size_t i = 0; i < model->bytes; i++)
        packed[i] = base[model->offsets[i]];
}

void test_layout_unpack(const test_layout *model, char *base, const char *packed) {
    for (size_t i = 0; i < model->bytes; i++)
        base[model->offsets[i]] = packed[i];
}
