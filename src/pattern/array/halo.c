#include "pattern/array/halo.h"

#include "base/memory.h"

enum { MOST_BOXES = 1 << 16, MANY_ROWS = 4096 };

static void too_many_boxes(const msv_halo *halo) {
    msv_darray *tile = &halo->tile->facts;
    msv_call_fail(halo->call, MSV_ERR_ARGUMENT, "ghosts of widths %s and %s would lie in more than %d tiles",
                  msv_sizes_name(tile->low, tile->dims).text, msv_sizes_name(tile->high, tile->dims).text,
                  MOST_BOXES);
}

void msv_halo_add(msv_halo *halo, msv_side side, int axis, msv_stretch stretch) {
    const size_t count = halo->stretches[side][axis].len + 1;
    if (halo->call->error || stretch.low >= stretch.high)
        return;
    if (count > MOST_BOXES)
        too_many_boxes(halo);
    else if (!msv_vec_make_room(&halo->stretches[side][axis], sizeof stretch, count))
        msv_call_out_of_memory(halo->call, count * sizeof stretch);
    else
        halo->stretches[side][axis].data[halo->stretches[side][axis].len++] = stretch;
}

static void add_boxes(const msv_halo *halo, msv_side side, msv_box_list *list) {
    const int first[MSV_MOST_DIMS] = {0};
    int chosen[MSV_MOST_DIMS] = {0};
    int end[MSV_MOST_DIMS] = {0};
    const int fastest = list->order[list->dims - 1];
    size_t boxes = 1;
    for (int axis = 0; axis < list->dims; axis++) {
        end[axis] = (int)halo->stretches[side][axis].len;
        boxes = msv_min_size(boxes * (size_t)end[axis], MOST_BOXES + 1);
    }
    if (boxes > MOST_BOXES)
        too_many_boxes(halo);
    if (boxes == 0 || halo->call->error)
        return;
    const msv_stretch *across = halo->stretches[side][fastest].data;
    const int leader = halo->pairs && across[0].is_ghost ? 0 : 1;
    const int twin = halo->pairs && across[2].is_ghost ? 2 : 1;
    do {
        if (halo->pairs && chosen[fastest] == twin)
            continue;
        const bool leads = halo->pairs && chosen[fastest] == leader;
        msv_box box;
        int place[MSV_MOST_DIMS];
        int ghost_axes = 0;
        for (int axis = 0; axis < list->dims; axis++) {
            const msv_stretch *stretch = &halo->stretches[side][axis].data[chosen[axis]];
            box.low[axis] = stretch->low;
            box.high[axis] = stretch->high;
            place[axis] = stretch->place;
            ghost_axes += stretch->is_ghost;
        }
        const int number = msv_place_number(place, halo->places, list->dims);
        const int peer = halo->ranks ? halo->ranks[number] : number;
        if (peer != MSV_NOBODY && (ghost_axes == 1 || (ghost_axes > 1 && halo->corners)))
            msv_boxes_add_twins(list, side, peer, &box, leads ? across[twin].low - across[leader].low : 0,
                                &halo->tile->frame);
    } while (msv_place_next(chosen, first, end, list->dims));
}

msv_plan *msv_halo_plan(msv_halo *halo) {
    msv_box_list list = msv_darray_boxes(halo->call, halo->tile);
    for (msv_side side = MSV_SENDING; side <= MSV_RECEIVING; side++) {
        if (!halo->call->error)
            add_boxes(halo, side, &list);
        for (int axis = 0; axis < MSV_MOST_DIMS; axis++)
            msv_free(halo->stretches[side][axis].data);
    }
    const msv_frame *frame = &halo->tile->frame;
    return msv_boxes_plan(&list, (msv_plan_spec){.send_frame = frame, .recv_frame = frame, .reduces = true});
}

/* ---- From a distributed array ---- */

static ptrdiff_t clamp(ptrdiff_t value, ptrdiff_t least, ptrdiff_t greatest) {
    return value < least ? least : value > greatest ? greatest : value;
}

