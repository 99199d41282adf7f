/* Making, emptying and freeing a batch, and saying what it holds. */
#include "pattern/batch/batch.h"

#include "base/memory.h"
#include "ops/request/request.h"

#include <stdio.h>

bool msv_batch_enter(msv_call *call, msv_batch *batch, const char *name, msv_site site) {
    if (MSV_UNLIKELY(!batch)) {
        msv_fail(name, site, MSV_ERR_ARGUMENT, "the batch is NULL");
        return false;
    }
    if (!msv_call_enter(call, batch->comm, name, site))
        return false;
    if (MSV_UNLIKELY(batch->running))
        msv_call_fail(call, MSV_ERR_STATE, "the batch was started at %s:%d and has not been waited for",
                      batch->running->call->site.file, batch->running->call->site.line);
    return true;
}

static void describe_item(const msv_item *item, char *text, size_t capacity) {
    if (item->kind == MSV_ITEM_SUM || item->kind == MSV_ITEM_DOT) {
        msv_text_append(text, capacity, "exact %s into a %s",
                        item->kind == MSV_ITEM_SUM ? "sum" : "dot product", msv_type_name(item->type).text);
        return;
    }
    const char *move = item->kind == MSV_ITEM_BCAST ? "bcast" : "allgather";
    msv_text_append(text, capacity, "%s of %s", msv_item_moves(item) ? move : msv_op_name(item->op),
                    msv_amount_name(item->bytes, item->type).text);
    if (item->root >= 0)
        msv_text_append(text, capacity, ", root %d", item->root);
}

/* The list may be cut short before the difference, so the fingerprint comes first. */
static void describe(const msv_subject *subject, char *text, size_t capacity) {
    const msv_batch *batch = MSV_CONTAINER(msv_unconst(subject), msv_batch, subject);
    (void)snprintf(text, capacity, "batch of %zu, checksum %08x", batch->items.len,
                   (unsigned)batch->content.fingerprint);
    for (size_t i = 0; i < batch->items.len && strlen(text) + 1 < capacity; i++) {
        msv_text_append(text, capacity, i ? "; " : ": ");
        describe_item(&batch->items.data[i], text, capacity);
    }
}

static void empty(msv_batch *batch) {
    for (size_t i = 0; i < batch->items.len; i++)
        msv_item_each_layout(&batch->items.data[i], msv_layout_release);
    batch->items.len = batch->segments.len = 0;
    batch->content = (msv_batch_content){.fingerprint = 0x62617463};
}

msv_batch *msv_batch_new_at(msv_comm *comm, const msv_options *options, msv_site site) {
    msv_call call;
    if (!msv_call_enter(&call, comm, "msv_batch_new", MSV_SITE(options, site)))
        return NULL;
    msv_batch *batch = msv_allocate(1, sizeof *batch);
    if (batch) {
        *batch = (msv_batch){.comm = comm, .subject = {describe}};
        msv_comm_retain(comm);
        empty(batch);
    } else {
        msv_call_out_of_memory(&call, sizeof *batch);
    }
    msv_call_end(&call);
    return batch;
}

msv_code msv_batch_clear_at(msv_batch *batch, const msv_options *options, msv_site site) {
    msv_call call;
    if (!msv_batch_enter(&call, batch, "msv_batch_clear", MSV_SITE(options, site)))
        return msv_batch_refusal(batch);
    if (!call.error)
        empty(batch);
    msv_call_end(&call);
    return (msv_code)call.error;
}

void msv_batch_destroy(msv_batch *batch) {
    empty(batch);
    msv_vec_release(&batch->items);
    msv_vec_release(&batch->segments);
    msv_vec_release(&batch->rounds);
    msv_vec_release(&batch->mine);
    msv_vec_release(&batch->combined);
    msv_vec_release(&batch->values);
    msv_comm_release(batch->comm);
    msv_free(batch);
}

msv_status msv_batch_free_at(msv_batch *batch, const msv_options *options, msv_site site) {
    if (!batch)
        return (msv_status){0};
    if (!batch->running) {
        msv_batch_destroy(batch);
        return (msv_status){0};
    }
    msv_call call;
    if (msv_batch_enter(&call, batch, "msv_batch_free", MSV_SITE(options, site)))
        msv_call_end(&call);
    batch->free_pending = true;
    return msv_call_refused();
}
