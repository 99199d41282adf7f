/* Laying a batch out in memory, and cutting it into rounds. */
#include "pattern/batch/batch.h"

static void combine_segment(const void *left, void *right, size_t count, void *context) {
    const msv_segment *segment = context;
    msv_reducer_apply(&segment->reducer, right, left, right, count);
}

static void combine_bundle(const void *left, void *right, size_t count, void *context) {
    const msv_bundle *bundle = context;
    for (size_t offset = 0; count--; offset += bundle->bytes)
        for (const msv_segment *segment = bundle->first; segment < bundle->end; segment++) {
            if (segment->round)
                continue;
            const size_t at = offset + segment->start - bundle->start;
            combine_segment((const char *)left + at, (char *)right + at, segment->count,
                            msv_unconst(segment));
        }
}

/* An allreduce of what lies at `start`, for the caller to amend. */
static msv_round *add_round(msv_batch *batch, size_t start, size_t count, msv_type type) {
    MSV_ASSERT(batch->rounds.len < batch->rounds.cap);
    msv_round *round = &batch->rounds.data[batch->rounds.len++];
    *round = (msv_round){
        .operation = MSV_ALLREDUCE,
        .op = MSV_CUSTOM,
        .send = msv_buffer_make(MSV_FORM_SPAN, (char *)batch->mine.data + start, count, type, true),
        .recv = msv_buffer_make(MSV_FORM_SPAN, (char *)batch->combined.data + start, count, type, false)};
    return round;
}

static size_t bytes_of(const msv_segment *segment) {
    return segment->count * segment->reducer.size;
}

/* This and add_alone return the offset of the next round. Segments are placed by falling alignment, so that
 * they need no padding. */
static size_t add_bundle(msv_batch *batch, msv_segment *first, const msv_segment *end, size_t start) {
    size_t bytes = 0;
    size_t strictest = 1;
    for (size_t alignment = _Alignof(max_align_t); alignment; alignment /= 2)
        for (msv_segment *segment = first; segment < end; segment++) {
            const size_t size = segment->reducer.size;
            if (segment->round || msv_min_size(size & -size, _Alignof(max_align_t)) != alignment)
                continue;
            segment->start = start + bytes;
            bytes += bytes_of(segment);
            strictest = msv_max_size(strictest, alignment);
        }
    if (bytes == 0)
        return start;
    bytes = msv_round_up(bytes, strictest);
    MSV_ASSERT(bytes <= MSV_RECORD_CAPACITY && start + bytes <= batch->mine.len * sizeof *batch->mine.data);
    /* Runs write only this rank's own data, so what they leave out stays zero. */
    memset((char *)batch->mine.data + start, 0, bytes);
    first->bundle = (msv_bundle){first, end, start, bytes};
    msv_round *round = add_round(batch, start, 1, msv_type_make(MSV_KIND_OPAQUE, bytes));
    round->options.combine = combine_bundle;
    round->options.context = &first->bundle;
    for (const msv_segment *segment = first; segment < end; segment++)
        round->calls_program |= !segment->round && batch->items.data[segment->first_item].op == MSV_CUSTOM;
    return msv_round_up(start + bytes, _Alignof(max_align_t));
}

