#include "ops/context.h"

#include "ops/comm_life.h"
#include "ops/link.h"

void msv_context_init(msv_context *context, msv_job job, const msv_settings *settings) {
    *context = (msv_context){.job = job, .settings = *settings, .locks = job.threads == MSV_THREADS_MULTIPLE};
    (void)pthread_mutex_init(&context->lock, NULL);
    msv_list_init(&context->comms);
    msv_list_init(&context->closed);
    msv_list_init(&context->abandoned);
    msv_list_init(&context->mailboxes);
    msv_list_init(&context->collecting);
    msv_list_init(&context->busy_links);
    msv_list_init(&context->seals.to_take);
    msv_list_init(&context->seals.until_entering);
    msv_list_init(&context->seals.until_polling);
}

void msv_context_destroy(msv_context *context) {
    MSV_LIST_EACH (node, &context->abandoned)
        msv_comm_dismantle(MSV_CONTAINER(node, msv_comm, in_context));
    for (size_t i = 0; i < context->node_link_count; i++)
        msv_link_free(context->node_links[i]);
    msv_arena_destroy(&context->arena);
    msv_pool_empty(&context->pool);
    (void)pthread_mutex_destroy(&context->lock);
}
