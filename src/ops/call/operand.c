#include "ops/call/operand.h"

static bool check_descriptor(msv_call *call, const char *what, const msv_buffer *buffer) {
    const msv_type type = {buffer->size, buffer->kind, buffer->row};
    if (buffer->form == MSV_FORM_NO_LAYOUT)
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "the layout of %s is NULL", what);
    if (buffer->form == MSV_FORM_MISVIEWED)
        return msv_call_fail(call, MSV_ERR_TYPE, "%s is an array of %s, viewed through a layout of %s", what,
                             msv_type_name(type).text, msv_type_name(msv_facts(buffer->layout)->type).text);
    if (!msv_size_is_legal(buffer->size))
        return msv_call_fail(call, MSV_ERR_TYPE, "the elements of %s are empty, or about 4 GiB or more each",
                             what);
    if (buffer->form == MSV_FORM_UNEVEN)
        return msv_call_fail(call, MSV_ERR_TYPE, "msv_as cannot cut the %zu bytes of %s into elements of %s",
                             buffer->count, what, msv_type_name(type).text);
    if (msv_buffer_is_vector(buffer) && !buffer->data)
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "%s is a NULL vector", what);
    return true;
}

/* A vector stands for its content. */
bool msv_source_resolve_slowly(msv_call *call, const char *what, const msv_buffer *buffer,
                               msv_region *region) {
    *region = msv_no_region();
    if (!msv_buffer_given(buffer))
        return true;
    if (!check_descriptor(call, what, buffer))
        return false;
    const msv_type type = {buffer->size, buffer->kind, buffer->row};
    const bool is_vector = msv_buffer_is_vector(buffer);
    const msv_any_vec content =
        is_vector ? msv_vector_view(buffer) : (msv_any_vec){.data = buffer->data, .len = buffer->count};
    char *base = content.data;
    const size_t count = content.len;
    size_t bytes = 0;
    if (count > PTRDIFF_MAX)
        return msv_call_fail(call, MSV_ERR_COUNT, "the count of %s is negative, or overflows: %td x %s", what,
                             (ptrdiff_t)count, msv_type_name(type).text);
    if (__builtin_mul_overflow(count, is_vector ? buffer->count : type.size, &bytes) || bytes > PTRDIFF_MAX)
        return msv_call_fail(call, MSV_ERR_COUNT, "the size of %s overflows: %zu x %s", what, count,
                             msv_type_name(type).text);
    if (bytes && !base)
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "%s is NULL, with a length of %s", what,
                             msv_amount_name(bytes, type).text);
    msv_region_set(region, buffer);
    region->base = base;
    region->layout = bytes && !is_vector ? buffer->layout : NULL;
    region->bytes = bytes;
    return true;
}

bool msv_target_resolve_slowly(msv_call *call, const char *what, const msv_buffer *buffer,
                               msv_target *target) {
    *target = (msv_target){0};
    if (!msv_source_resolve_slowly(call, what, buffer, &target->region))
        return false;
    if (buffer->form == MSV_FORM_VALUE)
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "%s is a value, which cannot be written", what);
    if (buffer->read_only)
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "%s is const", what);
    if (target->region.layout && msv_facts(target->region.layout)->overlaps)
        return msv_call_fail(call, MSV_ERR_OVERLAP, "the layout of %s overlaps itself", what);
    if (!msv_buffer_is_vector(buffer))
        return true;
    target->region = msv_region_of(NULL, 0, target->region.type);
    const msv_container_ops *ops = msv_container_ops_of(buffer);
    target->vector = ops ? msv_proxy_open(call, buffer, ops) : buffer->data;
    target->unit = buffer->count;
    target->appends = buffer->form == MSV_FORM_APPEND;
    target->held = target->vector->len;
    return msv_vector_claim(call, target->vector);
}

