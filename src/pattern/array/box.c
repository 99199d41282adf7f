#include "pattern/array/box.h"

#include "base/memory.h"
#include "data/layout/layout.h"

const int msv_c_order[MSV_MOST_DIMS] = {0, 1, 2, 3, 4, 5, 6, 7};

static size_t length(const msv_box *box, int axis) {
    return box->high[axis] > box->low[axis] ? (size_t)(box->high[axis] - box->low[axis]) : 0;
}

size_t msv_box_volume(const msv_box *box, int dims) {
    size_t volume = 1;
    for (int axis = 0; axis < dims; axis++)
        volume *= length(box, axis);
    return volume;
}

msv_box msv_box_overlap(const msv_box *a, const msv_box *b, int dims) {
    msv_box both = *a;
    for (int axis = 0; axis < dims; axis++) {
        if (b->low[axis] > both.low[axis])
            both.low[axis] = b->low[axis];
        if (b->high[axis] < both.high[axis])
            both.high[axis] = b->high[axis];
    }
    return both;
}

msv_frame msv_frame_around(const msv_box *box, const int *order, int dims) {
    msv_frame frame = {.elements = 1};
    for (int i = dims; i-- > 0;) {
        const int axis = order[i];
        frame.origin[axis] = box->low[axis];
        frame.stride[axis] = frame.elements;
        frame.elements *= length(box, axis);
    }
    return frame;
}

msv_box msv_cutting_tile(const msv_cutting *cutting, int rank) {
    int place[MSV_MOST_DIMS];
    msv_place_of(rank, cutting->parts, cutting->dims, place);
    msv_box tile = {0};
    for (int axis = 0; axis < cutting->dims; axis++) {
        tile.low[axis] = (ptrdiff_t)cutting->cuts[axis][place[axis]];
        tile.high[axis] = (ptrdiff_t)cutting->cuts[axis][place[axis] + 1];
    }
    return tile;
}

int msv_cutting_find(const msv_cutting *cutting, int axis, ptrdiff_t index) {
    int first = 0;
    for (int end = cutting->parts[axis]; first < end;) {
        const int middle = first + (end - first) / 2;
        if ((ptrdiff_t)cutting->cuts[axis][middle + 1] > index)
            end = middle;
        else
            first = middle + 1;
    }
    return first;
}

void msv_boxes_add(msv_box_list *list, msv_side side, int peer, const msv_box *box, const msv_frame *frame) {
    msv_boxes_add_twins(list, side, peer, box, 0, frame);
}

void msv_boxes_add_twins(msv_box_list *list, msv_side side, int peer, const msv_box *box, ptrdiff_t distance,
                         const msv_frame *frame) {
    if (list->call->error || msv_box_volume(box, list->dims) == 0)
        return;
    msv_axis axes[MSV_MOST_DIMS + 1];
    ptrdiff_t offset = 0;
    for (int i = 0; i < list->dims; i++) {
        const int axis = list->order[i];
        axes[i] = (msv_axis){length(box, axis), (ptrdiff_t)(frame->stride[axis] * list->type.size)};
        offset += (box->low[axis] - frame->origin[axis]) * axes[i].stride;
    }
    const size_t dims = (size_t)list->dims;
    axes[dims] = axes[dims - 1];
    axes[dims - 1] = (msv_axis){distance ? 2 : 1, distance * axes[dims].stride};
    const size_t count = list->entries.len + 1;
    const msv_layout *layout = msv_vec_make_room(&list->entries, sizeof(msv_plan_entry), count)
                                   ? msv_layout_make_strided(list->type, offset, axes, dims + 1)
                                   : NULL;
    if (!layout) {
        msv_call_out_of_memory(list->call, count * sizeof(msv_plan_entry));
        return;
    }
    list->entries.data[list->entries.len++] =
        side == MSV_SENDING ? (msv_plan_entry){peer, layout, NULL} : (msv_plan_entry){peer, NULL, layout};
}

void msv_boxes_add_cut(msv_box_list *list, msv_side side, const msv_cutting *cutting, const msv_box *box,
                       const msv_frame *frame) {
    if (msv_box_volume(box, list->dims) == 0)
        return;
    int first[MSV_MOST_DIMS] = {0};
    int end[MSV_MOST_DIMS] = {0};
    int place[MSV_MOST_DIMS] = {0};
    for (int axis = 0; axis < list->dims; axis++) {
        place[axis] = first[axis] = msv_cutting_find(cutting, axis, box->low[axis]);
        end[axis] = msv_cutting_find(cutting, axis, box->high[axis] - 1) + 1;
    }
    do {
        const int owner = msv_place_number(place, cutting->parts, list->dims);
        const msv_box tile = msv_cutting_tile(cutting, owner);
        const msv_box part = msv_box_overlap(box, &tile, list->dims);
        msv_boxes_add(list, side, owner, &part, frame);
    } while (msv_place_next(place, first, end, list->dims));
}

msv_plan *msv_boxes_plan(msv_box_list *list, msv_plan_spec spec) {
    spec.entries = list->entries.data;
    spec.count = list->entries.len;
    spec.type = list->type;
    spec.agreed = true;
    spec.send_extent = spec.send_frame ? spec.send_frame->elements * list->type.size : 0;
    spec.recv_extent = spec.recv_frame ? spec.recv_frame->elements * list->type.size : 0;
    msv_plan *plan = msv_plan_make(list->call, &spec);
    for (size_t i = 0; i < spec.count; i++)
        msv_layout_release(spec.entries[i].send ? spec.entries[i].send : spec.entries[i].recv);
    msv_free(list->entries.data);
    list->entries.data = NULL;
    list->entries.len = list->entries.cap = 0;
    return plan;
}
