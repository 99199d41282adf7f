#include "pattern/slabs.h"

/* Large enough for parallel file systems. Below the least, more ranks would only add requests. */
enum { MOST_BYTES = 4 << 20, LEAST_BYTES = 64 << 10 };

static size_t rounded_up(size_t total, size_t part) {
    return (total + part - 1) / part;
}

msv_slabs msv_slabs_of(const msv_call *call, msv_darray *array, bool fortran) {
    msv_slabs slabs = {.array = msv_darray_state_of(array), .ranks = (size_t)call->comm->size};
    msv_box whole = {0};
    for (int axis = 0; axis < array->dims; axis++) {
        slabs.order[axis] = fortran ? array->dims - 1 - axis : axis;
        whole.high[axis] = (ptrdiff_t)array->shape[axis];
    }
    slabs.file = msv_frame_around(&whole, slabs.order, array->dims);
    if (slabs.file.elements == 0)
        return slabs;

    const size_t share = rounded_up(slabs.file.elements * array->type.size, slabs.ranks);
    const size_t wanted = msv_least(msv_greatest(share, LEAST_BYTES), MOST_BYTES);
    const size_t elements =
        msv_greatest(msv_least(wanted, call->comm->settings.split_bytes) / array->type.size, 1);
    while (slabs.file.stride[slabs.order[slabs.level]] > elements)
        slabs.level++;
    const int axis = slabs.order[slabs.level];
    const size_t layer = slabs.file.stride[axis];
    slabs.across = rounded_up(array->shape[axis], elements / layer);
    slabs.thickness = rounded_up(array->shape[axis], slabs.across);
    slabs.count = slabs.file.elements / (layer * array->shape[axis]) * slabs.across;
    slabs.rounds = rounded_up(slabs.count, slabs.ranks);
    slabs.bytes = slabs.thickness * layer * array->type.size;
    return slabs;
}

/* An empty box if the rank has no slab in that round. */
static msv_box box_of(const msv_slabs *slabs, size_t rank, size_t round) {
    msv_darray *array = &slabs->array->facts;
    msv_box box = {0};
    size_t index = rank * slabs->rounds + round;
    if (index >= slabs->count)
        return box;
    for (int level = array->dims; level-- > 0;) {
        const int axis = slabs->order[level];
        const size_t extent = array->shape[axis];
        const size_t thickness = level < slabs->level ? 1 : level == slabs->level ? slabs->thickness : extent;
        const size_t across = rounded_up(extent, thickness);
        const size_t start = index % across * thickness;
        box.low[axis] = (ptrdiff_t)start;
        box.high[axis] = (ptrdiff_t)msv_least(start + thickness, extent);
        index /= across;
    }
    return box;
}

/* The rank whose slab holds an element. */
static size_t holder_of(const msv_slabs *slabs, const ptrdiff_t *element, ptrdiff_t less) {
    size_t index = 0;
    for (int level = 0; level <= slabs->level; level++) {
        const int axis = slabs->order[level];
        const size_t at = (size_t)(element[axis] - less);
        index = level < slabs->level ? index * slabs->array->facts.shape[axis] + at
                                     : index * slabs->across + at / slabs->thickness;
    }
    return index / slabs->rounds;
}

msv_slab msv_slabs_mine(const msv_call *call, const msv_slabs *slabs, size_t round) {
    msv_darray *array = &slabs->array->facts;
    const msv_box box = box_of(slabs, (size_t)call->comm->rank, round);
    size_t offset = 0;
    for (int axis = 0; axis < array->dims; axis++)
        offset += (size_t)box.low[axis] * slabs->file.stride[axis];
    return (msv_slab){offset * array->type.size, msv_box_volume(&box, array->dims) * array->type.size};
}

void msv_slabs_move(msv_call *call, const msv_slabs *slabs, size_t round, msv_side tile_side, msv_buffer tile,
                    void *slab) {
    const msv_darray_state *array = slabs->array;
    const int dims = array->facts.dims;
    const bool fills = tile_side == MSV_SENDING;
    msv_box_list list = msv_darray_boxes(call, array);
    list.order = slabs->order;
    if (msv_box_volume(&array->owned, dims) > 0) {
        const size_t last = holder_of(slabs, array->owned.high, 1);
        for (size_t rank = holder_of(slabs, array->owned.low, 0); rank <= last; rank++) {
            const msv_box theirs = box_of(slabs, rank, round);
            const msv_box part = msv_box_overlap(&theirs, &array->owned, dims);
            msv_boxes_add(&list, tile_side, (int)rank, &part, &array->frame);
        }
    }
    const msv_box mine = box_of(slabs, (size_t)call->comm->rank, round);
    const msv_frame frame = msv_frame_around(&mine, slabs->order, dims);
    msv_boxes_add_cut(&list, fills ? MSV_RECEIVING : MSV_SENDING, &array->cutting, &mine, &frame);

    msv_plan *plan = msv_boxes_plan(&list, (msv_plan_spec){.apart = true, .disjoint = true});
    const msv_buffer held = msv_buffer_make(MSV_FORM_SPAN, slab, frame.elements, array->facts.type, false);
    if (plan)
        (void)msv_plan_step(call, plan, fills ? tile : held, 0,
                            &(msv_plan_options){.to = fills ? held : tile});
    msv_plan_release(plan);
}
