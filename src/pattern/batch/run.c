/* Running a batch: pack, its rounds, unpack. */
#include "pattern/batch/batch.h"

#include "ops/call/integers.h"
#include "ops/call/operator.h"
#include "pattern/batch/exact.h"

/* A blocking run writes no destination before its last round, so it need not copy a long source. */
static MSV_NOINLINE void pack_slowly(msv_call *call, const msv_item *item, bool blocking) {
    void *place = item->in.to;
    if (item->zero_copy_round) {
        item->zero_copy_round->send.data =
            blocking ? item->sources[0].base : memcpy(place, item->in.from, item->in.bytes);
    } else if (item->kind == MSV_ITEM_LOCATE) {
        (void)msv_pairs_join(call, &item->sources[0], &item->sources[1], place);
    } else if (item->kind > MSV_ITEM_LOCATE) {
        msv_terms_add_up(place, &item->sources[0], item->kind == MSV_ITEM_DOT ? &item->sources[1] : NULL);
    } else {
        msv_region_read(&item->sources[0], 0, place, item->bytes);
        /* With one rank no kernel runs, but a logical operator must still give 0 or 1. */
        if (item->op >= MSV_LAND && item->op <= MSV_LXOR)
            msv_kernel_for(MSV_LOR, item->type)(place, place, place, item->count);
    }
}

MSV_INLINE void pack(msv_call *call, const msv_batch *batch, bool blocking) {
    MSV_ASSERT(batch->content.is_laid_out && !batch->running);
    const msv_item *item = batch->items.data;
    for (size_t left = batch->items.len; left; left--, item++) {
        if (MSV_LIKELY(item->plain_in))
            msv_copy(item->in.to, item->in.from, item->in.bytes);
        else
            pack_slowly(call, item, blocking);
    }
}

static bool check_types(msv_call *call, const msv_batch *batch) {
    for (size_t i = 0; i < batch->items.len; i++) {
        const msv_item *item = &batch->items.data[i];
        msv_type_check check = {0};
        if (item->checks_type)
            memcpy(&check, (const char *)item->out.from + item->result_bytes, sizeof check);
        if (check.ones & check.zeros)
            return msv_call_fail(
                call, MSV_ERR_MISMATCH,
                "ranks disagree on the type in operation %zu of the batch; this rank queued %s at %s:%d",
                i + 1, msv_amount_name(item->bytes, item->type).text, item->site.file, item->site.line);
    }
    return true;
}

static bool refuse_stale(msv_call *call, const msv_batch_content *content) {
    return msv_call_fail(
        call, MSV_ERR_OVERLAP,
        "the operation at %s:%d uses storage that a vector left when the one at %s:%d grew it",
        content->stale.file, content->stale.line, content->mover.file, content->mover.line);
}

static bool unpack_pairs(msv_call *call, const msv_item *item, const msv_region *values, const char *pairs) {
    const bool has_owners = msv_buffer_given(&item->owners);
    msv_region owners;
    return (!has_owners || msv_integers_target(call, ".owners", &item->owners, item->count, &owners)) &&
           msv_pairs_split(call, pairs, item->type, item->count, values, has_owners ? &owners : NULL);
}

static bool lies_in(const void *address, msv_any_vec storage, size_t unit) {
    return (uintptr_t)address - (uintptr_t)storage.data < storage.cap * unit;
}

/* Items keep raw addresses, which dangle once a vector is reallocated. A dangling destination fails this run,
 * and a dangling source the next one. */
static bool check_moved(msv_call *call, msv_batch *batch, const msv_item *mover, const msv_any_vec *vector,
                        msv_any_vec before, size_t unit) {
    for (size_t i = 0; vector && vector->data != before.data && i < batch->items.len; i++) {
        const msv_item *item = &batch->items.data[i];
        const bool is_written = item->receives && (lies_in(item->target.region.base, before, unit) ||
                                                   lies_in(item->owners.data, before, unit));
        if (!is_written && !lies_in(item->sources[0].base, before, unit) &&
            !lies_in(item->sources[1].base, before, unit))
            continue;
        batch->content.stale = item->site;
        batch->content.mover = mover->site;
        if (is_written)
            return refuse_stale(call, &batch->content);
    }
    return true;
}

static msv_any_vec state_of(const msv_any_vec *vector) {
    return vector ? *vector : (msv_any_vec){0};
}

