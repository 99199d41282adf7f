/* Checking operations, and adding them to a batch. */
#include "pattern/batch/batch.h"

#include "base/memory.h"
#include "ops/call/operator.h"
#include "pattern/batch/exact.h"

/* An operation that is being checked, and is not yet in the batch. */
typedef struct pending_item {
    msv_call call;
    msv_batch *batch;
    msv_item item;
    msv_reducer reducer;
    const msv_buffer *sources[2]; /* as they were given, or NULL */
} pending_item;

static bool begin(pending_item *entry, msv_batch *batch, msv_item_kind kind, const char *name,
                  msv_site site) {
    *entry = (pending_item){
        .batch = batch, .item = {.kind = kind, .sends = true, .receives = true, .root = -1, .site = site}};
    return msv_batch_enter(&entry->call, batch, name, site);
}

static bool grow(msv_call *call, msv_batch_buffer *room, size_t bytes) {
    const size_t units = bytes / sizeof *room->data + 1;
    if (!msv_vec_make_room(room, sizeof *room->data, units))
        return msv_call_out_of_memory(call, bytes);
    room->len = msv_max_size(room->len, units);
    return true;
}

static bool keep_values(pending_item *entry) {
    msv_batch *batch = entry->batch;
    for (size_t i = 0; i < MSV_LENGTH(entry->sources); i++) {
        entry->item.value_at[i] = SIZE_MAX;
        if (!entry->sources[i] || entry->sources[i]->form != MSV_FORM_VALUE)
            continue;
        const msv_region *value = &entry->item.sources[i];
        if (!grow(&entry->call, &batch->values, batch->content.value_bytes + value->bytes))
            return false;
        entry->item.value_at[i] = batch->content.value_bytes;
        msv_region_read(value, 0, (char *)batch->values.data + entry->item.value_at[i], value->bytes);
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

static bool too_large(pending_item *entry) {
    return msv_call_fail(&entry->call, MSV_ERR_COUNT,
                         "%s, on %d ranks, would take a batch of %zu bytes past the limit of %zu",
                         msv_amount_name(entry->item.bytes, entry->item.type).text, entry->call.comm->size,
                         entry->batch->content.payload, MSV_BATCH_LIMIT);
}

static uint64_t key_of(const msv_item *item) {
    if (msv_item_moves(item))
        return MSV_ITEM_BCAST;
    if (item->kind > MSV_ITEM_LOCATE)
        return item->kind;
    return item->op == MSV_CUSTOM ? 0 : (uint64_t)item->op << 32 | msv_type_encode(item->type);
}

/* Returns the index of the item's segment, which may be a new one. The search is short, so that queuing takes
 * constant time. */
static size_t find_segment(msv_batch *batch, const pending_item *entry) {
    enum { SEARCHED = 32 };
    const bool is_long = entry->item.count * entry->reducer.size > MSV_BATCH_LONG;
    const uint64_t key = is_long ? 0 : key_of(&entry->item);
    for (size_t i = 0; key && i < msv_min_size(batch->segments.len, SEARCHED); i++)
        if (batch->segments.data[i].key == key)
            return i;
    batch->segments.data[batch->segments.len] = (msv_segment){
        .reducer = entry->reducer, .key = key, .first_item = batch->items.len, .is_single = is_long};
    return batch->segments.len++;
}

static bool append(pending_item *entry) {
    msv_batch *batch = entry->batch;
    msv_batch_content *content = &batch->content;
    msv_item *item = &entry->item;
    if ((uint64_t)item->count * entry->reducer.size > MSV_BATCH_LIMIT - content->payload)
        return too_large(entry);
    const size_t payload = content->payload + item->count * entry->reducer.size;
    const size_t segments = batch->segments.len + 1;
    const size_t room = payload + segments * MSV_LINE;
    content->is_laid_out = false;
    batch->rounds.len = 0;
    if (!msv_vec_make_room(&batch->items, sizeof *item, batch->items.len + 1) ||
        !msv_vec_make_room(&batch->segments, sizeof(msv_segment), segments) ||
        !msv_vec_make_room(&batch->rounds, sizeof(msv_round), segments))
        return msv_call_out_of_memory(&entry->call, (batch->items.len + 1) * sizeof *item);
    if (!grow(&entry->call, &batch->mine, room) || !grow(&entry->call, &batch->combined, room) ||
        !keep_values(entry))
        return false;

    if (item->count) {
        item->segment = find_segment(batch, entry);
        item->offset = batch->segments.data[item->segment].count * entry->reducer.size;
        batch->segments.data[item->segment].count += item->count;
    }
    item->target.vector = NULL;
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
static msv_code finish(pending_item *entry) {
    msv_batch_content *content = &entry->batch->content;
    if ((entry->call.error || !append(entry)) && !content->error) {
        content->error = (msv_code)entry->call.error;
        content->error_site = entry->call.site;
    }
    msv_call_end(&entry->call);
    return (msv_code)entry->call.error;
}

/* Checks a span now. A vector is sized in each run. */
static bool check_room(pending_item *entry, msv_target *target, size_t bytes) {
    return target->vector || msv_target_fit(&entry->call, target, bytes);
}

static bool check_overlap(pending_item *entry) {
    const msv_region *source = &entry->item.sources[0];
    const msv_target *target = &entry->item.target;
    if (!source->bytes || !msv_target_overlaps(target, source))
        return true;
    if (target->vector && (target->appends || entry->item.result_bytes > target->vector->cap * target->unit))
        return msv_call_fail(&entry->call, MSV_ERR_OVERLAP,
                             "the source lies in the destination vector, which a run would move");
    const bool is_own_block =
        entry->item.kind == MSV_ITEM_ALLGATHER && !target->vector &&
        (uintptr_t)source->base - (uintptr_t)target->region.base == entry->item.own_offset;
    return is_own_block || msv_overlap_is_legal(target, source) ||
           msv_buffers_overlap(&entry->call, source, &target->region);
}

static bool resolve_target(pending_item *entry, const char *what, const msv_buffer *buffer) {
    if (msv_buffer_is_vector(buffer))
        entry->item.vector = *buffer;
    return msv_target_resolve(&entry->call, what, buffer, &entry->item.target);
}

static bool resolve_buffers(pending_item *entry, const msv_buffer *send, const msv_buffer *recv) {
    msv_item *item = &entry->item;
    entry->sources[0] = send;
    if (!msv_source_resolve(&entry->call, "the source", send, &item->sources[0]))
        return false;
    item->type = item->sources[0].type;
    item->bytes = item->result_bytes = item->sources[0].bytes;
    if (item->bytes > MSV_BATCH_LIMIT)
        return too_large(entry);
    if (!item->receives)
        return true;
    if (!resolve_target(entry, "the destination", recv) ||
        !msv_check_types(&entry->call, item->type, item->target.region.type))
        return false;
    if (item->kind == MSV_ITEM_ALLGATHER) {
        if (item->bytes > MSV_BATCH_LIMIT / (size_t)entry->call.comm->size)
            return too_large(entry);
        item->own_offset = item->bytes * (size_t)entry->call.comm->rank;
        item->result_bytes = item->bytes * (size_t)entry->call.comm->size;
    }
    return check_room(entry, &item->target, item->result_bytes) && check_overlap(entry);
}

static bool resolve_owners(pending_item *entry, const msv_reduce_options *options) {
    msv_item *item = &entry->item;
    item->kind = MSV_ITEM_LOCATE;
    entry->sources[1] = &options->index;
    if (!msv_index_resolve(&entry->call, options, item->count, &item->sources[1]))
        return false;
    if (!item->receives || !msv_buffer_given(&options->owners))
        return true;
    msv_target owners;
    item->owners = options->owners;
    if (!msv_target_resolve(&entry->call, ".owners", &options->owners, &owners))
        return false;
    if (!msv_type_is_integer(owners.region.type))
        return msv_call_fail(&entry->call, MSV_ERR_TYPE, ".owners must hold integers, not %s",
                             msv_type_name(owners.region.type).text);
    return check_room(entry, &owners, item->count * owners.region.type.size);
}

static msv_code queue_reduction(msv_batch *batch, const char *name, bool rooted, const msv_buffer *send,
                                const msv_buffer *recv, msv_op op, const msv_reduce_options *options,
                                msv_site site) {
    static const msv_reduce_options defaults;
    pending_item entry;
    if (!begin(&entry, batch, MSV_ITEM_REDUCE, name, MSV_SITE(options, site)))
        return msv_batch_refusal(batch);
    options = options ? options : &defaults;
    if (rooted && !entry.call.error && msv_call_check_rank(&entry.call, "root", options->root)) {
        entry.item.root = options->root;
        entry.item.receives = options->root == batch->comm->rank;
    }
    if (entry.call.error || !resolve_buffers(&entry, send, recv) ||
        !msv_operator_bind(&entry.call, op, options, &entry.item.sources[0], &entry.reducer))
        return finish(&entry);
    entry.item.op = op;
    entry.item.count = msv_elements_in(entry.item.bytes, entry.item.type);
    if (msv_has_owners(op))
        resolve_owners(&entry, options);
    return finish(&entry);
}

msv_code msv_batch_allreduce_at(msv_batch *batch, msv_buffer send, msv_buffer recv, msv_op op,
                                const msv_reduce_options *options, msv_site site) {
    return queue_reduction(batch, "msv_batch_allreduce", false, &send, &recv, op, options, site);
}

msv_code msv_batch_reduce_at(msv_batch *batch, msv_buffer send, msv_buffer recv, msv_op op,
                             const msv_reduce_options *options, msv_site site) {
    return queue_reduction(batch, "msv_batch_reduce", true, &send, &recv, op, options, site);
}

static msv_code finish_move(pending_item *entry) {
    entry->reducer = (msv_reducer){.kernel = msv_kernel_for(MSV_BOR, MSV_BYTE_TYPE), .size = 1};
    entry->item.count = entry->item.result_bytes + sizeof(msv_type_check);
    return finish(entry);
}

msv_code msv_batch_allgather_at(msv_batch *batch, msv_buffer send, msv_buffer recv,
                                const msv_options *options, msv_site site) {
    pending_item entry;
    if (!begin(&entry, batch, MSV_ITEM_ALLGATHER, "msv_batch_allgather", MSV_SITE(options, site)))
        return msv_batch_refusal(batch);
    if (!entry.call.error)
        resolve_buffers(&entry, &send, &recv);
    return finish_move(&entry);
}

msv_code msv_batch_bcast_at(msv_batch *batch, msv_buffer data, const msv_root_options *options,
                            msv_site site) {
    pending_item entry;
    if (!begin(&entry, batch, MSV_ITEM_BCAST, "msv_batch_bcast", MSV_SITE(options, site)))
        return msv_batch_refusal(batch);
    entry.item.root = options ? options->root : 0;
    entry.item.sends = entry.item.root == batch->comm->rank;
    entry.item.receives = !entry.item.sends;
    if (!entry.call.error && msv_buffer_is_vector(&data))
        msv_call_fail(&entry.call, MSV_ERR_ARGUMENT,
                      "a broadcast in a batch cannot learn a vector's length: size it, and give msv_of");
    if (!entry.call.error && msv_call_check_rank(&entry.call, "root", entry.item.root))
        resolve_buffers(&entry, &data, &data);
    return finish_move(&entry);
}

static msv_code queue_exact(msv_batch *batch, const char *name, const msv_buffer *x, const msv_buffer *y,
                            const msv_buffer *result, msv_site site) {
    pending_item entry;
    if (!begin(&entry, batch, y ? MSV_ITEM_DOT : MSV_ITEM_SUM, name, site))
        return msv_batch_refusal(batch);
    msv_item *item = &entry.item;
    if (entry.call.error || !msv_terms_resolve(&entry.call, x, y, &item->sources[0], &item->sources[1]) ||
        !resolve_target(&entry, "the result", result))
        return finish(&entry);
    entry.sources[0] = x;
    entry.sources[1] = y;
    item->type = item->target.region.type;
    item->bytes = item->result_bytes = item->type.size;
    entry.reducer = (msv_reducer){.combine = msv_totals_add, .size = msv_total_size(y != NULL)};
    item->count = 1;
    if (msv_is_float_or_double(item->type))
        check_room(&entry, &item->target, item->bytes);
    else
        msv_call_fail(&entry.call, MSV_ERR_TYPE, "the result must be a float or double, not %s",
                      msv_type_name(item->type).text);
    return finish(&entry);
}

msv_code msv_batch_sum_exact_at(msv_batch *batch, msv_buffer x, msv_buffer result, const msv_options *options,
                                msv_site site) {
    return queue_exact(batch, "msv_batch_sum_exact", &x, NULL, &result, MSV_SITE(options, site));
}

msv_code msv_batch_dot_exact_at(msv_batch *batch, msv_buffer x, msv_buffer y, msv_buffer result,
                                const msv_options *options, msv_site site) {
    return queue_exact(batch, "msv_batch_dot_exact", &x, &y, &result, MSV_SITE(options, site));
}
