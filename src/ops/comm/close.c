/* Closing communicators. It is a collective: a handshake, and if any rank has sent through MPI, a flush of
 * those links and a second handshake. All that was sent is then in a ring or has been taken in. A rank that
 * frees a communicator only posts its part, and does the rest when it next makes or frees one, or waits for
 * long. One that has errors returned waits for all, unless another has left: that one may be gone for long.
 */
#include "ops/check/wait_text.h"
#include "ops/comm/leaks.h"
#include "ops/comm/life.h"
#include "ops/p2p/transfer.h"

static void post(msv_coll *coll) {
    msv_comm *comm = coll->request.call->comm;
    msv_coll_sign(coll, MSV_SYNC, -1);
    (void)msv_handshake_begin(comm, &coll->handshake, 0);
    msv_handshake_direct(comm, &coll->handshake, coll->is_repeated ? MSV_FLOW_ALL : MSV_FLOW_NONE, -1,
                         coll->args.may_leave);
    msv_coll_post(coll, comm->has_remote_links ? MSV_RECORD_NO_DATA : 0, 0, NULL);
    if (coll->is_repeated && comm->closing->may_be_put_aside) {
        coll->request.pending = 0;
        comm->context->events++;
    }
}

static void start_flush(const msv_bulk *bulk, msv_route_state *state) {
    bulk->call->comm->is_closing = false;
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

static void await_orphans(msv_call *call) {
    msv_comm *comm = call->comm;
    while (!msv_list_empty(&comm->orphans)) {
        msv_orphan *orphan = MSV_CONTAINER(comm->orphans.next, msv_orphan, in_comm);
        (comm->is_unwound ? msv_await_unwinding : msv_await)(call, orphan->request);
        msv_list_remove(&orphan->in_comm);
        msv_show_pending(comm->context);
    }
}

static void start_closing(msv_comm *comm, const char *name, msv_site site, bool frees, bool may_leave) {
    static const msv_algorithm algorithm = {.post = post, .prepare = prepare, .needs_all = true};
    msv_call *call = &comm->closing->call;
    msv_coll *coll = &comm->closing->coll;
    *call = (msv_call){.comm = comm, .name = name, .site = site};
    await_orphans(call);
    /* One rank may free what another leaves to msv_finalize. */
    msv_call_mix_text(call, "close");
    if (frees)
        msv_report_requests(call);
    msv_coll_init(coll, call, &algorithm, (msv_coll_args){.operation = MSV_SYNC, .may_leave = may_leave},
                  false);
    coll->flags |= frees ? MSV_RECORD_FREES : 0;
    coll->again = synchronize_after_flush;
    comm->is_closing = true;
    if (comm->spans) {
        msv_eager_listen(comm);
        (void)msv_eager_poll(comm, true);
    }
    msv_coll_launch(coll, &msv_coll_kind);
}

static void take_in_rings(const msv_comm *comm) {
    for (int local = 0; local < comm->group.size; local++)
        while (local != comm->group.me &&
               msv_link_poll(comm->members[comm->group.locals[local].rank].link, true)) {
        }
}

/* Freeing an MPI communicator may run callbacks of the program's. */
static void free_net(msv_comm *comm, void (*release)(msv_net *)) {
    msv_context_unlock(comm->context);
    release(&comm->net);
    msv_context_lock(comm->context);
}

/* Gives the error. Unless the communicator is closed by then, all ranks have kept it. */
static msv_code finish_closing(msv_comm *comm) {
    msv_call *call = &comm->closing->call;
    msv_await(call, &comm->closing->coll.request);
    while (comm->spans && !msv_outbox_reap(&comm->outbox))
        msv_poll(call, NULL, 0);
    comm->is_closing = false;
    if (call->abandoned)
        return (msv_code)call->error;
    take_in_rings(comm);
    if (!(comm->closing->coll.handshake.flags & MSV_RECORD_FREES))
        return MSV_OK;
    msv_report_requests(call);
    msv_report_messages(call);
    const msv_code error = (msv_code)call->error;
    msv_comm_dismantle(comm);
    free_net(comm, msv_net_free);
    if (comm->has_levels && comm->group.me == 0) {
        msv_net_free(&comm->leader_net);
        comm->context->leader_nets--;
    }
    return error;
}

/* ---- Freed communicators ---- */

/* For a call whose communicator is gone when it returns. */
static void keep_error(const msv_comm *comm, msv_code error) {
    if (!error)
        return;
    msv_errors *kept = msv_thread_errors();
    kept->code = error;
    memcpy(kept->text, comm->errors.text, sizeof kept->text);
}

/* Once its first handshake is posted. Progress leaves it alone from here on, and no status can return a later
 * error. */
static msv_code put_aside(msv_comm *comm) {
    msv_context *context = comm->context;
    take_in_rings(comm);
    msv_report_messages(&comm->closing->call);
    const msv_code error = (msv_code)comm->closing->call.error;
    keep_error(comm, error);
    comm->closing->call.error = MSV_OK;
    comm->errors.mode = MSV_ERRORS_ABORT;
    msv_list_remove(&comm->in_collecting);
    MSV_SET_HINT(context->doorbell->has_collectives, !msv_list_empty(&context->collecting));
    msv_list_remove(&comm->in_context);
    msv_comm_retire(comm);
    if (!comm->spans || !comm->net.is_shared)
        free_net(comm, msv_net_free_given);
    msv_list_append(&context->freed, &comm->in_context);
    return error;
}

/* Says whether all ranks are done with it. */
static bool advance_freed(msv_comm *comm) {
    if (comm->spans)
        (void)msv_eager_poll(comm, true);
    msv_coll_advance(comm);
    return !comm->closing->coll.request.pending && (!comm->spans || msv_outbox_reap(&comm->outbox));
}

static void finish_freed(msv_list *list) {
    while (!msv_list_empty(list)) {
        msv_comm *comm = MSV_CONTAINER(list->next, msv_comm, in_context);
        (void)finish_closing(comm);
        msv_comm_release(comm);
    }
}

void msv_comms_reap(msv_context *context) {
    msv_list done;
    msv_list_init(&done);
    MSV_LIST_EACH (node, &context->freed) {
        if (!advance_freed(MSV_CONTAINER(node, msv_comm, in_context)))
            continue;
        msv_list_remove(node);
        msv_list_append(&done, node);
    }
    finish_freed(&done);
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
    msv_comms_reap(comm->context);
    msv_closing *closing = comm->closing;
    closing->may_be_put_aside = !comm->context->outlives_stop;
    start_closing(comm, call.name, call.site, true, comm->runs_ahead && closing->may_be_put_aside);
    msv_await(&closing->call, &closing->coll.request);
    closing->may_be_put_aside = false;
    if (!msv_list_empty(&comm->collectives)) {
        closing->coll.request.pending = 1;
        comm->is_freed = true;
        *handle = NULL;
        return msv_call_leave(&call, (msv_status){.error = put_aside(comm)});
    }
    const msv_status status = msv_call_leave(&call, (msv_status){.error = finish_closing(comm)});
    if (comm->closed) {
        keep_error(comm, status.error);
        comm->is_freed = true;
        msv_comm_release(comm);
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
        comm->closing->may_be_put_aside = false;
        if (is_chosen(comm, which))
            start_closing(comm, name, site, which != MSV_CLOSE_LENIENTLY, false);
    }
    MSV_LIST_EACH (node, &context->freed) {
        msv_comm *comm = MSV_CONTAINER(node, msv_comm, in_context);
        if (is_chosen(comm, which) && comm->closing->coll.request.pending)
            msv_list_append(&context->collecting, &comm->in_collecting);
        if (comm->spans)
            msv_eager_listen(comm);
    }
    MSV_LIST_EACH (node, &context->freed) {
        msv_comm *comm = MSV_CONTAINER(node, msv_comm, in_context);
        if (is_chosen(comm, which)) {
            (void)finish_closing(comm);
            msv_comm_release(comm);
        }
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

/* ---- In a long wait. On a node, a wait for a rank that has closed the communicator shows as a deadlock.
 * Between nodes the rank that waits asks, and the other answers while it closes. ---- */

static const double inquire_after = 0.3;

static void answer_inquiries(msv_comm *comm) {
    for (int rank = 0; comm->is_closing && comm->has_remote_links && rank < comm->size; rank++) {
        msv_link *link = comm->members[rank].link;
        if (!link || !link->owes_closing)
            continue;
        char text[MSV_STALL_TEXT] = "";
        msv_call_describe(&comm->closing->call, text, sizeof text);
        link->owes_closing = !msv_link_tell(link, MSV_PACKET_CLOSING, 0, comm->collective_count, text);
    }
}

/* Its answer comes after all its messages. A send of this rank's may be done a moment later. */
static bool has_closed(msv_comm *comm, int rank, double now) {
    msv_link *link = comm->members[rank].link ? comm->members[rank].link : msv_link_between_nodes(comm, rank);
    if (!link || link->ring)
        return false;
    if (link->closes_in <= comm->collective_count) {
        link->has_inquired =
            (link->has_inquired && !link->closes_in) || msv_link_tell(link, MSV_PACKET_INQUIRY, 0, 0, NULL);
        link->closes_in = 0;
        link->closed_since = 0;
        return false;
    }
    link->closed_since = link->closed_since != 0 ? link->closed_since : now;
    return now - link->closed_since > inquire_after;
}

static void inquire(void *state, const msv_edge *edge) {
    const msv_waiting *waiting = state;
    msv_comm *comm = msv_unconst(edge->comm);
    const bool is_any = edge->peer == MSV_ANY;
    if (!comm->spans || edge->is_collective || edge->kind == MSV_EDGE_DATA || edge->peer == comm->rank ||
        (is_any && (comm->context->concurrent || comm->group.size > 1)))
        return;
    enum { INQUIRIES_AT_ONCE = 32 };
    int open = 0;
    int closer = edge->peer;
    for (int rank = is_any ? 0 : edge->peer;
         rank < (is_any ? comm->size : edge->peer + 1) && open < INQUIRIES_AT_ONCE; rank++) {
        open += rank != comm->rank && !has_closed(comm, rank, msv_time());
        closer = rank == comm->rank ? closer : rank;
    }
    if (open)
        return;
    char wait[MSV_STALL_TEXT];
    msv_waiting_describe(waiting, wait, sizeof wait);
    const char *closed_by = comm->members[closer].link->closed_by;
    comm->errors.mode = MSV_ERRORS_ABORT;
    msv_raise(&comm->errors, MSV_ERR_DEADLOCK,
              "deadlock: a rank waits for one that has closed \"%s\"\n  rank %d: %s\n  rank %d: %s",
              comm->name, comm->context->job.rank, wait, comm->members[closer].job_rank,
              closed_by ? closed_by : "?");
}

void msv_comms_tend(const msv_waiting *waiting, double seconds) {
    msv_context *context = waiting->call->comm->context;
    const uint64_t events = context->events;
    MSV_LIST_EACH (node, &context->comms) {
        msv_backlog_check(MSV_CONTAINER(node, msv_comm, in_context));
        answer_inquiries(MSV_CONTAINER(node, msv_comm, in_context));
    }
    MSV_LIST_EACH (node, &context->freed) {
        msv_comm *comm = MSV_CONTAINER(node, msv_comm, in_context);
        (void)advance_freed(comm);
        answer_inquiries(comm);
    }
    size_t pending = 0;
    for (size_t i = 0; waiting->mode == MSV_AWAIT_ANY && i < waiting->count; i++)
        pending += waiting->requests[i] != NULL;
    if (seconds >= inquire_after && pending <= 1 && context->events == events)
        msv_waiting_visit(waiting, inquire, msv_unconst(waiting));
}
