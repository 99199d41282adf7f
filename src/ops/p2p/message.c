/* The public calls on messages. */
#include "ops/p2p/message.h"

#include <missive/message.h>

#define TAG(options) ((options) ? (options)->tag : 0)

void msv_message_advance(msv_request *request) {
    const msv_message *message = (const msv_message *)request;
    const bool sending = message->sends && !MSV_SEND(message)->done;
    const bool receiving = message->receives && !MSV_RECEIVE(message)->done;
    if (receiving)
        msv_transfer_advance(MSV_RECEIVE(message));
    if (sending && !(receiving && MSV_SEND(message)->peer == MSV_RECEIVE(message)->peer))
        msv_transfer_advance(MSV_SEND(message));
}

static msv_status finish_message(msv_request *request) {
    return msv_message_status((const msv_message *)request);
}

static void list_buffers(const msv_request *request, msv_pinning *pinning) {
    const msv_message *message = (const msv_message *)request;
    /* A source that its own receive overwrites has left, or was copied. */
    if (message->sends && MSV_SEND(message)->peer != MSV_NOBODY && !message->copy)
        msv_pin_region(pinning, &MSV_SEND(message)->data.region, MSV_PIN_READ);
    if (!message->receives || MSV_RECEIVE(message)->peer == MSV_NOBODY)
        return;
    if (MSV_RECEIVE(message)->data.vector)
        msv_pin_vector(pinning, MSV_RECEIVE(message)->data.vector);
    else
        msv_pin_region(pinning, &MSV_RECEIVE(message)->data.region, MSV_PIN_WRITTEN);
}

static void list_edges(const msv_request *request, msv_edge_visitor *visit, void *state) {
    const msv_message *message = (const msv_message *)request;
    if (message->receives)
        msv_transfer_list_edge(MSV_RECEIVE(message), false, visit, state);
    if (message->sends)
        msv_transfer_list_edge(MSV_SEND(message), true, visit, state);
}

static bool cancel(msv_request *request) {
    msv_message *message = (msv_message *)request;
    message->cancelled = !message->sends && message->receives && msv_transfer_cancel(MSV_RECEIVE(message));
    return !message->sends;
}

const msv_request_kind msv_message_kind = {msv_message_advance, list_edges, list_buffers, finish_message,
                                           cancel};

/* MPI's own wildcards are small negative numbers, which differ between MPIs. */
bool msv_message_refuse_peer(msv_call *call, int peer) {
    if (peer >= 0)
        return msv_call_check_rank(call, "peer", peer);
    return msv_call_fail(call, MSV_ERR_ARGUMENT,
                         "peer %d is out of range: any rank is MSV_ANY, and none is MSV_NOBODY", peer);
}

static void copy_source(msv_message *message) {
    msv_region *source = &MSV_SEND(message)->data.region;
    msv_region_read(source, 0, message->copy, source->bytes);
    *source = msv_region_of(message->copy, source->bytes, source->type);
}

void msv_message_start_both(msv_message *message) {
    msv_call *call = message->request.call;
    const msv_region *source = &MSV_SEND(message)->data.region;
    const msv_target *target = &MSV_RECEIVE(message)->data;
    const bool overlap = MSV_SEND(message)->peer != MSV_NOBODY && MSV_RECEIVE(message)->peer != MSV_NOBODY &&
                         msv_target_overlaps(target, source);
    if (overlap && !msv_overlap_is_legal(target, source) &&
        !msv_buffers_overlap(call, source, &target->region))
        return;
    /* A call that fails for lack of memory has neither sent nor received, so it can be repeated. */
    if (overlap)
        message->copy = msv_pool_take(&call->comm->context->pool, source->bytes);
    if (overlap && !message->copy) {
        (void)msv_call_out_of_memory(call, source->bytes);
        return;
    }
    /* A long send does better if its receive is already there, and a short one if it leaves at once. */
    const bool receive_first =
        !overlap && (source->bytes > MSV_REMOTE_EAGER || MSV_SEND(message)->peer == call->comm->rank);
    if (receive_first)
        msv_transfer_receive(MSV_RECEIVE(message));
    /* The receive may overwrite what has not left yet. Most sends are over by then and need no copy, but MPI
     * keeps the address that it is given. */
    const bool copies_first =
        overlap && call->comm->spans && !call->comm->members[MSV_SEND(message)->peer].ring;
    if (copies_first)
        copy_source(message);
    msv_transfer_send(MSV_SEND(message), false);
    message->sends = true;
    if (MSV_UNLIKELY(MSV_SEND(message)->failed)) {
        message->receives = receive_first && !msv_transfer_cancel(MSV_RECEIVE(message));
        return;
    }
    message->receives = true;
    if (overlap && !copies_first && !MSV_SEND(message)->done)
        copy_source(message);
    if (!receive_first)
        msv_transfer_receive(MSV_RECEIVE(message));
}

msv_status msv_send_at(msv_comm *comm, msv_buffer data, int to, const msv_tag_options *options,
                       msv_site site) {
    return msv_message_run(comm, "msv_send", MSV_SITE(options, site), (msv_side){&data, to, TAG(options)},
                           MSV_NO_SIDE, false);
}