static size_t add_alone(msv_batch *batch, msv_segment *segment, size_t start) {
    const msv_item *item = &batch->items.data[segment->first_item];
    MSV_ASSERT(start + bytes_of(segment) <= batch->mine.len * sizeof *batch->mine.data);
    segment->start = start;
    if (segment->is_single && item->kind < MSV_ITEM_LOCATE) {
        segment->round = add_round(batch, start, item->bytes / item->type.size, item->type);
    } else {
        memset((char *)batch->mine.data + start, 0, bytes_of(segment));
        const msv_type type = msv_item_moves(item) ? MSV_BYTE_TYPE
                              : item->kind == MSV_ITEM_REDUCE
                                  ? item->type
                                  : msv_type_make(MSV_KIND_OPAQUE, segment->reducer.size);
        segment->round = add_round(batch, start, segment->count, type);
    }

    msv_round *round = segment->round;
    if (msv_item_moves(item)) {
        round->op = segment->is_single ? (msv_op)0 : MSV_BOR;
    } else if (item->kind == MSV_ITEM_REDUCE && item->op != MSV_CUSTOM) {
        round->op = item->op;
    } else {
        round->options.combine = combine_segment;
        round->options.context = segment;
        round->calls_program = item->op == MSV_CUSTOM;
    }
    if (segment->is_single && item->root >= 0) {
        round->operation = item->kind == MSV_ITEM_BCAST ? MSV_BCAST : MSV_REDUCE;
        round->options.root = item->root;
    } else if (segment->is_single && item->kind == MSV_ITEM_ALLGATHER) {
        round->operation = MSV_ALLGATHER;
        round->recv.count *= (size_t)batch->comm->size;
    }
    return msv_round_up(start + bytes_of(segment), MSV_LINE);
}

static void cut_rounds(msv_batch *batch) {
    msv_segment *const segments = batch->segments.data;
    const bool fits = batch->content.payload <= MSV_RECORD_CAPACITY;
    size_t start = 0;
    batch->rounds.len = 0;
    for (size_t i = 0; i < batch->segments.len; i++) {
        segments[i].round = NULL;
        if (!fits && bytes_of(&segments[i]) > MSV_BATCH_LONG)
            start = add_alone(batch, &segments[i], start);
    }
    for (size_t first = 0, end = 0; first < batch->segments.len; first = end) {
        for (size_t bytes = 0; end < batch->segments.len; end++) {
            bytes += segments[end].round ? 0 : bytes_of(&segments[end]);
            if (bytes > MSV_RECORD_CAPACITY)
                break;
        }
        start = add_bundle(batch, &segments[first], &segments[end], start);
    }
}

static void place_item(const msv_batch *batch, msv_item *item) {
    const msv_segment *segment = item->count ? &batch->segments.data[item->segment] : NULL;
    msv_round *own_round = segment && segment->is_single ? segment->round : NULL;
    const size_t start = (segment ? segment->start : 0) + item->offset;
    char *mine = (char *)batch->mine.data + start;
    for (size_t i = 0; i < MSV_LENGTH(item->sources); i++)
        if (item->value_at[i] != SIZE_MAX)
            item->sources[i].base = (char *)batch->values.data + item->value_at[i];
    item->in = (msv_item_copy){own_round ? mine : mine + item->own_offset, item->sources[0].base,
                               item->sends ? item->bytes : 0};
    item->out = (msv_item_copy){item->target.region.base, (char *)batch->combined.data + start,
                                item->receives ? item->result_bytes : 0};
    const bool as_it_is = item->kind < MSV_ITEM_LOCATE;
    const bool is_copied = as_it_is && !item->sources[0].layout && batch->comm->size > 1;
    item->zero_copy_round =
        own_round && is_copied && item->sends && item->value_at[0] == SIZE_MAX ? own_round : NULL;
    item->plain_in = !item->in.bytes || (is_copied && !item->zero_copy_round);
    item->plain_out =
        !item->receives || (as_it_is && !item->target.region.layout && !msv_buffer_given(&item->vector));
    item->checks_type = msv_item_moves(item) && !own_round;
    if (item->checks_type && item->type.kind != MSV_KIND_BYTES) {
        const msv_type_check check = {msv_type_encode(item->type), ~msv_type_encode(item->type)};
        memcpy(mine + item->result_bytes, &check, sizeof check);
    }
}

void msv_batch_lay_out(msv_batch *batch) {
    MSV_ASSERT(!batch->running);
    cut_rounds(batch);
    for (size_t i = 0; i < batch->items.len; i++)
        place_item(batch, &batch->items.data[i]);
    batch->content.is_laid_out = true;
}
