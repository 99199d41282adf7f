/* The halo of distributed arrays, which follows from their decomposition without communication. */
#include "ops/call/workspace.h"
#include "pattern/array/halo.h"

static ptrdiff_t clamp(ptrdiff_t value, ptrdiff_t min, ptrdiff_t max) {
    return value < min ? min : value > max ? max : value;
}

/* The intervals that pass along an axis when the sender's indices are `shift` less than the receiver's. */
static void add_image(msv_halo *halo, msv_side side, int axis, ptrdiff_t shift) {
    const msv_darray_state *tile = halo->tile;
    const size_t *cuts = tile->partition.cuts[axis];
    const ptrdiff_t start = tile->owned.low[axis];
    const ptrdiff_t end = tile->owned.high[axis];
    const bool sends = side == MSV_SEND_SIDE;
    /* From this rank's indices to the peer's, and how far beyond this tile a peer's may lie. */
    const ptrdiff_t across = sends ? shift : -shift;
    const ptrdiff_t before = (ptrdiff_t)(sends ? tile->facts.high[axis] : tile->facts.low[axis]);
    const ptrdiff_t after = (ptrdiff_t)(sends ? tile->facts.low[axis] : tile->facts.high[axis]);
    for (int place = msv_partition_find(&tile->partition, axis, start - before + across);
         place < tile->partition.parts[axis] && (ptrdiff_t)cuts[place] < end + after + across; place++) {
        const ptrdiff_t low = (ptrdiff_t)cuts[place] - across;
        const ptrdiff_t high = (ptrdiff_t)cuts[place + 1] - across;
        if (low == high)
            continue;
        msv_halo_add(halo, side, axis,
                     (msv_interval){sends ? clamp(low - after, start, end) : clamp(low, start - before, high),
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
        add_image(halo, MSV_SEND_SIDE, axis, turn * extent);
        add_image(halo, MSV_RECV_SIDE, axis, turn * extent);
    }
}

/* The end of one row shares its page, and often its cache line, with the start of the next. So where the two
 * faces across the fastest axis have one peer, as when it is periodic and not cut, they move in one pass.
 * All ranks decide alike. */
static bool faces_pair_up(const msv_darray_state *tile) {
    msv_darray *array = &tile->facts;
    const int axis = tile->order[array->dims - 1];
    const size_t width = array->low[axis];
    bool pair = array->grid->periodic[axis] && array->grid->below[axis] == array->grid->above[axis] &&
                width > 0 && width == array->high[axis] && width * array->type.size <= MSV_LINE;
    for (int part = 0; pair && part < tile->partition.parts[axis]; part++)
        pair = tile->partition.cuts[axis][part + 1] - tile->partition.cuts[axis][part] >= 2 * width;
    return pair;
}

static void add_field(msv_call *call, msv_darray *array, bool corners, msv_entry_list *entries) {
    const msv_darray_state *tile = msv_darray_state_of(array);
    msv_halo halo = {.call = call, .tile = tile, .corners = corners, .places = tile->partition.parts};
    if (msv_box_volume(&tile->owned, array->dims) > 0) {
        halo.pairs = faces_pair_up(tile);
        for (int axis = 0; axis < array->dims; axis++)
            add_axis(&halo, axis);
    }
    msv_halo_add_entries(&halo, entries);
}

/* The fingerprint covers each field, and the text as many as fit. */
static bool check_fields(msv_call *call, msv_darray *first, msv_darray_list more, char *text,
                         size_t capacity) {
    if (more.count && (!more.arrays || more.count > PTRDIFF_MAX / sizeof(msv_plan_field)))
        return msv_call_fail(call, MSV_ERR_ARGUMENT, "a list of %zu arrays is NULL or too long", more.count);
    for (size_t i = 0; i < more.count; i++) {
        msv_darray *array = more.arrays[i];
        if (!array || array->grid != first->grid)
            return msv_call_fail(call, MSV_ERR_ARGUMENT, "field %zu %s", i + 2,
                                 array ? "lies on another grid than the first" : "is NULL");
        msv_call_mix(call, msv_darray_state_of(array)->digest);
        msv_text_append(text, capacity, "; %s", msv_darray_state_of(array)->name);
    }
    return true;
}

msv_plan *msv_plan_halo_at(msv_darray *array, const msv_halo_options *options, msv_site site) {
    msv_call call;
    if (!msv_darray_enter(&call, array, "msv_plan_halo", MSV_SITE(options, site)))
        return NULL;
    const bool corners = options && options->corners;
    const msv_darray_list more = options ? options->also : (msv_darray_list){0};
    msv_caption caption;
    char others[sizeof caption.text] = "";
    msv_workspace work;
    msv_workspace_open(&work, &call);
    const size_t count = 1 + more.count;
    msv_plan_field *fields = check_fields(&call, array, more, others, sizeof others)
                                 ? msv_workspace_take(&work, count, sizeof *fields)
                                 : NULL;
    msv_call_caption(&call, &caption, "%s, %s%s", msv_darray_state_of(array)->name,
                     corners ? "with corners" : "faces only", others);
    msv_entry_list entries = {0};
    for (size_t i = 0; fields && i < count; i++) {
        msv_darray *field = i ? more.arrays[i - 1] : array;
        add_field(&call, field, corners, &entries);
        fields[i] = (msv_plan_field){entries.len, field->type, &msv_darray_state_of(field)->frame};
    }
    msv_plan *plan = msv_plan_of_entries(
        &call, &entries, (msv_plan_spec){.fields = fields, .field_count = count, .reduces = true});
    msv_workspace_close(&work);
    msv_call_end(&call);
    return plan;
}
