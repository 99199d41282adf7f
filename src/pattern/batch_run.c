/* Running a batch: pack, one allreduce, unpack. */
#include "pattern/batch.h"

#include "ops/integers.h"
#include "ops/operator.h"
#include "ops/steps.h"
#include "pattern/exact.h"

static void pack(msv_call *call, const msv_batch *batch) {
    for (size_t i = 0; i < batch->items.len; i++) {
        const msv_item *item = &batch->items.data[i];
        char *place = (char *)batch->mine.data + item->own_start;
        if (MSV_LIKELY(item->kind < MSV_ITEM_LOCATE)) {
            msv_region_read(&item->sources[0], 0, place, item->sends ? item->bytes : 0);
        } else if (item->kind == MSV_ITEM_LOCATE) {
            if (!msv_pairs_join(call, &item->sources[0], &item->sources[1], place))
                return;
        } else {
            msv_total total;
            msv_terms_add_up(&total, &item->sources[0],
                             item->kind == MSV_ITEM_DOT ? &item->sources[1] : NULL);
            memcpy(place, &total, item->reducer.size);
        }
        /* A lone rank combines nothing, yet a logical operator gives 0 or 1. */
        if (MSV_UNLIKELY(call->comm->size == 1) && item->op >= MSV_LAND && item->op <= MSV_LXOR &&
            item->count)
            msv_kernel_for(MSV_LOR, item->type)(place, place, place, item->count);
    }
}

void msv_batch_combine(const void *left, void *right, size_t count, void *context) {
    const msv_batch *batch = context;
    const msv_item *end = batch->items.data + batch->items.len;
    for (size_t offset = 0; count--; offset += batch->content.bytes)
        for (const msv_item *item = batch->items.data; item < end; item++) {
            char *out = (char *)right + offset + item->start;
            if (item->count)
                msv_reducer_apply(&item->reducer, out, (const char *)left + offset + item->start, out,
                                  item->count);
        }
}

static bool check_types(msv_call *call, const msv_batch *batch) {
    for (size_t i = 0; i < batch->items.len; i++) {
        const msv_item *item = &batch->items.data[i];
        msv_type_vote vote = {0};
        if (msv_item_moves(item))
            memcpy(&vote, (char *)batch->combined.data + item->start + item->result_bytes, sizeof vote);
        if (vote.ones & vote.zeros)
            return msv_call_fail(
                call, MSV_ERR_MISMATCH,
                "ranks disagree on the type in operation %zu of the batch; this rank queued %s at %s:%d",
                i + 1, msv_amount_name(item->bytes, item->type).text, item->site.file, item->site.line);
    }
    return true;
}

static bool unpack_pairs(msv_call *call, const msv_item *item, const msv_region *values, const char *pairs) {
    const bool has_owners = msv_buffer_given(&item->owners);
    msv_region owners;
    return (!has_owners || msv_integers_target(call, ".owners", &item->owners, item->count, &owners)) &&
           msv_pairs_split(call, pairs, item->type, item->count, values, has_owners ? &owners : NULL);
}

static MSV_NOINLINE bool unpack_slowly(msv_call *call, const msv_item *item, const char *segment) {
    msv_target target = item->target;
    if (!msv_target_fit(call, &target, item->result_bytes))
        return false;
    if (item->kind == MSV_ITEM_LOCATE)
        return unpack_pairs(call, item, &target.region, segment);
    if (item->kind < MSV_ITEM_LOCATE) {
        msv_region_write(&target.region, 0, segment, item->result_bytes);
        return true;
    }
    msv_total total;
    char rounded[sizeof(double)];
    memcpy(&total, segment, item->reducer.size);
    msv_total_store(&total, rounded, item->result_bytes);
    msv_region_write(&target.region, 0, rounded, item->result_bytes);
    return true;
}

static void unpack(msv_call *call, const msv_batch *batch) {
    if (batch->content.has_moves && !check_types(call, batch))
        return;
    for (size_t i = 0; i < batch->items.len; i++) {
        const msv_item *item = &batch->items.data[i];
        const char *segment = (const char *)batch->combined.data + item->start;
        if (!item->receives)
            continue;
        if (MSV_LIKELY(item->kind < MSV_ITEM_LOCATE && !item->target.vector))
            msv_region_write(&item->target.region, 0, segment, item->result_bytes);
        else if (!unpack_slowly(call, item, segment))
            return;
    }
}

/* The arguments of the allreduce. */
typedef struct step {
    msv_buffer send, recv;
} step;

MSV_INLINE void prepare(msv_call *call, msv_batch *batch, step *arguments) {
    const msv_batch_content *content = &batch->content;
    if (MSV_UNLIKELY(content->fault) && !call->error)
        msv_call_fail(call, content->fault, "the operation at %s:%d could not be queued",
                      content->fault_site.file, content->fault_site.line);
    if (!call->error)
        pack(call, batch);
    if (!call->error)
        call->subject = &batch->subject;
    call->fingerprint = content->fingerprint;
    const msv_type element = msv_type_make(MSV_KIND_OPAQUE, msv_greatest(content->bytes, 1));
    arguments->send = msv_buffer_make(MSV_FORM_SPAN, batch->mine.data, content->bytes != 0, element, true);
    arguments->recv =
        msv_buffer_make(MSV_FORM_SPAN, batch->combined.data, content->bytes != 0, element, false);
}

msv_status msv_batch_run_at(msv_batch *batch, const msv_options *options, msv_site site) {
    msv_call call;
    if (!msv_batch_enter(&call, batch, "msv_batch_run", MSV_SITE(options, site)))
        return (msv_status){.error = msv_batch_refusal(batch)};
    step arguments;
    prepare(&call, batch, &arguments);
    msv_reduce_run(&call, MSV_ALLREDUCE, arguments.send, arguments.recv, MSV_CUSTOM, &batch->combining);
    if (!call.error)
        unpack(&call, batch);
    return msv_call_leave(&call, batch->content.arrivals);
}

static void after_waiting(void *state, msv_status *status) {
    msv_batch *batch = state;
    msv_call *call = batch->running->call;
    batch->running = NULL;
    if (!status->error) {
        unpack(call, batch);
        *status = call->error ? (msv_status){.error = (msv_code)call->error} : batch->content.arrivals;
    }
    if (batch->doomed)
        msv_batch_destroy(batch);
}

msv_request *msv_batch_start_at(msv_batch *batch, const msv_options *options, msv_site site) {
    msv_call call;
    if (!msv_batch_enter(&call, batch, "msv_batch_start", MSV_SITE(options, site)))
        return NULL;
    step arguments;
    prepare(&call, batch, &arguments);
    msv_request *request =
        msv_reduce_start(&call, MSV_ALLREDUCE, arguments.send, arguments.recv, MSV_CUSTOM, &batch->combining);
    if (request && !batch->running) {
        batch->running = request;
        msv_request_then(request, after_waiting, batch);
    }
    msv_call_end(&call);
    return request;
}
