/* Closing communicators. It is a collective: a handshake, and if any rank has sent through MPI, a flush of
 * those links and a second handshake. All that was sent is then in a ring or has been taken in. */
#include "ops/comm/leaks.h"
#include "ops/comm/life.h"
#include "ops/p2p/transfer.h"

static void post(msv_coll *coll) {
    msv_comm *comm = coll->request.call->comm;
    msv_coll_sign(coll, MSV_SYNC, -1);
    (void)msv_handshake_begin(comm, &coll->handshake, 0);
    msv_coll_post(coll, comm->has_remote_links ? MSV_RECORD_NO_DATA : 0, 0, NULL);
}

static void start_flush(const msv_bulk *bulk, msv_route_state *state) {
    (void)bulk;
    state->messages.next_shift = 0;
}

/* MPI might hand an eager message that is left behind to a later communicator. */
static bool step_flush(const msv_bulk *bulk, msv_route_state *state) {
    msv_comm *comm = bulk->call->comm;
    for (int *rank = &state->messages.next_shift; *rank < comm->size; ++*rank)
        if (comm->members[*rank].link && !comm->members[*rank].ring &&
            !msv_link_flush(comm->members[*rank].link))
            return false;
    return msv_outbox_reap(&comm->outbox);
}

static void prepare(msv_coll *coll) {
    static const msv_route flush = {NULL, start_flush, step_flush};
    coll->route = &flush;
}

static bool synchronize_after_flush(msv_coll *coll) {
    const uint16_t flags = coll->flags;
    if (coll->phase != MSV_PHASE_MOVING)
        return false;
    msv_coll_init(coll, coll->request.call, &msv_sync_algorithm, coll->args, false);
    coll->flags = flags;
    return true;
}

static void start_closing(msv_comm *comm, const char *name, msv_site site, bool frees) {
    static const msv_algorithm algorithm = {.post = post, .prepare = prepare};
    msv_call *call = &comm->closing->call;
    msv_coll *coll = &comm->closing->coll;
    *call = (msv_call){.comm = comm, .name = name, .site = site};
    /* One rank may free what another leaves to msv_finalize. */
    msv_call_mix_text(call, "close");
    if (frees)
        msv_report_requests(call);
    msv_coll_init(coll, call, &algorithm, (msv_coll_args){.operation = MSV_SYNC}, false);
    coll->flags |= frees ? MSV_RECORD_FREES : 0;
    coll->again = synchronize_after_flush;
    if (comm->spans)
        msv_eager_listen(comm);
    msv_coll_launch(coll, &msv_coll_kind);
}

/* Gives the error. Unless the communicator is closed by then, all ranks have kept it. */
static msv_code finish_closing(msv_comm *comm) {
    msv_call *call = &comm->closing->call;
    msv_await(call, &comm->closing->coll.request);
    while (comm->leaders && !msv_leaders_is_idle(comm->leaders))
        msv_poll(call, NULL, 0);
    if (call->abandoned)
        return (msv_code)call->error;
    for (int local = 0; local < comm->group.size; local++)
        while (local != comm->group.me &&
               msv_link_poll(comm->members[comm->group.locals[local].rank].link, true)) {
        }
    if (!(comm->closing->coll.handshake.flags & MSV_RECORD_FREES))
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
    /* The ranks have shaken hands already, and those without a later callback are gone. */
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

static bool is_chosen(const msv_comm *comm, msv_close_mode which) {
    return which != MSV_CLOSE_FROM_INIT || (comm->from_init && !comm->closed_leniently);
}

/* All start at once, so that a rank that waits in a collective on any of them sees the disagreement. */
void msv_comms_close(msv_context *context, msv_close_mode which, const char *name, msv_site site) {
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
        msv_context_quiesce(context);
    msv_context_unlock(context);
}

void msv_comms_tend(const msv_waiting *waiting, double seconds) {
    (void)waiting, (void)seconds;
}
