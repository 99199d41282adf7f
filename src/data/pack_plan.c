/* Chooses, once, how a shape's items will move. */
#include "data/layout_shape.h"

enum { FEW_RUNS = 8, SHORT_ITEM = 256, BYTES_AHEAD = 4096, PRIVATE_CACHE = 3 << 19 };

static size_t runs_of(const msv_shape *shape) {
    return shape ? shape->plan.runs : 1;
}

static size_t grain_of(const msv_shape *shape) {
    return shape ? shape->plan.grain : 0;
}

/* Notes which word of the array each packed word of a small item comes from. Fails on part of a word. */
static bool list_words(const msv_shape *shape, size_t bytes, ptrdiff_t offset, uint8_t *words) {
    if (!shape) {
        for (size_t i = 0; i < bytes / MSV_WORD; i++)
            words[i] = (uint8_t)((size_t)offset / MSV_WORD + i);
        return bytes % MSV_WORD == 0 && offset % MSV_WORD == 0;
    }
    for (size_t i = 0; i < shape->count; i++) {
        const msv_child child = msv_child_of(shape, i);
        if (!list_words(child.shape, child.bytes, offset + child.offset, words + child.start / MSV_WORD))
            return false;
    }
    return true;
}

static size_t items_within(const msv_shape *shape, size_t span, size_t words, size_t packed_words) {
    if (span > words * MSV_WORD)
        return 0;
    return msv_least((words * MSV_WORD - span) / (size_t)shape->stride + 1,
                     packed_words * MSV_WORD / shape->item_bytes);
}

static void plan_window(const msv_shape *shape, msv_window *window) {
    const msv_shape *item = shape->item;
    const size_t span = item ? (size_t)(item->high - item->low) : shape->item_bytes;
    if (shape->stride < (ptrdiff_t)span || shape->stride % MSV_WORD != 0 ||
        shape->stride > (ptrdiff_t)UINT8_MAX * MSV_WORD)
        return;
    /* A permute pays once it replaces three moves. */
    const size_t items = items_within(shape, span, MSV_WINDOW_WORDS, MSV_WINDOW_PACKED_WORDS);
    if (items * runs_of(item) < 3 ||
        !list_words(item, shape->item_bytes, item ? -item->low : 0, window->array_word))
        return;
    window->items = (uint8_t)items;
    window->items_in_half =
        (uint8_t)items_within(shape, span, MSV_WINDOW_WORDS / 2, MSV_WINDOW_PACKED_WORDS / 2);
    window->item_words = (uint8_t)(shape->item_bytes / MSV_WORD);
    window->stride_words = (uint8_t)(shape->stride / MSV_WORD);
    for (size_t i = 0; i < items * window->item_words; i++) {
        if (i >= window->item_words)
            window->array_word[i] =
                (uint8_t)(window->array_word[i - window->item_words] + window->stride_words);
        window->packed_word[window->array_word[i]] = (uint8_t)i;
        window->taken |= (uint32_t)1 << window->array_word[i];
    }
}

/* Whether items lie closer to each other than the runs of one item do, as the columns of a matrix. */
static bool is_transposed(const msv_shape *shape) {
    const msv_shape *level = shape->item;
    for (; level->kind == MSV_SHAPE_STRIDED && level->gap > shape->gap; level = level->item)
        if (!level->item)
            return shape->gap > 0 && shape->gap <= MSV_LINE / 2;
    return false;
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
    return MSV_BY_ITEM;
}

/* So many items that about BYTES_AHEAD of cache lines are on their way. The processor follows longer items.
 */
static ptrdiff_t distance_ahead(const msv_shape *shape) {
    const size_t touched = msv_greatest(shape->item_bytes, msv_least(shape->gap, MSV_LINE));
    const size_t items = msv_least(BYTES_AHEAD / touched, shape->count);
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
            plan->grain = msv_greatest(plan->grain, grain_of(shape->parts[i].shape));
        }
        if (plan->runs == shape->count && shape->bytes / shape->count <= SHORT_ITEM)
            plan->method = MSV_BY_SHORT_RUNS;
        return;
    }
    plan->runs = shape->count * runs_of(shape->item);
    plan->method = method_of(shape);
    plan->grain = plan->method == MSV_BY_STRIP
                      ? msv_least(shape->count, MSV_LINE / shape->gap) * shape->item_bytes
                      : grain_of(shape->item);
    plan->ahead = distance_ahead(shape);
    plan->block_class = msv_block_class(shape->item_bytes);
    if (shape->kind == MSV_SHAPE_STRIDED)
        plan_window(shape, &plan->window);
}
