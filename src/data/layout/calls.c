/* The public constructors of layouts: each checks its arguments and says what is wrong with them. */
#include "data/layout/state.h"

#include "base/error.h"
#include "base/memory.h"
#include "data/type.h"

typedef struct caller {
    const char *name;
    msv_site site;
} caller;

#define REFUSE(call, ...) (msv_fail((call).name, (call).site, __VA_ARGS__), false)

static msv_layout *of_members(msv_layout *layout, bool picks_members) {
    if (layout)
        layout->facts.picks_members = picks_members;
    return layout;
}

msv_layout *msv_layout_or_error(msv_piece whole, msv_type type, const char *call, msv_site site) {
    msv_flaw flaw;
    msv_layout *layout = msv_layout_of(whole, type, &flaw);
    if (flaw == MSV_FLAW_MEMORY)
        msv_fail(call, site, MSV_ERR_MEMORY, "there is no memory for the layout");
    else if (flaw == MSV_FLAW_REACH)
        msv_fail(call, site, MSV_ERR_COUNT, "the layout overflows: its size or an offset passes %td bytes",
                 (ptrdiff_t)MSV_LAYOUT_REACH);
    else if (flaw == MSV_FLAW_DEPTH)
        msv_fail(call, site, MSV_ERR_ARGUMENT, "the layout nests more than %d levels deep", MSV_LAYOUT_DEPTH);
    else if (flaw == MSV_FLAW_UNDECIDED)
        msv_fail(call, site, MSV_ERR_ARGUMENT,
                 "the layout's parts interleave too irregularly to tell whether they overlap");
    return of_members(layout, true); /* the caller may clear it */
}

static msv_layout *plain(msv_piece whole, msv_type type, caller call) {
    msv_layout *layout = msv_layout_or_error(whole, type, call.name, call.site);
    if (layout)
        layout->is_plain = true;
    return of_members(layout, false);
}

static bool check_type(caller call, msv_type type) {
    return type.size || REFUSE(call, MSV_ERR_TYPE, "an element must have from 1 byte to under 4 GiB");
}

/* A negative integer arrives as a huge size. */
static bool check_count(caller call, const char *what, size_t count) {
    return count <= PTRDIFF_MAX || REFUSE(call, MSV_ERR_COUNT, "%s is negative: %td", what, (ptrdiff_t)count);
}

static bool check_list(caller call, const char *what, const void *list, size_t count) {
    if (count > PTRDIFF_MAX)
        return REFUSE(call, MSV_ERR_COUNT, "the number of %s is negative: %td", what, (ptrdiff_t)count);
    return list || count == 0 || REFUSE(call, MSV_ERR_ARGUMENT, "the list of %zu %s is NULL", count, what);
}

static bool check_axes(caller call, msv_type type, const void *axes, size_t count) {
    return check_type(call, type) && check_list(call, "axes", axes, count) &&
           (count <= MSV_LAYOUT_DEPTH ||
            REFUSE(call, MSV_ERR_ARGUMENT, "%zu axes are more than the limit of %d", count,
                   MSV_LAYOUT_DEPTH));
}

msv_layout *msv_layout_strided_at(msv_type type, size_t blocks, size_t length, ptrdiff_t stride,
                                  msv_site site) {
    const caller call = {"msv_layout_strided", site};
    if (!check_type(call, type) || !check_count(call, "the number of blocks", blocks) ||
        !check_count(call, "the length", length))
        return NULL;
    const msv_axis axes[] = {{blocks, stride}, {length, 1}};
    return plain(msv_piece_of_axes(type.size, axes, MSV_LENGTH(axes), type.size), type, call);
}

msv_layout *msv_layout_nd_at(msv_type type, const msv_axis *axes, size_t count, msv_site site) {
    const caller call = {"msv_layout_nd", site};
    if (!check_axes(call, type, axes, count))
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (!check_count(call, "the count of an axis", axes[i].count))
            return NULL;
    return plain(msv_piece_of_axes(type.size, axes, count, type.size), type, call);
}

static bool check_slice(caller call, size_t axis, msv_slice slice) {
    return check_count(call, "the size of an axis", slice.size) &&
           ((slice.start <= slice.size && slice.count <= slice.size - slice.start) ||
            REFUSE(call, MSV_ERR_ARGUMENT, "axis %zu has size %zu, and cannot give %td from index %td on",
                   axis, slice.size, (ptrdiff_t)slice.count, (ptrdiff_t)slice.start));
}

msv_layout *msv_layout_subarray_at(msv_type type, const msv_slice *axes, size_t count, msv_site site) {
    const caller call = {"msv_layout_subarray", site};
    if (!check_axes(call, type, axes, count))
        return NULL;
    msv_piece whole = msv_piece_run(1, type.size);
    ptrdiff_t stride = (ptrdiff_t)type.size;
    for (size_t i = count; i-- > 0;) {
        if (!check_slice(call, i, axes[i])) {
            msv_piece_drop(whole);
            return NULL;
        }
        whole = msv_piece_sliced(whole, axes[i], &stride);
    }
    return plain(whole, type, call);
}