/* The stretches that pass along an axis when the sender's indices are `shift` less than the receiver's. */
static void add_image(msv_halo *halo, msv_side side, int axis, ptrdiff_t shift) {
    const msv_darray_state *tile = halo->tile;
    const size_t *cuts = tile->cutting.cuts[axis];
    const ptrdiff_t start = tile->owned.low[axis];
    const ptrdiff_t end = tile->owned.high[axis];
    const bool sends = side == MSV_SENDING;
    /* From this rank's indices to the peer's, and how far beyond this tile a peer's may lie. */
    const ptrdiff_t across = sends ? shift : -shift;
    const ptrdiff_t before = (ptrdiff_t)(sends ? tile->facts.high[axis] : tile->facts.low[axis]);
    const ptrdiff_t after = (ptrdiff_t)(sends ? tile->facts.low[axis] : tile->facts.high[axis]);
    for (int place = msv_cutting_find(&tile->cutting, axis, start - before + across);
         place < tile->cutting.parts[axis] && (ptrdiff_t)cuts[place] < end + after + across; place++) {
        const ptrdiff_t low = (ptrdiff_t)cuts[place] - across;
        const ptrdiff_t high = (ptrdiff_t)cuts[place + 1] - across;
        if (low == high)
            continue;
        msv_halo_add(halo, side, axis,
                     (msv_stretch){sends ? clamp(low - after, start, end) : clamp(low, start - before, high),
                                   sends ? clamp(high + before, start, end) : clamp(high, low, end + after),
                                   place, low != start});
    }
}

static void add_axis(msv_halo *halo, int axis) {
    msv_darray *array = &halo->tile->facts;
    const ptrdiff_t extent = (ptrdiff_t)array->shape[axis];
    const ptrdiff_t low_turns = ((ptrdiff_t)array->low[axis] + extent - 1) / extent;
    const ptrdiff_t high_turns = ((ptrdiff_t)array->high[axis] + extent - 1) / extent;
    const bool wraps = array->grid->periodic[axis];
    for (ptrdiff_t turn = wraps ? -low_turns : 0; turn <= (wraps ? high_turns : 0) && !halo->call->error;
         turn++) {
        add_image(halo, MSV_SENDING, axis, turn * extent);
        add_image(halo, MSV_RECEIVING, axis, turn * extent);
    }
}

/* The end of one row shares its page, and often its cache line, with the start of the next. So where the two
 * faces across the fastest axis have one peer, as when it is periodic and not cut, they move in one pass.
 * That pays once the rows outnumber what the caches hold. All ranks decide alike. */
static bool faces_pair_up(const msv_darray_state *tile) {
    msv_darray *array = &tile->facts;
    const int axis = tile->order[array->dims - 1];
    const size_t width = array->low[axis];
    size_t rows = 1;
    for (int other = 0; other < array->dims; other++)
        rows *= other == axis ? 1 : array->shape[other] / (size_t)tile->cutting.parts[other];
    bool pair = rows >= MANY_ROWS && array->grid->periodic[axis] &&
                array->grid->below[axis] == array->grid->above[axis] && width > 0 &&
                width == array->high[axis] && width * array->type.size <= MSV_LINE;
    for (int part = 0; pair && part < tile->cutting.parts[axis]; part++)
        pair = tile->cutting.cuts[axis][part + 1] - tile->cutting.cuts[axis][part] >= 2 * width;
    return pair;
}

msv_plan *msv_plan_halo_at(msv_darray *array, const msv_halo_options *options, msv_site site) {
    msv_call call;
    if (!msv_darray_enter(&call, array, "msv_plan_halo", MSV_SITE(options, site)))
        return NULL;
    const msv_darray_state *tile = msv_darray_state_of(array);
    msv_halo halo = {
        .call = &call, .tile = tile, .corners = options && options->corners, .places = tile->cutting.parts};
    msv_caption caption;
    msv_call_caption(&call, &caption, "%s, %s", tile->name, halo.corners ? "with corners" : "faces only");
    if (msv_box_volume(&tile->owned, array->dims) > 0) {
        halo.pairs = faces_pair_up(tile);
        for (int axis = 0; axis < array->dims; axis++)
            add_axis(&halo, axis);
    }
    msv_plan *plan = msv_halo_plan(&halo);
    msv_call_end(&call);
    return plan;
}
