#include "ops/call/operator.h"

#include "ops/call/integers.h"

bool msv_operator_bind(msv_call *call, msv_op op, const msv_reduce_options *options, const msv_region *source,
                       msv_reducer *reducer) {
    const msv_type type = source->type;
    const bool has_owners = msv_has_owners(op);
    msv_combine *combine = options ? options->combine : NULL;
    if (!msv_op_name(op))
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "%d is not an operator", (int)op);
    if (!has_owners && (MSV_GIVEN(options, owners) || MSV_GIVEN(options, index)))
        return msv_call_fail(call, MSV_ERR_ARGUMENT,
                             ".owners and .index need MSV_MINLOC or MSV_MAXLOC, not %s", msv_op_name(op));
    if ((op == MSV_CUSTOM) != (combine != NULL))
        return msv_call_fail(call, MSV_ERR_ARGUMENT,
                             "MSV_CUSTOM and .combine go together, and only one is given");
    if (type.size > INT_MAX)
        return msv_call_fail(call, MSV_ERR_TYPE, "elements of 2 GiB or more cannot be reduced");
    if (combine) {
        *reducer = (msv_reducer){NULL, combine, options->context, type.size,
                                 msv_alignment_of(type.size, source->base) - 1};
        return true;
    }
    *reducer = (msv_reducer){.kernel = msv_kernel_for(op, type),
                             .size = has_owners ? msv_pair_size(type) : type.size};
    return reducer->kernel || (type.kind == MSV_KIND_BYTES && source->bytes == 0) ||
           msv_call_fail(call, MSV_ERR_TYPE, "%s does not apply to %s elements%s", msv_op_name(op),
                         msv_type_name(type).text,
                         type.kind <= MSV_KIND_OPAQUE ? "; msv_as names the scalars inside them" : "");
}

bool msv_index_resolve(msv_call *call, const msv_reduce_options *options, size_t count, msv_region *index) {
    *index = msv_no_region();
    if (!MSV_GIVEN(options, index))
        return true;
    if (!msv_integers_resolve(call, ".index", &options->index, index))
        return false;
    const size_t indices = msv_elements_in(index->bytes, index->type);
    return indices == 1 || indices == count ||
           msv_call_fail(call, MSV_ERR_COUNT, ".index has %zu values, for %zu elements", indices, count);
}

bool msv_pairs_join(msv_call *call, const msv_region *values, const msv_region *index, char *pairs) {
    const size_t size = values->type.size;
    const size_t pair_size = msv_pair_size(values->type);
    int64_t owner = call->comm->rank;
    for (size_t i = 0; i * size < values->bytes; i++, pairs += pair_size) {
        if (i * index->type.size < index->bytes && !msv_integer_read(call, ".index", index, i, &owner))
            return false;
        msv_region_read(values, i * size, pairs, size);
        memcpy(pairs + pair_size / 2, &owner, sizeof owner);
    }
    return true;
}

bool msv_pairs_split(msv_call *call, const char *pairs, msv_type type, size_t count, const msv_region *values,
                     const msv_region *owners) {
    const size_t pair_size = msv_pair_size(type);
    for (size_t i = 0; i < count; i++, pairs += pair_size) {
        int64_t owner = 0;
        memcpy(&owner, pairs + pair_size / 2, sizeof owner);
        msv_region_write(values, i * type.size, pairs, type.size);
        if (owners && !msv_integer_write(call, ".owners", owners, i, owner))
            return false;
    }
    return true;
}