bool msv_target_fit_slowly(msv_call *call, msv_target *target, size_t bytes) {
    const msv_type type = target->region.type;
    msv_any_vec *vector = target->vector;
    if (!vector)
        return msv_call_fail(
            call, MSV_ERR_TRUNCATE, "the destination is too small: it holds %s, and %s arrive%s",
            msv_amount_name(target->region.bytes, type).text, msv_amount_name(bytes, type).text,
            target->region.base || type.kind == MSV_KIND_BYTES ? ""
                                                               : "; a vector grows only through msv_into");
    const size_t count = target->unit == type.size ? msv_elements_in(bytes, type) : bytes / target->unit;
    if (count * target->unit != bytes)
        return msv_call_fail(call, MSV_ERR_COUNT,
                             "%s do not fill a whole number of the vector's %zu-byte elements",
                             msv_amount_name(bytes, type).text, target->unit);
    const size_t kept = target->appends ? vector->len : 0;
    /* A program that outlives an error may need the old content back. */
    const bool may_restore = msv_errors_of(call->comm)->mode == MSV_ERRORS_RETURN;
    if (!(target->appends || count == 0 ? msv_vector_reserve : msv_vector_reuse)(
            call, vector, target->unit, may_restore || target->keeps ? vector->len : kept, kept + count))
        return false;
    vector->len = kept + count;
    target->region.base = bytes ? (char *)vector->data + kept * target->unit : NULL;
    target->region.bytes = bytes;
    return true;
}

bool msv_types_differ(msv_call *call, msv_type source, msv_type target) {
    return msv_call_tolerate(call, MSV_ERR_TYPE,
                             "element types differ: the source has %s, the destination %s",
                             msv_type_name(source).text, msv_type_name(target).text);
}

bool msv_cut_is_uneven(msv_call *call, size_t bytes, msv_type type) {
    return msv_call_fail(
        call, MSV_ERR_COUNT,
        "%s cannot be cut into equal blocks for %d ranks; a count is that of the whole buffer",
        msv_amount_name(bytes, type).text, call->comm->size);
}

bool msv_buffers_overlap(msv_call *call, const msv_region *source, const msv_region *target) {
    return msv_call_tolerate(call, MSV_ERR_OVERLAP,
                             "the buffers overlap, and not in place: the source has %zu bytes at %p, the "
                             "destination %zu bytes at %p",
                             source->bytes, (void *)source->base, target->bytes, (void *)target->base);
}

static msv_region reach_of(const msv_buffer *buffer) {
    if (msv_buffer_is_vector(buffer) && buffer->data) {
        const msv_any_vec vector = msv_vector_view(buffer);
        return msv_region_of(vector.data, vector.cap * buffer->count, MSV_BYTE_TYPE);
    }
    const size_t bytes = buffer->form == MSV_FORM_SPAN ? buffer->count * buffer->size : 0;
    return (msv_region){buffer->data, bytes ? buffer->layout : NULL, bytes, MSV_BYTE_TYPE};
}

bool msv_check_apart(msv_call *call, const char *what, const msv_buffer *output, const char *other_what,
                     const msv_buffer *other) {
    if (!msv_buffer_given(output) || (!msv_buffer_is_vector(output) && !msv_buffer_is_vector(other)))
        return true;
    const msv_region first = reach_of(output);
    const msv_region second = reach_of(other);
    return (output->data != other->data && !msv_regions_overlap(&first, &second)) || !output->data ||
           msv_call_fail(call, MSV_ERR_OVERLAP, "%s and %s overlap: they share one vector", what, other_what);
}

bool msv_source_stage(msv_call *call, msv_region *source, msv_scratch *scratch) {
    if (source->base == scratch->data && !source->layout)
        return true;
    char *copy = msv_scratch_take(call, scratch, source->bytes);
    if (!copy)
        return false;
    msv_region_read(source, 0, copy, source->bytes);
    *source = msv_region_of(copy, source->bytes, source->type);
    return true;
}
