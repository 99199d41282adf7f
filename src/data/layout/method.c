/* Chooses, once, how a shape's items will move. */
#include "data/layout/shape.h"

enum { FEW_RUNS = 8, SHORT_ITEM = 256, BYTES_AHEAD = 6144, PRIVATE_CACHE = 3 << 19 };

static size_t runs_of(const msv_shape *shape) {
    return shape ? shape->plan.runs : 1;
}

static size_t grain_of(const msv_shape *shape) {
    return shape ? shape->plan.grain : 0;
}

/* Notes which lane of the array each packed lane of a small item comes from. Fails on part of a lane. */
static bool list_lanes(const msv_shape *shape, size_t bytes, size_t offset, size_t lane_bytes,
                       uint8_t *lanes) {
    if (!shape) {
        for (size_t i = 0; i < bytes / lane_bytes; i++)
            lanes[i] = (uint8_t)(offset / lane_bytes + i);
        return bytes % lane_bytes == 0 && offset % lane_bytes == 0;
    }
    for (size_t i = 0; i < shape->count; i++) {
        const msv_child child = msv_child_of(shape, i);
        if (!list_lanes(child.shape, child.bytes, offset + (size_t)child.offset, lane_bytes,
                        lanes + child.start / lane_bytes))
            return false;
    }
    return true;
}

static uint8_t items_within(const msv_shape *shape, size_t span, size_t vector_bytes) {
    if (span > 2 * vector_bytes)
        return 0;
    return (uint8_t)msv_min_size((2 * vector_bytes - span) / shape->gap + 1,
                                 vector_bytes / shape->item_bytes);
}

static void plan_window(const msv_shape *shape, msv_window *window) {
    const msv_shape *item = shape->item;
    const size_t span = (size_t)(msv_shape_high(item, shape->item_bytes) - msv_shape_low(item));
    if (shape->stride < (ptrdiff_t)span || shape->stride > UINT8_MAX)
        return;
    /* A permute pays once it replaces three moves. */
    const uint8_t items = items_within(shape, span, MSV_LINE);
    if (items * runs_of(item) < 3)
        return;
    const size_t first = (size_t)-msv_shape_low(item);
    size_t lane_bytes = MSV_WORD;
    if (shape->gap % lane_bytes != 0 ||
        !list_lanes(item, shape->item_bytes, first, lane_bytes, window->array_lane)) {
        lane_bytes = 1;
        list_lanes(item, shape->item_bytes, first, lane_bytes, window->array_lane);
    }
    window->items = items;
    window->items_in_half = items_within(shape, span, MSV_LINE / 2);
    window->lane_bytes = (uint8_t)lane_bytes;
    window->item_lanes = (uint8_t)(shape->item_bytes / lane_bytes);
    window->stride_lanes = (uint8_t)(shape->gap / lane_bytes);
    for (size_t i = 0; i < (size_t)items * window->item_lanes; i++) {
        if (i >= window->item_lanes)
            window->array_lane[i] =
                (uint8_t)(window->array_lane[i - window->item_lanes] + window->stride_lanes);
        const size_t lane = window->array_lane[i];
        window->packed_lane[lane] = (uint8_t)i;
        window->taken[lane / 64] |= (uint64_t)1 << lane % 64;
    }
}

/* Whether items lie closer to each other than the runs of one item do, as the columns of a matrix. */
static bool is_transposed(const msv_shape *shape) {
    const msv_shape *level = shape->item;
    for (; level->kind == MSV_SHAPE_STRIDED && level->gap > shape->gap; level = level->item)
        if (!level->item)
            return shape->gap > 0 && shape->gap <= MSV_LINE;
    return false;
}

static bool is_row_of_pairs(const msv_shape *row) {
    const msv_shape *pair = row->item;
    return row->kind == MSV_SHAPE_STRIDED && pair && pair->kind == MSV_SHAPE_STRIDED && pair->count == 2 &&
           !pair->item && pair->item_bytes <= MSV_LONGEST_PAIRED;
}

static msv_method method_of(const msv_shape *shape) {
    const msv_shape *item = shape->item;
    if (shape->far || (!item && shape->item_bytes >= MSV_HUGE_BLOCK))
        return MSV_BY_ITEM;
    if (!item)
        return MSV_BY_BLOCK;
    if (item->plan.runs <= FEW_RUNS && item->plan.runs < shape->count && item->bytes <= SHORT_ITEM)
        return MSV_BY_RUN;
    if (shape->kind == MSV_SHAPE_STRIDED && is_transposed(shape))
        return MSV_BY_STRIP;
    if (shape->kind == MSV_SHAPE_STRIDED && item->kind == MSV_SHAPE_STRIDED && !item->item &&
        item->count < 2 * (size_t)MSV_LINE && !item->plan.window.items)
        return MSV_BY_ROW;
    if (shape->kind == MSV_SHAPE_STRIDED && is_row_of_pairs(item) &&
        (!item->plan.window.items || item->count < 2 * (size_t)MSV_LINE))
        return MSV_BY_PAIRS;
    return MSV_BY_ITEM;
}

static bool plan_fields(const msv_shape *item, msv_fields *fields) {
    *fields = (msv_fields){0};
    bool fits = true;
    for (size_t i = 0; fits && i < item->count; i++) {
        const msv_child child = msv_child_of(item, i);
        fits = !child.shape && msv_fields_add(fields, child.offset, child.start, child.bytes);
    }
    return fits;
}

/* The prefetch distance, which keeps about BYTES_AHEAD in flight. Longer items are left to the hardware. */
static ptrdiff_t distance_ahead(const msv_shape *shape) {
    const size_t touched = msv_max_size(shape->item_bytes, msv_min_size(shape->gap, MSV_LINE));
    const size_t items = msv_min_size(BYTES_AHEAD / touched, shape->count);
    return (ptrdiff_t)items * shape->stride;
}

bool msv_outgrows_caches(const msv_shape *shape) {
    return shape && shape->high - shape->low > PRIVATE_CACHE &&
           (shape->bytes > PRIVATE_CACHE || shape->plan.runs > PRIVATE_CACHE / MSV_LINE);
}

void msv_shape_plan(msv_shape *shape) {
    msv_pack_plan *plan = &shape->plan;
    if (shape->kind == MSV_SHAPE_JOINED) {
        for (size_t i = 0; i < shape->count; i++) {
            plan->runs += runs_of(shape->parts[i].shape);
            plan->grain = msv_max_size(plan->grain, grain_of(shape->parts[i].shape));
        }
        if (plan->runs == shape->count && shape->bytes <= shape->count * SHORT_ITEM)
            plan->method = MSV_BY_SHORT_RUNS;
        return;
    }
    plan->runs = shape->count * runs_of(shape->item);
    plan->method = method_of(shape);
    if (plan->method == MSV_BY_RUN && shape->kind == MSV_SHAPE_STRIDED &&
        plan_fields(shape->item, &plan->fields))
        plan->method = MSV_BY_FIELDS;
    plan->grain = plan->method == MSV_BY_STRIP
                      ? msv_min_size(shape->count, MSV_STRIP_BYTES / shape->gap) * shape->item_bytes
                      : grain_of(shape->item);
    plan->ahead = distance_ahead(shape);
    plan->block_class = msv_block_class(shape->item_bytes);
    if (shape->kind == MSV_SHAPE_STRIDED)
        plan_window(shape, &plan->window);
}