static bool check_integers(caller call, const char *what, msv_buffer list) {
    const msv_type type = msv_type_make(list.kind, list.size);
    if ((list.form != MSV_FORM_SPAN && list.form != MSV_FORM_VALUE) || list.layout)
        return REFUSE(call, MSV_ERR_ARGUMENT, "the %s must be contiguous, as msv_span or msv_of gives", what);
    if (!msv_type_is_integer(type) || msv_scalar_of(type) == MSV_NOT_SCALAR)
        return REFUSE(call, MSV_ERR_TYPE, "the %s must be integers, not %s", what, msv_type_name(type).text);
    if (!check_list(call, what, list.data, list.count))
        return false;
    for (size_t i = 0; i < list.count; i++)
        if (msv_index_at(list, i) < 0)
            return REFUSE(call, MSV_ERR_ARGUMENT, "entry %zu of the %s is negative: %td", i, what,
                          msv_index_at(list, i));
    return true;
}

static bool check_lengths(caller call, msv_buffer lengths, size_t indices) {
    return lengths.form == MSV_FORM_NONE ||
           (check_integers(call, "lengths", lengths) &&
            (lengths.count == indices ||
             REFUSE(call, MSV_ERR_COUNT, "there are %zu indices but %zu lengths", indices, lengths.count)));
}

msv_layout *msv_layout_indexed_at(msv_type type, msv_buffer indices, const msv_indexed_options *options,
                                  msv_site site) {
    const caller call = {"msv_layout_indexed", MSV_SITE(options, site)};
    const size_t width = options && options->width ? options->width : 1;
    const msv_buffer lengths = options ? options->lengths : MSV_NONE;
    if (!check_type(call, type) || !check_count(call, "the width", width) ||
        !check_integers(call, "indices", indices) || !check_lengths(call, lengths, indices.count))
        return NULL;
    return plain(msv_piece_of_indices(width, type.size, indices, lengths), type, call);
}

static bool check_field(caller call, size_t index, msv_field field, size_t struct_size) {
    if (!check_type(call, field.type))
        return false;
    if (field.bytes % field.type.size != 0)
        return REFUSE(call, MSV_ERR_COUNT, "field %zu has %zu bytes, which is no whole number of %s", index,
                      field.bytes, msv_type_name(field.type).text);
    return (field.offset <= struct_size && field.bytes <= struct_size - field.offset) ||
           REFUSE(call, MSV_ERR_ARGUMENT, "field %zu, %zu bytes at offset %zu, lies outside a struct of %zu",
                  index, field.bytes, field.offset, struct_size);
}

msv_layout *msv_layout_fields_at(size_t struct_size, size_t structs, const msv_field *fields, size_t count,
                                 msv_site site) {
    const caller call = {"msv_layout_fields", site};
    if (!check_count(call, "the size of the struct", struct_size) ||
        !check_count(call, "the number of structs", structs) || !check_list(call, "fields", fields, count))
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (!check_field(call, i, fields[i], struct_size))
            return NULL;
    msv_type type = count ? fields[0].type : MSV_BYTE_TYPE;
    msv_piece *members = msv_allocate(count, sizeof *members);
    for (size_t i = 0; members && i < count; i++) {
        type = msv_common_type(type, fields[i].type);
        members[i] = msv_piece_moved(msv_piece_run(fields[i].bytes, 1), (ptrdiff_t)fields[i].offset);
    }
    const msv_piece one = msv_piece_joined(members, count);
    return msv_layout_or_error(msv_piece_strided(one, structs, (ptrdiff_t)struct_size), type, call.name,
                               site);
}

/* The first array is where the others count from, so it is needed even if nothing is taken from it. */
static bool check_parts(caller call, const msv_part *parts, size_t count) {
    if (!check_list(call, "parts", parts, count))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (!parts[i].layout)
            return REFUSE(call, MSV_ERR_ARGUMENT, "the layout of part %zu is NULL", i);
        if (parts[i].layout->count && !(parts[i].array && parts[0].array))
            return REFUSE(call, MSV_ERR_ARGUMENT, "the array of part %zu is NULL", parts[i].array ? 0 : i);
    }
    return true;
}

msv_layout *msv_layout_join_at(const msv_part *parts, size_t count, msv_site site) {
    const caller call = {"msv_layout_join", site};
    if (!check_parts(call, parts, count))
        return NULL;
    msv_type type;
    const msv_piece whole = msv_piece_of_parts(parts, count, &type);
    return of_members(msv_layout_or_error(whole, type, call.name, site),
                      count && parts[0].layout->facts.picks_members);
}

msv_layout *msv_layout_nest_at(const msv_layout *outer, const msv_layout *inner, msv_site site) {
    const char *call = "msv_layout_nest";
    if (!outer || !inner) {
        msv_fail(call, site, MSV_ERR_ARGUMENT, "the %s layout is NULL", outer ? "inner" : "outer");
        return NULL;
    }
    if (!outer->is_plain) {
        msv_fail(call, site, MSV_ERR_ARGUMENT,
                 "the outer layout must be a span, strided, N-dimensional, a subarray or indexed");
        return NULL;
    }
    const msv_piece whole = msv_piece_nested(outer->whole, outer->facts.type.size, inner->whole);
    return of_members(msv_layout_or_error(whole, inner->facts.type, call, site),
                      inner->facts.picks_members || !msv_type_is_number(outer->facts.type));
}
