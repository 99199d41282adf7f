/* msv_pack and msv_unpack: a copy between two buffers, by the rules of a message. */
#include "base/error.h"
#include "base/memory.h"
#include "data/region.h"

typedef struct pack_call {
    const char *name;
    msv_site site;
} pack_call;

#define REFUSE(call, ...) (msv_fail((call).name, (call).site, __VA_ARGS__), false)

static bool is_vector(msv_buffer buffer) {
    return buffer.form == MSV_FORM_INTO || buffer.form == MSV_FORM_APPEND;
}

/* A vector's region is its whole storage. */
static bool region_of(pack_call call, const char *role, msv_buffer buffer, msv_region *region) {
    const msv_type type = {buffer.size, buffer.kind};
    *region = (msv_region){buffer.data, buffer.layout, 0, type};
    if (buffer.form == MSV_FORM_NO_LAYOUT)
        return REFUSE(call, MSV_ERR_ARGUMENT, "the layout of the %s is NULL", role);
    if (buffer.form == MSV_FORM_MISVIEWED)
        return REFUSE(call, MSV_ERR_TYPE, "the %s is an array of %s, viewed through a layout of %s", role,
                      msv_type_name(type).text, msv_type_name(msv_facts(buffer.layout)->type).text);
    if (buffer.form == MSV_FORM_UNEVEN || type.size == 0)
        return REFUSE(call, MSV_ERR_TYPE, "the %s is no whole number of %s", role, msv_type_name(type).text);
    if (!buffer.data && buffer.count)
        return REFUSE(call, MSV_ERR_ARGUMENT, "the %s is NULL", role);
    if (buffer.data && is_vector(buffer)) {
        const msv_any_vec *vector = buffer.data;
        *region = msv_region_of(vector->data, vector->cap * buffer.count, type);
    } else if (__builtin_mul_overflow(buffer.count, (size_t)type.size, &region->bytes) ||
               region->bytes > PTRDIFF_MAX) {
        return REFUSE(call, MSV_ERR_COUNT, "the count of the %s is out of range: %td", role,
                      (ptrdiff_t)buffer.count);
    }
    return true;
}

static bool check_ends(pack_call call, msv_buffer destination, const msv_region *from, const msv_region *to) {
    const size_t element = is_vector(destination) ? destination.count : to->type.size;
    if (destination.read_only || destination.form == MSV_FORM_VALUE)
        return REFUSE(call, MSV_ERR_ARGUMENT, "the destination is const");
    if (to->layout && msv_facts(to->layout)->overlaps)
        return REFUSE(call, MSV_ERR_OVERLAP, "the layout of the destination overlaps itself");
    if (!msv_types_match(from->type, to->type) || element == 0 || from->bytes % element != 0)
        return REFUSE(call, MSV_ERR_TYPE, "the source is %s, but the destination takes %s",
                      msv_amount_name(from->bytes, from->type).text, msv_type_name(to->type).text);
    if (!is_vector(destination) && from->bytes > to->bytes)
        return REFUSE(call, MSV_ERR_TRUNCATE, "the source is %s, but the destination holds only %s",
                      msv_amount_name(from->bytes, from->type).text,
                      msv_amount_name(to->bytes, to->type).text);
    return true;
}

static bool fill(msv_buffer destination, const msv_region *from, msv_region to) {
    if (is_vector(destination)) {
        msv_any_vec *vector = destination.data;
        const size_t kept = destination.form == MSV_FORM_APPEND ? vector->len : 0;
        const size_t length = kept + from->bytes / destination.count;
        if (!msv_vec_make_room(vector, destination.count, length))
            return false;
        vector->len = length;
        to = msv_region_of(vector->data, length * destination.count, to.type);
        msv_region_copy(&to, kept * destination.count, from, 0, from->bytes);
    } else {
        msv_region_copy(&to, 0, from, 0, from->bytes);
    }
    return true;
}

/* Where the two may share memory, the whole source is read before any of it is written. */
static bool fill_through_copy(msv_buffer destination, const msv_region *from, msv_region to) {
    const msv_region copy = msv_region_of(msv_allocate(from->bytes, 1), from->bytes, from->type);
    if (!copy.base)
        return false;
    msv_region_read(from, 0, copy.base, from->bytes);
    const bool filled = fill(destination, &copy, to);
    msv_free(copy.base);
    return filled;
}

static bool copy_buffer(pack_call call, msv_buffer source, msv_buffer destination, msv_status *status) {
    msv_region from;
    msv_region to;
    if (is_vector(source) && source.data) {
        const msv_any_vec *vector = source.data;
        source = msv_buffer_as(
            (msv_type){source.size, source.kind},
            msv_buffer_make(MSV_FORM_SPAN, vector->data, vector->len * source.count, MSV_BYTE_TYPE, true));
    }
    if (!region_of(call, "source", source, &from) || !region_of(call, "destination", destination, &to) ||
        !check_ends(call, destination, &from, &to))
        return false;
    if (!(msv_regions_meet(&from, &to) ? fill_through_copy : fill)(destination, &from, to))
        return REFUSE(call, MSV_ERR_MEMORY, "there is no memory for %zu bytes", from.bytes);
    *status = (msv_status){.count = msv_elements_in(from.bytes, to.type), .bytes = from.bytes};
    return true;
}

static msv_status run(pack_call call, msv_buffer source, msv_buffer destination) {
    msv_status status = {0};
    if (!copy_buffer(call, source, destination, &status))
        status.error = msv_thread_errors()->code;
    return status;
}

msv_status msv_pack_at(msv_buffer data, msv_buffer packed, const msv_options *options, msv_site site) {
    return run((pack_call){"msv_pack", MSV_SITE(options, site)}, data, packed);
}

msv_status msv_unpack_at(msv_buffer packed, msv_buffer data, const msv_options *options, msv_site site) {
    return run((pack_call){"msv_unpack", MSV_SITE(options, site)}, packed, data);
}
