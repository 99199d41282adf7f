#include "ops/call/context.h"

#include "ops/comm/life.h"
#include "ops/p2p/link.h"

msv_context *_Atomic msv_process_context;

void msv_context_init(msv_context *context, msv_job job, const msv_settings *settings) {
    *context = (msv_context){.job = job,
                             .settings = *settings,
                             .locks = job.threads >= MSV_THREADS_SERIALIZED,
                             .concurrent = job.threads == MSV_THREADS_MULTIPLE,
                             .thread = msv_thread_id()};
    msv_list_init(&context->active);
    (void)pthread_mutex_init(&context->lock, NULL);
    msv_list_init(&context->comms);
    msv_list_init(&context->closed);
    msv_list_init(&context->abandoned);
    msv_list_init(&context->eager_queues);
    msv_list_init(&context->collecting);
    msv_list_init(&context->busy_links);
    msv_list_init(&context->checksums.to_take);
    msv_list_init(&context->checksums.until_entering);
    msv_list_init(&context->checksums.until_polling);
}

void msv_context_release(msv_context *context) {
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
    msv_arena_destroy(&context->arena);
    msv_pool_empty(&context->pool);
}
