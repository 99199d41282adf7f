#include "pattern/array/box.h"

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

msv_box msv_partition_tile(const msv_partition *partition, int rank) {
    int place[MSV_MOST_DIMS];
    msv_place_of(rank, partition->parts, partition->dims, place);
    msv_box tile = {0};
    for (int axis = 0; axis < partition->dims; axis++) {
        tile.low[axis] = (ptrdiff_t)partition->cuts[axis][place[axis]];
        tile.high[axis] = (ptrdiff_t)partition->cuts[axis][place[axis] + 1];
    }
    return tile;
}

int msv_partition_find(const msv_partition *partition, int axis, ptrdiff_t index) {
    int first = 0;
    for (int end = partition->parts[axis]; first < end;) {
        const int middle = first + (end - first) / 2;
        if ((ptrdiff_t)partition->cuts[axis][middle + 1] > index)
            end = middle;
        else
            first = middle + 1;
    }
    return first;
}

void msv_boxes_add(msv_box_list *list, msv_side side, int peer, const msv_box *box, const msv_frame *frame) {
    msv_boxes_add_pair(list, side, peer, box, 0, frame);
}

void msv_boxes_add_pair(msv_box_list *list, msv_side side, int peer, const msv_box *box, ptrdiff_t distance,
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
    msv_entry_add(list->call, &list->entries, side, peer,
                  msv_layout_make_strided(list->type, offset, axes, dims + 1));
}

void msv_boxes_add_cut(msv_box_list *list, msv_side side, const msv_partition *partition, const msv_box *box,
                       const msv_frame *frame) {
    if (msv_box_volume(box, list->dims) == 0)
        return;
    int first[MSV_MOST_DIMS] = {0};
    int end[MSV_MOST_DIMS] = {0};
    int place[MSV_MOST_DIMS] = {0};
    for (int axis = 0; axis < list->dims; axis++) {
        place[axis] = first[axis] = msv_partition_find(partition, axis, box->low[axis]);
        end[axis] = msv_partition_find(partition, axis, box->high[axis] - 1) + 1;
    }
    do {
        const int owner = msv_place_number(place, partition->parts, list->dims);
        const msv_box tile = msv_partition_tile(partition, owner);
        const msv_box part = msv_box_overlap(box, &tile, list->dims);
        msv_boxes_add(list, side, owner, &part, frame);
    } while (msv_place_next(place, first, end, list->dims));
}

msv_plan *msv_boxes_plan(msv_box_list *list, msv_plan_spec spec) {
    spec.type = list->type;
    return msv_plan_of_entries(list->call, &list->entries, spec);
}
