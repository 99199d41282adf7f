/* Setting a context up, and wiring the folders of this layer together. */
#include "ops/comm/life.h"
#include "ops/p2p/incoming.h"
#include "ops/profile/profile.h"

static void progress(msv_context *context) {
    msv_links_progress(context);
    MSV_LIST_EACH (node, &context->collecting)
        msv_coll_advance(MSV_CONTAINER(node, msv_comm, in_collecting));
}

static bool link_is_busy(const msv_link *link) {
    return !msv_list_empty(&link->in_busy);
}

static void enter(const msv_call *call) {
    msv_checksums_on_entering(call->context);
    if (call->comm->settings.profile)
        msv_profile_enter(call);
}

static void leave(msv_context *context, size_t bytes) {
    msv_profile_leave(context, bytes);
    msv_checksums_on_leaving(context);
    if (context->outlives_stop)
        msv_context_quiesce(context);
}

static const msv_context_hooks hooks = {progress, link_is_busy, msv_comms_tend, enter, leave};

void msv_context_init(msv_context *context, msv_job job, const msv_settings *settings) {
    *context = (msv_context){.hooks = &hooks,
                             .job = job,
                             .settings = *settings,
                             .any_thread = job.threads >= MSV_THREADS_SERIALIZED,
                             .concurrent = job.threads == MSV_THREADS_MULTIPLE,
                             .yields = settings->wait == MSV_WAIT_YIELD,
                             .doorbell = &context->private_doorbell};
    msv_lock_init(&context->lock, context->any_thread || settings->progress);
    msv_list_init(&context->active);
    msv_list_init(&context->comms);
    msv_list_init(&context->freed);
    msv_list_init(&context->closed);
    msv_list_init(&context->abandoned);
    msv_list_init(&context->eager_queues);
    msv_list_init(&context->collecting);
    msv_list_init(&context->busy_links);
    msv_list_init(&context->checksums.to_take);
    msv_list_init(&context->checksums.until_entering);
    msv_list_init(&context->checksums.until_polling);
}

static void move_doorbell(msv_context *context, msv_doorbell *to) {
    const msv_doorbell *from = context->doorbell;
    msv_helper_stop(context);
    MSV_SET_HINT(to->waiters, MSV_HINT(from->waiters));
    MSV_SET_HINT(to->has_active, MSV_HINT(from->has_active));
    MSV_SET_HINT(to->has_sends, MSV_HINT(from->has_sends));
    MSV_SET_HINT(to->has_collectives, MSV_HINT(from->has_collectives));
    context->doorbell = to;
}

bool msv_context_make_arena(msv_context *context) {
    if (!context->arena.shared && !context->arena_failed) {
        context->arena_failed = !msv_arena_make(&context->arena);
        if (context->arena.shared)
            move_doorbell(context, &context->arena.shared->doorbell);
    }
    return context->arena.shared;
}

void msv_context_release(msv_context *context) {
    move_doorbell(context, &context->private_doorbell);
    MSV_LIST_EACH (node, &context->active) {
        msv_active_op *active = MSV_CONTAINER(node, msv_active_op, in_context);
        if (active->is_pinned)
            msv_pins_remove(active);
        msv_list_remove(node);
    }
    MSV_LIST_EACH (node, &context->abandoned)
        msv_comm_dismantle(MSV_CONTAINER(node, msv_comm, in_context));
    while (context->node_link_count)
        msv_link_free(context->node_links[--context->node_link_count]);
    context->poll_set = (msv_poll_set){0};
    msv_arena_destroy(&context->arena);
    msv_vec_release(&context->warnings);
    msv_pool_empty(&context->pool);
    msv_memory_catch_up();
}

void msv_context_quiesce(msv_context *context) {
    msv_helper_stop(context);
    MSV_LIST_EACH (node, &context->comms) {
        msv_comm *comm = MSV_CONTAINER(node, msv_comm, in_context);
        if (!comm->spans)
            continue;
        msv_eager_pause(&comm->eager);
        msv_outbox_settle(&comm->outbox, true);
    }
    if (msv_list_empty(&context->comms) && msv_list_empty(&context->freed))
        msv_context_release(context);
}