static MSV_NOINLINE bool unpack_slowly(msv_call *call, msv_batch *batch, const msv_item *item) {
    const char *data = item->out.from;
    msv_target target = item->target;
    if (msv_buffer_given(&item->vector) &&
        !msv_target_resolve(call, "the destination", &item->vector, &target))
        return false;
    msv_any_vec before = state_of(target.vector);
    if (!msv_target_fit(call, &target, item->result_bytes) ||
        !check_moved(call, batch, item, target.vector, before, target.unit))
        return false;
    if (item->kind == MSV_ITEM_LOCATE) {
        msv_target owners;
        if (!msv_target_resolve(call, ".owners", &item->owners, &owners))
            return false;
        before = state_of(owners.vector);
        return unpack_pairs(call, item, &target.region, data) &&
               check_moved(call, batch, item, owners.vector, before, item->owners.count);
    }
    if (item->kind < MSV_ITEM_LOCATE) {
        msv_region_write(&target.region, 0, data, item->result_bytes);
        return true;
    }
    char rounded[sizeof(double)];
    msv_total_store(item->out.from, rounded, item->result_bytes);
    msv_region_write(&target.region, 0, rounded, item->result_bytes);
    return true;
}

MSV_INLINE void unpack(msv_call *call, msv_batch *batch) {
    if (batch->content.has_moves && !check_types(call, batch))
        return;
    const msv_item *item = batch->items.data;
    for (size_t left = batch->items.len; left; left--, item++) {
        if (MSV_LIKELY(item->plain_out))
            msv_copy(item->out.to, item->out.from, item->out.bytes);
        else if (!unpack_slowly(call, batch, item))
            return;
    }
}

typedef struct rounds {
    const msv_round *first;
    size_t count;
} rounds;

/* An empty batch, or one that has failed, still takes part in the handshake. */
MSV_INLINE rounds prepare(msv_call *call, msv_batch *batch, bool blocking) {
    static const msv_round nothing = {MSV_ALLREDUCE, MSV_BOR, .send = {.size = 1, .form = MSV_FORM_SPAN},
                                      .recv = {.size = 1, .form = MSV_FORM_SPAN}};
    const msv_batch_content *content = &batch->content;
    if (MSV_UNLIKELY(content->error) && !call->error)
        msv_call_fail(call, content->error, "the operation at %s:%d could not be queued",
                      content->error_site.file, content->error_site.line);
    if (MSV_UNLIKELY(content->stale.file))
        refuse_stale(call, content);
    call->fingerprint = content->fingerprint;
    if (call->error)
        return (rounds){&nothing, 1};
    if (MSV_UNLIKELY(!content->is_laid_out))
        msv_batch_lay_out(batch);
    call->subject = &batch->subject;
    pack(call, batch, blocking);
    return batch->rounds.len ? (rounds){batch->rounds.data, batch->rounds.len} : (rounds){&nothing, 1};
}

msv_status msv_batch_run_at(msv_batch *batch, const msv_options *options, msv_site site) {
    msv_call call;
    if (!msv_batch_enter(&call, batch, "msv_batch_run", MSV_SITE(options, site)))
        return (msv_status){.error = msv_batch_refusal(batch)};
    const rounds all = prepare(&call, batch, true);
    msv_series_run(&call, all.first, all.count);
    if (!call.error)
        unpack(&call, batch);
    return msv_call_leave(&call, batch->content.arrivals);
}

static msv_status finish(msv_request *request) {
    msv_batch *batch = ((msv_coll *)request)->owner;
    if (!batch)
        return (msv_status){0};
    MSV_ASSERT(batch->running == request);
    batch->running = NULL;
    if (!request->call->error)
        unpack(request->call, batch);
    const msv_status arrivals = batch->content.arrivals;
    if (batch->free_pending)
        msv_batch_destroy(batch);
    return arrivals;
}

/* The sources were copied at the start. */
static void list_buffers(const msv_request *request, msv_pinning *pinning) {
    const msv_batch *batch = ((const msv_coll *)request)->owner;
    for (size_t i = 0; batch && i < batch->items.len; i++) {
        const msv_item *item = &batch->items.data[i];
        if (!item->receives)
            continue;
        msv_pin_buffer(pinning, &item->vector, MSV_PIN_WRITTEN);
        msv_pin_region(pinning, &item->target.region, MSV_PIN_WRITTEN);
        msv_pin_buffer(pinning, &item->owners, MSV_PIN_WRITTEN);
    }
}

msv_request *msv_batch_start_at(msv_batch *batch, const msv_options *options, msv_site site) {
    msv_call call;
    if (!msv_batch_enter(&call, batch, "msv_batch_start", MSV_SITE(options, site)))
        return NULL;
    const rounds all = prepare(&call, batch, false);
    static const msv_request_kind kind = {msv_coll_advance_request, msv_coll_list_edges, list_buffers, finish,
                                          NULL};
    msv_request *request =
        msv_series_start(&call, &kind, batch->running ? NULL : batch, all.first, all.count);
    if (request && !batch->running) {
        batch->running = request;
        for (size_t i = 0; MSV_UNLIKELY(call.comm->settings.check) && i < batch->items.len; i++)
            if (batch->items.data[i].receives)
                msv_checksum_steady(msv_request_active(request), "a destination",
                                    &batch->items.data[i].target.region);
    }
    msv_call_end(&call);
    return request;
}
