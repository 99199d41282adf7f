/* A communicator's queue of collectives. */
#include "ops/coll/engine.h"

#include "ops/coll/steps.h"

#include <stdlib.h>

void msv_coll_advance(msv_comm *comm) {
    while (!msv_list_empty(&comm->collectives)) {
        msv_coll *first = MSV_CONTAINER(comm->collectives.next, msv_coll, in_queue);
        if (!first->step(first))
            return;
        msv_list_remove(&first->in_queue);
        first->request.pending = 0;
        comm->context->events++;
        msv_coll_tidy(comm);
    }
    msv_list_remove(&comm->in_collecting);
}

/* The first wait for a handshake spins as a blocking call does, which sees the others' posts sooner. */
static void advance(msv_request *request) {
    msv_coll *collective = (msv_coll *)request;
    if (collective->phase == MSV_PHASE_HANDSHAKE && !collective->has_spun)
        (void)msv_coll_spin(collective);
    msv_coll_advance(request->call->comm);
}

static msv_status finish(msv_request *request) {
    return msv_coll_status((const msv_coll *)request);
}

const msv_request_kind msv_coll_kind = {advance, finish};

void msv_coll_launch(msv_coll *collective) {
    msv_comm *comm = collective->request.call->comm;
    collective->request.kind = &msv_coll_kind;
    collective->request.pending = 1;
    if (msv_list_empty(&comm->collectives))
        msv_list_append(&comm->context->collecting, &comm->in_collecting);
    msv_list_append(&comm->collectives, &collective->in_queue);
    msv_coll_advance(comm);
}

void msv_coll_block(msv_coll *collective) {
    msv_coll_launch(collective);
    msv_request *request = &collective->request;
    msv_await_many(request->call, &request, 1, MSV_AWAIT_ALL);
}

/* With no handshake, the other ranks cannot be told of an error. */
static void end_job_on_error(const msv_call *call) {
    if (!call->error)
        return;
    msv_report(call->comm->errors.text);
    msv_end_job(EXIT_FAILURE);
}

void msv_coll_skip_handshake(msv_coll *collective) {
    end_job_on_error(collective->request.call);
    collective->handshake.agreed = collective->signature;
    collective->handshake.flags = MSV_RECORD_NO_DATA | MSV_RECORD_NO_COUNTS | MSV_RECORD_APART |
                                  collective->flags |
                                  (collective->request.call->comm->polls_always ? MSV_RECORD_POLLS : 0);
    collective->handshake.stage = MSV_HANDSHAKE_OVER;
}

void msv_coll_confirm(msv_coll *collective) {
    msv_call *call = collective->request.call;
    collective->phase = MSV_PHASE_CONFIRMING;
    if (!(collective->handshake.flags & MSV_RECORD_RETURNS)) {
        end_job_on_error(call);
        return;
    }
    (void)msv_handshake_begin(call->comm, &collective->handshake, 0);
    msv_coll_post(collective, 0, 0, NULL);
}

static void open_meeting(msv_coll *meeting) {
    msv_coll_sign(meeting, MSV_SYNC, -1);
    (void)msv_handshake_begin(meeting->request.call->comm, &meeting->handshake, 0);
    msv_coll_post(meeting, 0, 0, NULL);
    meeting->phase = MSV_PHASE_HANDSHAKE;
}

static bool step_meeting(msv_coll *meeting) {
    if (meeting->phase == MSV_PHASE_QUEUED)
        open_meeting(meeting);
    return msv_coll_poll(meeting) != MSV_PENDING;
}

void msv_meeting_init(msv_coll *meeting, msv_call *call) {
    msv_coll_init(meeting, step_meeting, true);
    meeting->request.call = call;
}

bool msv_synchronize(msv_call *call) {
    if (call->abandoned)
        return false;
    msv_coll meeting;
    msv_meeting_init(&meeting, call);
    const bool is_next = msv_coll_is_next(&meeting, call);
    if (is_next)
        open_meeting(&meeting);
    if (!is_next || !msv_coll_carried_soon(&meeting))
        msv_coll_block(&meeting);
    return !call->abandoned;
}
