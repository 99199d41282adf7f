/* A communicator's queue of collectives. */
#include "ops/collective.h"

#include "ops/steps.h"

#include <stdlib.h>

void msv_collectives_advance(msv_comm *comm) {
    while (!msv_list_empty(&comm->collectives)) {
        msv_collective *first = MSV_CONTAINER(comm->collectives.next, msv_collective, in_queue);
        if (!first->step(first))
            return;
        msv_list_remove(&first->in_queue);
        first->request.pending = 0;
        comm->context->events++;
        msv_collective_tidy(comm);
    }
    msv_list_remove(&comm->in_collecting);
}

/* The first wait for an opening spins as a blocking call does, which sees the others' posts sooner. */
static void advance(msv_request *request) {
    msv_collective *collective = (msv_collective *)request;
    if (collective->phase == MSV_PHASE_OPENING && !collective->has_spun)
        (void)msv_collective_spin(collective);
    msv_collectives_advance(request->call->comm);
}

static msv_status finish(msv_request *request) {
    return msv_collective_status((const msv_collective *)request);
}

const msv_request_kind msv_collective_kind = {advance, finish};

void msv_collective_launch(msv_collective *collective) {
    msv_comm *comm = collective->request.call->comm;
    collective->request.kind = &msv_collective_kind;
    collective->request.pending = 1;
    if (msv_list_empty(&comm->collectives))
        msv_list_append(&comm->context->collecting, &comm->in_collecting);
    msv_list_append(&comm->collectives, &collective->in_queue);
    msv_collectives_advance(comm);
}

void msv_collective_block(msv_collective *collective) {
    msv_collective_launch(collective);
    msv_request *request = &collective->request;
    msv_await_many(request->call, &request, 1, MSV_AWAIT_ALL);
}

/* With no opening, the other ranks cannot be told of an error. */
static void end_job_on_error(const msv_call *call) {
    if (!call->error)
        return;
    msv_report(call->comm->errors.text);
    msv_end_job(EXIT_FAILURE);
}

void msv_collective_skip_opening(msv_collective *collective) {
    end_job_on_error(collective->request.call);
    collective->opening.agreed = collective->signature;
    collective->opening.flags = MSV_RECORD_NO_DATA | MSV_RECORD_NO_COUNTS | MSV_RECORD_APART |
                                collective->flags |
                                (collective->request.call->comm->polls_always ? MSV_RECORD_POLLS : 0);
    collective->opening.stage = MSV_OPENING_OVER;
}

void msv_collective_confirm(msv_collective *collective) {
    msv_call *call = collective->request.call;
    collective->phase = MSV_PHASE_CONFIRMING;
    if (!(collective->opening.flags & MSV_RECORD_RETURNS)) {
        end_job_on_error(call);
        return;
    }
    (void)msv_opening_begin(call->comm, &collective->opening, 0);
    msv_collective_post(collective, 0, 0, NULL);
}

static void open_meeting(msv_collective *meeting) {
    msv_collective_sign(meeting, MSV_MEET, -1);
    (void)msv_opening_begin(meeting->request.call->comm, &meeting->opening, 0);
    msv_collective_post(meeting, 0, 0, NULL);
    meeting->phase = MSV_PHASE_OPENING;
}

static bool step_meeting(msv_collective *meeting) {
    if (meeting->phase == MSV_PHASE_QUEUED)
        open_meeting(meeting);
    return msv_collective_poll(meeting) != MSV_PENDING;
}

void msv_meeting_init(msv_collective *meeting, msv_call *call) {
    msv_collective_init(meeting, step_meeting, true);
    meeting->request.call = call;
}

bool msv_meet(msv_call *call) {
    if (call->abandoned)
        return false;
    msv_collective meeting;
    msv_meeting_init(&meeting, call);
    const bool is_next = msv_collective_is_next(&meeting, call);
    if (is_next)
        open_meeting(&meeting);
    if (!is_next || !msv_collective_carried_soon(&meeting))
        msv_collective_block(&meeting);
    return !call->abandoned;
}
