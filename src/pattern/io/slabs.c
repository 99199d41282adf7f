#include "pattern/io/slabs.h"

/* Large enough for parallel file systems. */
enum { MAX_BYTES = 4 << 20 };

static size_t divide_up(size_t total, size_t part) {
    return (total + part - 1) / part;
}

static msv_slabs cut(const msv_call *call, msv_darray *array, bool fortran, bool writes, size_t lead) {
    msv_slabs slabs = {.array = msv_darray_state_of(array), .writes = writes, .lead = lead};
    msv_box whole = {0};
    for (int axis = 0; axis < array->dims; axis++) {
        slabs.order[axis] = fortran ? array->dims - 1 - axis : axis;
        whole.high[axis] = (ptrdiff_t)array->shape[axis];
    }
    slabs.file = msv_frame_around(&whole, slabs.order, array->dims);
    if (slabs.file.elements == 0)
        return slabs;

    const size_t size = array->type.size;
    const size_t data = slabs.file.elements * size;
    const size_t tail = writes ? msv_min_size((lead + data) % MSV_FILE_PAGE, data) : 0;
    slabs.body = data - tail;
    const size_t share = divide_up(lead + data - tail, (size_t)call->comm->size);
    const size_t limit = msv_min_size(MAX_BYTES, call->comm->settings.split_bytes);
    slabs.length = msv_round_up(msv_max_size(msv_min_size(share, limit), size), MSV_FILE_PAGE);
    if (slabs.body) {
        slabs.run = divide_up(share, slabs.length);
        /* Rounds share the bytes evenly, so that the last ranks are not left idle. */
        slabs.length = msv_round_up(msv_max_size(divide_up(share, slabs.run), size), MSV_FILE_PAGE);
    }
    slabs.rounds = slabs.run + (tail > 0);
    slabs.bytes = msv_min_size((divide_up(slabs.length, size) + 1) * size, data);
    return slabs;
}

msv_slabs msv_slabs_to_write(const msv_call *call, msv_darray *array, size_t start) {
    return cut(call, array, false, true, start % MSV_FILE_PAGE);
}

msv_slabs msv_slabs_to_read(const msv_call *call, msv_darray *array, bool fortran) {
    return cut(call, array, fortran, false, 0);
}

/* From `first` up to, but without, `end`. */
typedef struct range {
    size_t first, end;
} range;

static size_t start_of(const msv_slabs *slabs, size_t index) {
    return index ? msv_min_size(index * slabs->length - slabs->lead, slabs->body) : 0;
}

static range bytes_of(const msv_slabs *slabs, size_t rank, size_t round) {
    if (round == slabs->run)
        return (range){slabs->body,
                       rank ? slabs->body : slabs->file.elements * slabs->array->facts.type.size};
    const size_t index = rank * slabs->run + round;
    return (range){start_of(slabs, index), start_of(slabs, index + 1)};
}

static range elements_of(const msv_slabs *slabs, size_t rank, size_t round) {
    const size_t size = slabs->array->facts.type.size;
    const range bytes = bytes_of(slabs, rank, round);
    const bool has_cut_element = slabs->writes && bytes.first < bytes.end;
    return (range){has_cut_element ? bytes.first / size : divide_up(bytes.first, size),
                   divide_up(bytes.end, size)};
}

msv_slab msv_slabs_mine(const msv_call *call, const msv_slabs *slabs, size_t round) {
    const size_t size = slabs->array->facts.type.size;
    const range bytes = bytes_of(slabs, (size_t)call->comm->rank, round);
    const range held = elements_of(slabs, (size_t)call->comm->rank, round);
    if (!slabs->writes)
        return (msv_slab){.offset = held.first * size, .bytes = (held.end - held.first) * size};
    return (msv_slab){bytes.first, bytes.end - bytes.first, bytes.first % size, round == slabs->run};
}

/* Takes the largest box off the front of a range of elements. A range is at most 2 * dims - 1 boxes. */
static msv_box take_box(const msv_slabs *slabs, range *rest) {
    msv_darray *array = &slabs->array->facts;
    msv_box box = {0};
    size_t taken = 0;
    for (int level = 0; level < array->dims; level++) {
        const int axis = slabs->order[level];
        const size_t stride = slabs->file.stride[axis];
        const size_t start = rest->first / stride % array->shape[axis];
        size_t thickness = taken ? array->shape[axis] : 1;
        if (!taken && rest->first % stride == 0 && stride <= rest->end - rest->first) {
            thickness = msv_min_size((rest->end - rest->first) / stride, array->shape[axis] - start);
            taken = thickness * stride;
        }
        box.low[axis] = (ptrdiff_t)start;
        box.high[axis] = (ptrdiff_t)(start + thickness);
    }
    rest->first += taken;
    return box;
}

static size_t place_in_file(const msv_slabs *slabs, const ptrdiff_t *index, ptrdiff_t less) {
    size_t place = 0;
    for (int axis = 0; axis < slabs->array->facts.dims; axis++)
        place += (size_t)(index[axis] - less) * slabs->file.stride[axis];
    return place;
}

/* The rank whose run holds the byte, or lies nearest to it. In the tail's round only the first has a slab. */
static size_t holder_of(const msv_slabs *slabs, size_t round, size_t byte) {
    if (round == slabs->run)
        return 0;
    return (slabs->lead + msv_min_size(byte, slabs->body - 1)) / slabs->length / slabs->run;
}

static void add_tile(msv_box_list *list, const msv_slabs *slabs, size_t round) {
    const msv_box *owned = &slabs->array->owned;
    if (msv_box_volume(owned, list->dims) == 0)
        return;
    const size_t size = list->type.size;
    const size_t last = holder_of(slabs, round, (place_in_file(slabs, owned->high, 1) + 1) * size - 1);
    for (size_t rank = holder_of(slabs, round, place_in_file(slabs, owned->low, 0) * size); rank <= last;
         rank++) {
        for (range rest = elements_of(slabs, rank, round); rest.first < rest.end;) {
            const msv_box theirs = take_box(slabs, &rest);
            const msv_box part = msv_box_overlap(&theirs, owned, list->dims);
            msv_boxes_add(list, slabs->writes ? MSV_SEND_SIDE : MSV_RECV_SIDE, (int)rank, &part,
                          &slabs->array->frame);
        }
    }
}

static void add_slab(msv_box_list *list, const msv_slabs *slabs, range held) {
    msv_frame frame = slabs->file;
    frame.origin[slabs->order[list->dims - 1]] = (ptrdiff_t)held.first;
    while (held.first < held.end) {
        const msv_box box = take_box(slabs, &held);
        msv_boxes_add_cut(list, slabs->writes ? MSV_RECV_SIDE : MSV_SEND_SIDE, &slabs->array->partition, &box,
                          &frame);
    }
}

void msv_slabs_move(msv_call *call, const msv_slabs *slabs, size_t round, msv_buffer tile, void *slab) {
    msv_box_list list = msv_darray_boxes(call, slabs->array);
    list.order = slabs->order;
    const range held = elements_of(slabs, (size_t)call->comm->rank, round);
    add_tile(&list, slabs, round);
    add_slab(&list, slabs, held);

    msv_plan *plan = msv_boxes_plan(&list, (msv_plan_spec){.apart = true});
    const msv_buffer memory = msv_buffer_make(MSV_FORM_SPAN, slab, held.end - held.first, list.type, false);
    if (plan)
        (void)msv_plan_step(call, plan, slabs->writes ? tile : memory, 0,
                            &(msv_plan_options){.to = slabs->writes ? memory : tile});
    msv_plan_release(plan);
}
