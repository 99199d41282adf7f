/* Checking operations, and adding them to a batch. */
#include "pattern/batch/batch.h"

#include "base/memory.h"
#include "ops/call/operator.h"
#include "pattern/batch/exact.h"

/* An operation on its way into a batch. */
typedef struct draft {
    msv_call call;
    msv_batch *batch;
    msv_item item;
    msv_reducer reducer;
    const msv_buffer *sources[2]; /* as they were given, or NULL */
} draft;

static bool begin(draft *d, msv_batch *batch, msv_item_kind kind, const char *name, msv_site site) {
    *d = (draft){.batch = batch,
                 .item = {.kind = kind, .sends = true, .receives = true, .root = -1, .site = site}};
    return msv_batch_enter(&d->call, batch, name, site);
}

static bool grow(msv_call *call, msv_batch_room *room, size_t bytes) {
    const size_t units = bytes / sizeof *room->data + 1;
    if (!msv_vec_make_room(room, sizeof *room->data, units))
        return msv_call_out_of_memory(call, bytes);
    room->len = msv_max_size(room->len, units);
    return true;
}

static bool keep_values(draft *d) {
    msv_batch *batch = d->batch;
    for (size_t i = 0; i < MSV_LENGTH(d->sources); i++) {
        d->item.value_at[i] = SIZE_MAX;
        if (!d->sources[i] || d->sources[i]->form != MSV_FORM_VALUE)
            continue;
        const msv_region *value = &d->item.sources[i];
        if (!grow(&d->call, &batch->values, batch->content.value_bytes + value->bytes))
            return false;
        d->item.value_at[i] = batch->content.value_bytes;
        msv_region_read(value, 0, (char *)batch->values.data + d->item.value_at[i], value->bytes);
        batch->content.value_bytes += value->bytes;
    }
    return true;
}

static uint32_t fingerprint_with(uint32_t fingerprint, const msv_item *item) {
    msv_call mixer = {.fingerprint = fingerprint};
    msv_call_mix(&mixer, (uint64_t)(uint32_t)item->root << 32 | (uint64_t)item->op << 8 | item->kind);
    msv_call_mix(&mixer,
                 (uint64_t)item->bytes << 32 | (msv_item_moves(item) ? 0 : msv_type_encode(item->type)));
    return mixer.fingerprint;
}

static bool too_large(draft *d) {
    return msv_call_fail(&d->call, MSV_ERR_COUNT,
                         "%s, on %d ranks, would take a batch of %zu bytes past the limit of %zu",
                         msv_amount_name(d->item.bytes, d->item.type).text, d->call.comm->size,
                         d->batch->content.payload, MSV_BATCH_LIMIT);
}

static uint64_t key_of(const msv_item *item) {
    if (msv_item_moves(item))
        return MSV_ITEM_BCAST;
    if (item->kind > MSV_ITEM_LOCATE)
        return item->kind;
    return item->op == MSV_CUSTOM ? 0 : (uint64_t)item->op << 32 | msv_type_encode(item->type);
}

/* Gives the index of the item's segment, which may be a new one. The search is short, so that queuing takes
 * constant time. */
static size_t find_segment(msv_batch *batch, const draft *d) {
    enum { SEARCHED = 32 };
    const bool is_long = d->item.count * d->reducer.size > MSV_BATCH_LONG;
    const uint64_t key = is_long ? 0 : key_of(&d->item);
    for (size_t i = 0; key && i < msv_min_size(batch->segments.len, SEARCHED); i++)
        if (batch->segments.data[i].key == key)
            return i;
    batch->segments.data[batch->segments.len] = (msv_segment){
        .reducer = d->reducer, .key = key, .first_item = batch->items.len, .is_single = is_long};
    return batch->segments.len++;
}