msv_request *msv_isend_at(msv_comm *comm, msv_buffer data, int to, const msv_tag_options *options,
                          msv_site site) {
    return msv_message_launch(comm, "msv_isend", MSV_SITE(options, site), (msv_side){&data, to, TAG(options)},
                              MSV_NO_SIDE, false);
}

msv_status msv_ssend_at(msv_comm *comm, msv_buffer data, int to, const msv_tag_options *options,
                        msv_site site) {
    return msv_message_run(comm, "msv_ssend", MSV_SITE(options, site), (msv_side){&data, to, TAG(options)},
                           MSV_NO_SIDE, true);
}

msv_request *msv_issend_at(msv_comm *comm, msv_buffer data, int to, const msv_tag_options *options,
                           msv_site site) {
    return msv_message_launch(comm, "msv_issend", MSV_SITE(options, site),
                              (msv_side){&data, to, TAG(options)}, MSV_NO_SIDE, true);
}

msv_status msv_recv_at(msv_comm *comm, msv_buffer data, int from, const msv_tag_options *options,
                       msv_site site) {
    return msv_message_run(comm, "msv_recv", MSV_SITE(options, site), MSV_NO_SIDE,
                           (msv_side){&data, from, TAG(options)}, false);
}

msv_request *msv_irecv_at(msv_comm *comm, msv_buffer data, int from, const msv_tag_options *options,
                          msv_site site) {
    return msv_message_launch(comm, "msv_irecv", MSV_SITE(options, site), MSV_NO_SIDE,
                              (msv_side){&data, from, TAG(options)}, false);
}

msv_status msv_sendrecv_at(msv_comm *comm, msv_buffer send, int to, msv_buffer recv, int from,
                           const msv_sendrecv_options *options, msv_site site) {
    return msv_message_run(comm, "msv_sendrecv", MSV_SITE(options, site),
                           (msv_side){&send, to, options ? options->send_tag : 0},
                           (msv_side){&recv, from, options ? options->recv_tag : 0}, false);
}

msv_request *msv_isendrecv_at(msv_comm *comm, msv_buffer send, int to, msv_buffer recv, int from,
                              const msv_sendrecv_options *options, msv_site site) {
    return msv_message_launch(comm, "msv_isendrecv", MSV_SITE(options, site),
                              (msv_side){&send, to, options ? options->send_tag : 0},
                              (msv_side){&recv, from, options ? options->recv_tag : 0}, false);
}

typedef struct probe_request {
    msv_request request;
    int peer, tag;
} probe_request;

static bool probe_now(msv_comm *comm, int peer, int tag, msv_status *status) {
    *status = msv_no_message();
    return peer == MSV_NOBODY || msv_transfer_probe(comm, peer, tag, status);
}

/* Nothing that arrives knows of a probe, so the wait has to look each time. */
static void advance_probe(msv_request *request) {
    const probe_request *probe = (const probe_request *)request;
    msv_comm *comm = request->call->comm;
    msv_links_progress(comm->context);
    msv_status status;
    if (probe_now(comm, probe->peer, probe->tag, &status)) {
        request->pending = 0;
        comm->context->events++;
    }
}

static void list_probe_edge(const msv_request *request, msv_edge_visitor *visit, void *state) {
    const probe_request *probe = (const probe_request *)request;
    visit(state, &(msv_edge){MSV_EDGE_MESSAGE, request->call->comm, probe->peer, probe->tag, false, NULL});
}

static const msv_request_kind probe_kind = {.advance = advance_probe, .list_edges = list_probe_edge};

bool msv_message_probe(msv_call *call, int peer, int tag, bool waits, msv_status *status) {
    probe_request probe = {.request = {&probe_kind, call, 1}, .peer = peer, .tag = tag};
    msv_request *probed = &probe.request;
    if (!msv_message_check_address(call, peer, tag, true))
        return false;
    /* Another thread may take the message while the wait has let go of the lock. */
    while (waits && !probe_now(call->comm, peer, tag, status)) {
        probed->pending = 1;
        msv_await(call, probed);
    }
    if (waits)
        return true;
    if (call->comm->spans)
        msv_eager_listen(call->comm);
    msv_poll(call, &probed, 1);
    return probe_now(call->comm, peer, tag, status);
}

msv_status msv_probe_at(msv_comm *comm, int from, const msv_tag_options *options, msv_site site) {
    msv_call call;
    if (!msv_call_enter(&call, comm, "msv_probe", MSV_SITE(options, site)))
        return msv_call_refused();
    msv_status found = {0};
    (void)msv_message_probe(&call, from, TAG(options), true, &found);
    return msv_call_leave(&call, found);
}

bool msv_try_probe_at(msv_comm *comm, int from, msv_status *status, const msv_tag_options *options,
                      msv_site site) {
    msv_call call;
    msv_status found = msv_call_refused();
    bool is_here = false;
    if (msv_call_enter(&call, comm, "msv_try_probe", MSV_SITE(options, site))) {
        is_here = msv_message_probe(&call, from, TAG(options), false, &found);
        found = msv_call_leave(&call, found);
    }
    if (status)
        *status = found;
    return is_here;
}
