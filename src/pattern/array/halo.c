#include "pattern/array/halo.h"

#include "base/memory.h"

enum { MAX_BOXES = 1 << 16 };

static void too_many_boxes(const msv_halo *halo) {
    msv_darray *tile = &halo->tile->facts;
    msv_call_fail(halo->call, MSV_ERR_ARGUMENT, "ghosts of widths %s and %s would lie in more than %d tiles",
                  msv_sizes_name(tile->low, tile->dims).text, msv_sizes_name(tile->high, tile->dims).text,
                  MAX_BOXES);
}

void msv_halo_add(msv_halo *halo, msv_side side, int axis, msv_interval interval) {
    const size_t count = halo->intervals[side][axis].len + 1;
    if (halo->call->error || interval.low >= interval.high)
        return;
    if (count > MAX_BOXES)
        too_many_boxes(halo);
    else if (!msv_vec_make_room(&halo->intervals[side][axis], sizeof interval, count))
        msv_call_out_of_memory(halo->call, count * sizeof interval);
    else
        halo->intervals[side][axis].data[halo->intervals[side][axis].len++] = interval;
}

static void add_boxes(const msv_halo *halo, msv_side side, msv_box_list *list) {
    const int first[MSV_MOST_DIMS] = {0};
    int chosen[MSV_MOST_DIMS] = {0};
    int end[MSV_MOST_DIMS] = {0};
    const int fastest = list->order[list->dims - 1];
    size_t boxes = 1;
    for (int axis = 0; axis < list->dims; axis++) {
        end[axis] = (int)halo->intervals[side][axis].len;
        boxes = msv_min_size(boxes * (size_t)end[axis], MAX_BOXES + 1);
    }
    if (boxes > MAX_BOXES)
        too_many_boxes(halo);
    if (boxes == 0 || halo->call->error)
        return;
    const msv_interval *across = halo->intervals[side][fastest].data;
    const int first_ghosts = halo->pairs && across[0].is_ghost ? 0 : 1;
    const int second = halo->pairs && across[2].is_ghost ? 2 : 1;
    do {
        msv_box box;
        int place[MSV_MOST_DIMS];
        int ghost_axes = 0;
        for (int axis = 0; axis < list->dims; axis++) {
            const msv_interval *interval = &halo->intervals[side][axis].data[chosen[axis]];
            box.low[axis] = interval->low;
            box.high[axis] = interval->high;
            place[axis] = interval->place;
            ghost_axes += interval->is_ghost;
        }
        /* Edges and corners keep their places, which are the order of a reduction. */
        const bool is_paired = halo->pairs && ghost_axes == 1;
        if (is_paired && chosen[fastest] == second)
            continue;
        const bool leads = is_paired && chosen[fastest] == first_ghosts;
        const int number = msv_place_number(place, halo->places, list->dims);
        const int peer = halo->ranks ? halo->ranks[number] : number;
        if (peer != MSV_NOBODY && (ghost_axes == 1 || (ghost_axes > 1 && halo->corners)))
            msv_boxes_add_pair(list, side, peer, &box,
                               leads ? across[second].low - across[first_ghosts].low : 0, &halo->tile->frame);
    } while (msv_place_next(chosen, first, end, list->dims));
}

void msv_halo_add_entries(msv_halo *halo, msv_entry_list *entries) {
    msv_box_list list = msv_darray_boxes(halo->call, halo->tile);
    list.entries = *entries;
    for (msv_side side = MSV_SEND_SIDE; side <= MSV_RECV_SIDE; side++) {
        if (!halo->call->error)
            add_boxes(halo, side, &list);
        for (int axis = 0; axis < MSV_MOST_DIMS; axis++)
            msv_free(halo->intervals[side][axis].data);
    }
    *entries = list.entries;
}

msv_plan *msv_halo_plan(msv_halo *halo) {
    msv_entry_list entries = {0};
    msv_halo_add_entries(halo, &entries);
    const msv_frame *frame = &halo->tile->frame;
    return msv_plan_of_entries(
        halo->call, &entries,
        (msv_plan_spec){.type = halo->tile->facts.type, .frames = {frame, frame}, .reduces = true});
}