static bool append(draft *d) {
    msv_batch *batch = d->batch;
    msv_batch_content *content = &batch->content;
    msv_item *item = &d->item;
    if ((uint64_t)item->count * d->reducer.size > MSV_BATCH_LIMIT - content->payload)
        return too_large(d);
    const size_t payload = content->payload + item->count * d->reducer.size;
    const size_t segments = batch->segments.len + 1;
    const size_t room = payload + segments * MSV_LINE;
    content->sealed = false;
    batch->rounds.len = 0;
    if (!msv_vec_make_room(&batch->items, sizeof *item, batch->items.len + 1) ||
        !msv_vec_make_room(&batch->segments, sizeof(msv_segment), segments) ||
        !msv_vec_make_room(&batch->rounds, sizeof(msv_round), segments))
        return msv_call_out_of_memory(&d->call, (batch->items.len + 1) * sizeof *item);
    if (!grow(&d->call, &batch->mine, room) || !grow(&d->call, &batch->combined, room) || !keep_values(d))
        return false;

    if (item->count) {
        item->segment = find_segment(batch, d);
        item->offset = batch->segments.data[item->segment].count * d->reducer.size;
        batch->segments.data[item->segment].count += item->count;
    }
    msv_item_each_layout(item, msv_layout_retain);
    batch->items.data[batch->items.len++] = *item;
    content->payload = payload;
    content->fingerprint = fingerprint_with(content->fingerprint, item);
    content->has_moves |= msv_item_moves(item);
    if (item->receives || item->kind == MSV_ITEM_BCAST) {
        content->arrivals.count +=
            msv_elements_in(item->result_bytes, item->receives ? item->target.region.type : item->type);
        content->arrivals.bytes += item->result_bytes;
    }
    return true;
}

/* Queues the operation unless it has failed, and ends the call. */
static msv_code finish(draft *d) {
    msv_batch_content *content = &d->batch->content;
    if ((d->call.error || !append(d)) && !content->fault) {
        content->fault = (msv_code)d->call.error;
        content->fault_site = d->call.site;
    }
    msv_call_end(&d->call);
    return (msv_code)d->call.error;
}

/* Checks a span now. A vector is sized in each run. */
static bool check_room(draft *d, msv_target *target, size_t bytes) {
    return target->vector || msv_target_fit(&d->call, target, bytes);
}

static bool check_overlap(draft *d) {
    const msv_region *source = &d->item.sources[0];
    const msv_target *target = &d->item.target;
    if (!source->bytes || !msv_target_meets(target, source))
        return true;
    if (target->vector && (target->appends || d->item.result_bytes > target->vector->cap * target->unit))
        return msv_call_fail(&d->call, MSV_ERR_OVERLAP,
                             "the source lies in the destination vector, which a run would move");
    const bool is_own_block = d->item.kind == MSV_ITEM_ALLGATHER && !target->vector &&
                              (uintptr_t)source->base - (uintptr_t)target->region.base == d->item.own_offset;
    return is_own_block || msv_overlap_is_legal(target, source) ||
           msv_buffers_overlap(&d->call, source, &target->region);
}

static bool resolve_buffers(draft *d, const msv_buffer *send, const msv_buffer *recv) {
    msv_item *item = &d->item;
    d->sources[0] = send;
    if (!msv_source_resolve(&d->call, "the source", send, &item->sources[0]))
        return false;
    item->type = item->sources[0].type;
    item->bytes = item->result_bytes = item->sources[0].bytes;
    if (item->bytes > MSV_BATCH_LIMIT)
        return too_large(d);
    if (!item->receives)
        return true;
    if (!msv_target_resolve(&d->call, "the destination", recv, &item->target) ||
        !msv_check_types(&d->call, item->type, item->target.region.type))
        return false;
    if (item->kind == MSV_ITEM_ALLGATHER) {
        if (item->bytes > MSV_BATCH_LIMIT / (size_t)d->call.comm->size)
            return too_large(d);
        item->own_offset = item->bytes * (size_t)d->call.comm->rank;
        item->result_bytes = item->bytes * (size_t)d->call.comm->size;
    }
    return check_room(d, &item->target, item->result_bytes) && check_overlap(d);
}

static bool resolve_owners(draft *d, const msv_reduce_options *options) {
    msv_item *item = &d->item;
    item->kind = MSV_ITEM_LOCATE;
    d->sources[1] = &options->index;
    if (!msv_index_resolve(&d->call, options, item->count, &item->sources[1]))
        return false;
    if (!item->receives || !msv_buffer_given(&options->owners))
        return true;
    msv_target owners;
    item->owners = options->owners;
    if (!msv_target_resolve(&d->call, ".owners", &options->owners, &owners))
        return false;
    if (!msv_type_is_integer(owners.region.type))
        return msv_call_fail(&d->call, MSV_ERR_TYPE, ".owners must hold integers, not %s",
                             msv_type_name(owners.region.type).text);
    return check_room(d, &owners, item->count * owners.region.type.size);
}

