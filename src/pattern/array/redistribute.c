/* The plan that moves an array from one decomposition to another. */
#include "pattern/array/darray.h"

static bool keeps_rank(const msv_call *call, msv_grid *grid) {
    return grid->spare || grid->rank == call->comm->rank;
}

static bool check_alike(msv_call *call, msv_darray *from, msv_darray *to) {
    if (!msv_grids_related(from->grid, to->grid) || !keeps_rank(call, from->grid) ||
        !keeps_rank(call, to->grid))
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "the two grids were not made from one communicator");
    if (!msv_types_equal(from->type, to->type))
        return msv_call_fail(call, MSV_ERR_TYPE, "the source holds %s, but the destination %s",
                             msv_type_name(from->type).text, msv_type_name(to->type).text);
    if (from->dims != to->dims || memcmp(from->shape, to->shape, sizeof from->shape) != 0)
        return msv_call_fail(call, MSV_ERR_COUNT, "the source has the shape %s, but the destination %s",
                             msv_sizes_name(from->shape, from->dims).text,
                             msv_sizes_name(to->shape, to->dims).text);
    return true;
}

msv_plan *msv_plan_redistribute_at(msv_darray *from, msv_darray *to, const msv_options *options,
                                   msv_site site) {
    const bool to_leads =
        !to || (from && msv_grids_related(from->grid, to->grid) && to->grid->size > from->grid->size);
    msv_call call;
    if (!msv_darray_enter(&call, to_leads ? to : from, "msv_plan_redistribute", MSV_SITE(options, site)) ||
        !from || !to)
        return NULL;
    const msv_darray_state *source = msv_darray_state_of(from);
    const msv_darray_state *target = msv_darray_state_of(to);
    msv_caption caption;
    msv_call_mix(&call, (uint64_t)source->digest << 32 | target->digest);
    msv_call_caption(&call, &caption, "%s over %s, to %s over %s", source->name,
                     msv_tuple_name(msv_tuple_of_ints(from->grid->shape, from->grid->dims)).text,
                     target->name, msv_tuple_name(msv_tuple_of_ints(to->grid->shape, to->grid->dims)).text);
    msv_box_list list = msv_darray_boxes(&call, source);
    if (check_alike(&call, from, to)) {
        msv_boxes_add_cut(&list, MSV_SEND_SIDE, &target->partition, &source->owned, &source->frame);
        msv_boxes_add_cut(&list, MSV_RECV_SIDE, &source->partition, &target->owned, &target->frame);
    }
    msv_plan *plan = msv_boxes_plan(
        &list, (msv_plan_spec){.frames = {&source->frame, &target->frame}, .apart = true, .disjoint = true});
    msv_call_end(&call);
    return plan;
}
