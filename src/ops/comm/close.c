/* Closing communicators. */
#include "ops/comm/leaks.h"
#include "ops/comm/life.h"
#include "ops/p2p/link.h"

static bool letters_have_left(msv_comm *comm) {
    bool all = true;
    for (int rank = 0; rank < comm->size; rank++) {
        msv_link *link = comm->members[rank].link;
        if (link && !link->ring)
            all = msv_outbox_idle(&comm->eager, &link->outbox) && all;
    }
    return all;
}

/* MPI might hand a letter that is left behind to a later communicator. */
static void empty_eager_queues(msv_call *call) {
    msv_comm *comm = call->comm;
    uint64_t *sent = (uint64_t *)(void *)msv_comm_table(comm, MSV_SPARE);
    for (int rank = 0; rank < comm->size; rank++) {
        msv_link *link = comm->members[rank].link;
        sent[rank] = link && !link->ring ? link->outbox.sent : 0;
        if (link && !link->ring)
            link->owed = 0;
    }
    msv_context_unlock(comm->context);
    const uint64_t expected = msv_net_reduce_scatter(&comm->net, sent);
    msv_context_lock(comm->context);
    while (!letters_have_left(comm) || comm->eager.received < expected)
        msv_poll(call);
}

static void start_closing(msv_comm *comm, const char *name, msv_site site, bool frees) {
    msv_farewell *farewell = comm->farewell;
    farewell->call = (msv_call){.comm = comm, .name = name, .site = site};
    /* One rank may free what another leaves to msv_finalize. */
    msv_call_mix_text(&farewell->call, "close");
    if (frees)
        msv_report_requests(&farewell->call);
    msv_meeting_init(&farewell->meeting, &farewell->call);
    farewell->meeting.flags |= frees ? MSV_RECORD_FREES : 0;
    msv_coll_launch(&farewell->meeting);
}

/* Once all ranks have met, all that they sent is in a ring or with MPI. Gives the error; unless the
 * communicator is closed by then, all ranks have kept it. */
static msv_code finish_closing(msv_comm *comm) {
    msv_farewell *farewell = comm->farewell;
    msv_call *call = &farewell->call;
    msv_await(call, &farewell->meeting.request);
    while (comm->leaders && !msv_leaders_is_idle(comm->leaders))
        msv_poll(call);
    if (call->abandoned)
        return (msv_code)call->error;
    if (farewell->meeting.handshake.flags & MSV_RECORD_SENT_BY_MPI)
        empty_eager_queues(call);
    for (int local = 0; local < comm->group.size; local++)
        while (local != comm->group.me && msv_link_poll(comm->members[comm->group.locals[local].rank].link)) {
        }
    if (!(farewell->meeting.handshake.flags & MSV_RECORD_FREES))
        return MSV_OK;
    msv_report_requests(call);
    msv_report_messages(call);
    const msv_code error = (msv_code)call->error;
    msv_comm_dismantle(comm);
    msv_context_unlock(comm->context);
    msv_net_free(&comm->net);
    msv_context_lock(comm->context);
    return error;
}

msv_status msv_comm_close(msv_comm **handle, const char *name, msv_site site) {
    msv_comm *comm = *handle;
    msv_call call;
    /* The ranks have met already, and those without a later callback are gone. */
    if (comm && comm->closed_leniently && msv_net_state() == MSV_JOB_RUNNING)
        return (msv_status){0};
    if (!msv_call_enter(&call, comm, name, site))
        return msv_call_refused();
    if (!comm->allocated) {
        msv_call_fail(&call, MSV_ERR_ARGUMENT, "the communicator of msv_init is freed by msv_finalize");
        return msv_call_leave(&call, (msv_status){0});
    }
    start_closing(comm, call.name, call.site, true);
    const msv_status status = msv_call_leave(&call, (msv_status){.error = finish_closing(comm)});
    if (comm->closed) {
        if (status.error) {
            msv_errors *kept = msv_thread_errors();
            kept->code = status.error;
            memcpy(kept->text, comm->errors.text, sizeof kept->text);
        }
        msv_free(comm);
        *handle = NULL;
    }
    return status;
}

msv_status msv_comm_free_at(msv_comm *comm, const msv_options *options, msv_site site) {
    return comm ? msv_comm_close(&comm, "msv_comm_free", MSV_SITE(options, site)) : (msv_status){0};
}

static bool is_chosen(const msv_comm *comm, msv_closing which) {
    return which != MSV_CLOSE_FROM_INIT || (comm->from_init && !comm->closed_leniently);
}

/* All start at once, so that a rank that waits in a collective on any of them sees the disagreement. */
void msv_comms_close(msv_context *context, msv_closing which, const char *name, msv_site site) {
    msv_context_lock(context);
    MSV_LIST_EACH (node, &context->comms) {
        msv_comm *comm = MSV_CONTAINER(node, msv_comm, in_context);
        if (is_chosen(comm, which))
            start_closing(comm, name, site, which != MSV_CLOSE_LENIENTLY);
    }
    MSV_LIST_EACH (node, &context->comms) {
        msv_comm *comm = MSV_CONTAINER(node, msv_comm, in_context);
        if (!is_chosen(comm, which))
            continue;
        const msv_code error = finish_closing(comm);
        /* No status could return it. */
        if (error)
            msv_report(comm->errors.text);
        comm->plain_thread = 0;
        comm->closed_leniently = which == MSV_CLOSE_LENIENTLY;
        if (!error && !comm->closed)
            continue;
        msv_list_remove(node);
        msv_list_append(comm->closed ? &context->closed : &context->abandoned, node);
        msv_comm_retire(comm);
    }
    context->outlives_stop |= which == MSV_CLOSE_LENIENTLY;
    if (context->outlives_stop)
        msv_comms_quiesce(context);
    msv_context_unlock(context);
}

void msv_comms_quiesce(msv_context *context) {
    MSV_LIST_EACH (node, &context->eager_queues) {
        msv_comm *comm = MSV_CONTAINER(node, msv_comm, in_eager_queues);
        msv_eager_pause(&comm->eager);
        while (msv_list_empty(&comm->collectives) && !msv_leaders_is_idle(comm->leaders)) {
        }
    }
    if (msv_list_empty(&context->comms))
        msv_context_release(context);
}