static msv_code queue_reduction(msv_batch *batch, const char *name, bool rooted, const msv_buffer *send,
                                const msv_buffer *recv, msv_op op, const msv_reduce_options *options,
                                msv_site site) {
    static const msv_reduce_options defaults;
    draft d;
    if (!begin(&d, batch, MSV_ITEM_REDUCE, name, MSV_SITE(options, site)))
        return msv_batch_refusal(batch);
    options = options ? options : &defaults;
    if (rooted && !d.call.error && msv_call_check_rank(&d.call, "root", options->root)) {
        d.item.root = options->root;
        d.item.receives = options->root == batch->comm->rank;
    }
    if (d.call.error || !resolve_buffers(&d, send, recv) ||
        !msv_operator_bind(&d.call, op, options, &d.item.sources[0], &d.reducer))
        return finish(&d);
    d.item.op = op;
    d.item.count = msv_elements_in(d.item.bytes, d.item.type);
    if (msv_has_owners(op))
        resolve_owners(&d, options);
    return finish(&d);
}

msv_code msv_batch_allreduce_at(msv_batch *batch, msv_buffer send, msv_buffer recv, msv_op op,
                                const msv_reduce_options *options, msv_site site) {
    return queue_reduction(batch, "msv_batch_allreduce", false, &send, &recv, op, options, site);
}

msv_code msv_batch_reduce_at(msv_batch *batch, msv_buffer send, msv_buffer recv, msv_op op,
                             const msv_reduce_options *options, msv_site site) {
    return queue_reduction(batch, "msv_batch_reduce", true, &send, &recv, op, options, site);
}

static msv_code finish_move(draft *d) {
    d->reducer = (msv_reducer){.kernel = msv_kernel_for(MSV_BOR, MSV_BYTE_TYPE), .size = 1};
    d->item.count = d->item.result_bytes + sizeof(msv_type_vote);
    return finish(d);
}

msv_code msv_batch_allgather_at(msv_batch *batch, msv_buffer send, msv_buffer recv,
                                const msv_options *options, msv_site site) {
    draft d;
    if (!begin(&d, batch, MSV_ITEM_ALLGATHER, "msv_batch_allgather", MSV_SITE(options, site)))
        return msv_batch_refusal(batch);
    if (!d.call.error)
        resolve_buffers(&d, &send, &recv);
    return finish_move(&d);
}

msv_code msv_batch_bcast_at(msv_batch *batch, msv_buffer data, const msv_root_options *options,
                            msv_site site) {
    draft d;
    if (!begin(&d, batch, MSV_ITEM_BCAST, "msv_batch_bcast", MSV_SITE(options, site)))
        return msv_batch_refusal(batch);
    d.item.root = options ? options->root : 0;
    d.item.sends = d.item.root == batch->comm->rank;
    d.item.receives = !d.item.sends;
    if (!d.call.error && msv_buffer_is_vector(&data))
        msv_call_fail(&d.call, MSV_ERR_ARGUMENT,
                      "a broadcast in a batch cannot learn a vector's length: size it, and give msv_of");
    if (!d.call.error && msv_call_check_rank(&d.call, "root", d.item.root))
        resolve_buffers(&d, &data, &data);
    return finish_move(&d);
}

static msv_code queue_exact(msv_batch *batch, const char *name, const msv_buffer *x, const msv_buffer *y,
                            const msv_buffer *result, msv_site site) {
    draft d;
    if (!begin(&d, batch, y ? MSV_ITEM_DOT : MSV_ITEM_SUM, name, site))
        return msv_batch_refusal(batch);
    msv_item *item = &d.item;
    if (d.call.error || !msv_terms_resolve(&d.call, x, y, &item->sources[0], &item->sources[1]) ||
        !msv_target_resolve(&d.call, "the result", result, &item->target))
        return finish(&d);
    d.sources[0] = x;
    d.sources[1] = y;
    item->type = item->target.region.type;
    item->bytes = item->result_bytes = item->type.size;
    d.reducer = (msv_reducer){.combine = msv_totals_add, .size = msv_total_size(y != NULL)};
    item->count = 1;
    if (msv_is_float_or_double(item->type))
        check_room(&d, &item->target, item->bytes);
    else
        msv_call_fail(&d.call, MSV_ERR_TYPE, "the result must be a float or double, not %s",
                      msv_type_name(item->type).text);
    return finish(&d);
}

msv_code msv_batch_sum_exact_at(msv_batch *batch, msv_buffer x, msv_buffer result, const msv_options *options,
                                msv_site site) {
    return queue_exact(batch, "msv_batch_sum_exact", &x, NULL, &result, MSV_SITE(options, site));
}

msv_code msv_batch_dot_exact_at(msv_batch *batch, msv_buffer x, msv_buffer y, msv_buffer result,
                                const msv_options *options, msv_site site) {
    return queue_exact(batch, "msv_batch_dot_exact", &x, &y, &result, MSV_SITE(options, site));
}
