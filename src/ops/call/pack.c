/* msv_pack and msv_unpack: a copy between two buffers, by the rules of a message. */
#include "ops/call/operand.h"

MSV_INLINE bool check_amount(msv_call *call, const msv_region *from, const msv_target *target) {
    const msv_region *to = &target->region;
    const size_t element = target->vector ? target->unit : to->type.size;
    if (!msv_types_match(from->type, to->type) || element == 0 || from->bytes % element != 0)
        return msv_call_fail(call, MSV_ERR_TYPE, "the source is %s, but the destination takes %s",
                             msv_amount_name(from->bytes, from->type).text, msv_type_name(to->type).text);
    return target->vector || from->bytes <= to->bytes ||
           msv_call_fail(call, MSV_ERR_TRUNCATE, "the source is %s, but the destination holds only %s",
                         msv_amount_name(from->bytes, from->type).text,
                         msv_amount_name(to->bytes, to->type).text);
}

MSV_INLINE msv_status copy(const char *name, msv_site site, const msv_buffer *source,
                           const msv_buffer *destination) {
    msv_call call = {.name = name, .site = site};
    if (msv_buffer_is_vector(destination))
        msv_call_enter_alone(&call, name, site);
    msv_region from;
    msv_target to;
    if (!msv_source_resolve(&call, "the source", source, &from) ||
        !msv_target_resolve(&call, "the destination", destination, &to) || !check_amount(&call, &from, &to))
        return msv_call_leave(&call, (msv_status){0});

    /* Where the two may share memory, the whole source is read before any of it is written. */
    msv_scratch staged = {0};
    if ((!msv_target_overlaps(&to, &from) || msv_source_stage(&call, &from, &staged)) &&
        msv_target_fit(&call, &to, from.bytes))
        msv_region_copy(&to.region, 0, &from, 0, from.bytes);
    if (staged.data)
        msv_free(staged.data);
    return msv_call_leave(&call, msv_status_of(from.bytes, to.region.type));
}

msv_status msv_pack_at(msv_buffer data, msv_buffer packed, const msv_options *options, msv_site site) {
    return copy("msv_pack", MSV_SITE(options, site), &data, &packed);
}

msv_status msv_unpack_at(msv_buffer packed, msv_buffer data, const msv_options *options, msv_site site) {
    return copy("msv_unpack", MSV_SITE(options, site), &packed, &data);
}
