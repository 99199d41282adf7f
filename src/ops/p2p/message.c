/* The public calls on messages. */
#include "ops/p2p/transfer.h"

#include <missive/message.h>

typedef struct msv_message {
    msv_request request;
    bool sends, receives, cancelled;
    bool has_source; /* which is the first part; a request has room only for the parts that it has */
    void *copy;      /* of a source that the receive may overwrite */
    msv_transfer parts[2];
} msv_message;

#define SEND(message) (&(message)->parts[0])
#define RECEIVE(message) (&(message)->parts[(message)->has_source])

typedef struct side {
    const msv_buffer *buffer; /* NULL if the call lacks this side */
    int peer, tag;
} side;

#define NO_SIDE ((side){NULL, MSV_NOBODY, 0})
#define TAG(options) ((options) ? (options)->tag : 0)

static void advance_message(msv_request *request) {
    const msv_message *message = (const msv_message *)request;
    const bool sending = message->sends && !SEND(message)->done;
    const bool receiving = message->receives && !RECEIVE(message)->done;
    if (receiving)
        msv_transfer_advance(RECEIVE(message));
    if (sending && !(receiving && SEND(message)->peer == RECEIVE(message)->peer))
        msv_transfer_advance(SEND(message));
}

MSV_INLINE msv_status message_status(const msv_message *message) {
    msv_comm *comm = message->request.call->comm;
    if (MSV_UNLIKELY(comm->spans) && message->sends)
        msv_outbox_settle(&comm->outbox, comm->context->yields);
    if (MSV_UNLIKELY(message->copy))
        msv_pool_give(&comm->context->pool, message->copy, SEND(message)->data.region.bytes);
    if (MSV_UNLIKELY(message->cancelled))
        return (msv_status){.source = MSV_NOBODY, .tag = MSV_ANY, .cancelled = true};
    if (message->receives)
        return msv_transfer_status(RECEIVE(message));
    if (!message->sends)
        return msv_no_message();
    const msv_region *sent = &SEND(message)->data.region;
    const size_t bytes = SEND(message)->peer == MSV_NOBODY ? 0 : sent->bytes;
    return (msv_status){.count = msv_elements_in(bytes, sent->type),
                        .bytes = bytes,
                        .source = comm->rank,
                        .tag = SEND(message)->tag};
}

static msv_status finish_message(msv_request *request) {
    return message_status((const msv_message *)request);
}

static void list_buffers(const msv_request *request, msv_pinning *pinning) {
    const msv_message *message = (const msv_message *)request;
    if (message->sends && SEND(message)->peer != MSV_NOBODY)
        msv_pin_region(pinning, &SEND(message)->data.region, MSV_PIN_READ);
    if (!message->receives || RECEIVE(message)->peer == MSV_NOBODY)
        return;
    if (RECEIVE(message)->data.vector)
        msv_pin_vector(pinning, RECEIVE(message)->data.vector);
    else
        msv_pin_region(pinning, &RECEIVE(message)->data.region, MSV_PIN_WRITTEN);
}

static void list_edges(const msv_request *request, msv_edge_visitor *visit, void *state) {
    const msv_message *message = (const msv_message *)request;
    if (message->receives)
        msv_transfer_list_edge(RECEIVE(message), false, visit, state);
    if (message->sends)
        msv_transfer_list_edge(SEND(message), true, visit, state);
}

static bool cancel(msv_request *request) {
    msv_message *message = (msv_message *)request;
    message->cancelled = !message->sends && message->receives && msv_transfer_cancel(RECEIVE(message));
    return !message->sends;
}

static const msv_request_kind message_kind = {advance_message, list_edges, list_buffers, finish_message,
                                              cancel};

/* MPI's own wildcards are small negative numbers, which differ between MPIs. */
MSV_COLD static bool refuse_peer(msv_call *call, int peer) {
    if (peer >= 0)
        return msv_call_check_rank(call, "peer", peer);
    return msv_call_fail(call, MSV_ERR_ARGUMENT,
                         "peer %d is out of range: any rank is MSV_ANY, and none is MSV_NOBODY", peer);
}

MSV_INLINE bool check_address(msv_call *call, int peer, int tag, bool receives) {
    if (MSV_UNLIKELY(tag < 0 && !(receives && tag == MSV_ANY)))
        return tag == MSV_ANY
                   ? msv_call_fail(call, MSV_ERR_ARGUMENT, "a send's tag cannot be MSV_ANY")
                   : msv_call_fail(call, MSV_ERR_ARGUMENT, "tag %d is out of range: tags start at 0%s", tag,
                                   receives ? ", and any tag is MSV_ANY" : "");
    if (MSV_UNLIKELY(peer == MSV_ANY))
        return receives || msv_call_fail(call, MSV_ERR_ARGUMENT, "a send's peer cannot be MSV_ANY");
    return peer == MSV_NOBODY || MSV_LIKELY(peer >= 0 && peer < call->comm->size) || refuse_peer(call, peer);
}

static void copy_source(msv_message *message) {
    msv_region *source = &SEND(message)->data.region;
    msv_region_read(source, 0, message->copy, source->bytes);
    *source = msv_region_of(message->copy, source->bytes, source->type);
}

static void start_both(msv_message *message) {
    msv_call *call = message->request.call;
    const msv_region *source = &SEND(message)->data.region;
    const msv_target *target = &RECEIVE(message)->data;
    const bool overlap = SEND(message)->peer != MSV_NOBODY && RECEIVE(message)->peer != MSV_NOBODY &&
                         msv_target_overlaps(target, source);
    if (overlap && !msv_overlap_is_legal(target, source)) {
        (void)msv_buffers_overlap(call, source, &target->region);
        return;
    }
    /* A call that fails for lack of memory has neither sent nor received, so it can be repeated. */
    if (overlap)
        message->copy = msv_pool_take(&call->comm->context->pool, source->bytes);
    if (overlap && !message->copy) {
        (void)msv_call_out_of_memory(call, source->bytes);
        return;
    }
    /* A long send does better if its receive is already there, and a short one if it leaves at once. */
    const bool receive_first =
        !overlap && (source->bytes > MSV_REMOTE_EAGER || SEND(message)->peer == call->comm->rank);
    if (receive_first)
        msv_transfer_receive(RECEIVE(message));
    /* The receive may overwrite what has not left yet. Most sends are over by then and need no copy, but MPI
     * keeps the address that it is given. */
    const bool copies_first = overlap && call->comm->spans && !call->comm->members[SEND(message)->peer].ring;
    if (copies_first)
        copy_source(message);
    msv_transfer_send(SEND(message), false);
    message->sends = true;
    if (MSV_UNLIKELY(SEND(message)->failed)) {
        message->receives = receive_first && !msv_transfer_cancel(RECEIVE(message));
        return;
    }
    message->receives = true;
    if (overlap && !copies_first && !SEND(message)->done)
        copy_source(message);
    if (!receive_first)
        msv_transfer_receive(RECEIVE(message));
}

MSV_INLINE void start(msv_message *message, side out, side in, bool synchronous, bool outlives_call) {
    msv_call *call = message->request.call;
    message->request.pending = 0;
    message->sends = message->receives = message->cancelled = false;
    message->copy = NULL;
    if (out.buffer) {
        msv_transfer_init(SEND(message), call, &message->request.pending, out.peer, out.tag);
        SEND(message)->outlives_call = outlives_call;
        if (!check_address(call, out.peer, out.tag, false) ||
            !msv_source_resolve(call, "the source", out.buffer, &SEND(message)->data.region))
            return;
    }
    if (in.buffer) {
        msv_transfer_init(RECEIVE(message), call, &message->request.pending, in.peer, in.tag);
        if (!check_address(call, in.peer, in.tag, true) ||
            !msv_target_resolve(call, "the destination", in.buffer, &RECEIVE(message)->data))
            return;
    }
    if (out.buffer && in.buffer) {
        start_both(message);
    } else if (out.buffer) {
        message->sends = true;
        msv_transfer_send(SEND(message), synchronous);
    } else {
        message->receives = true;
        msv_transfer_receive(RECEIVE(message));
    }
}

MSV_INLINE msv_status run(msv_comm *comm, const char *name, msv_site site, side out, side in,
                          bool synchronous) {
    msv_call call;
    if (!msv_call_enter(&call, comm, name, site))
        return msv_call_refused();
    msv_message message;
    message.request.kind = &message_kind;
    message.request.call = &call;
    message.has_source = out.buffer;
    start(&message, out, in, synchronous, false);
    msv_advance_others(&call, message.request.pending);
    for (unsigned polls = comm->quick_polls; polls && message.request.pending; polls--)
        advance_message(&message.request);
    msv_await(&call, &message.request);
    return msv_call_leave(&call, message_status(&message));
}

MSV_INLINE msv_request *launch(msv_comm *comm, const char *name, msv_site site, side out, side in,
                               bool synchronous) {
    msv_call call;
    if (!msv_call_enter(&call, comm, name, site))
        return NULL;
    msv_message *message = msv_request_new(
        &call, &message_kind, sizeof *message - (out.buffer && in.buffer ? 0 : sizeof(msv_transfer)),
        (out.buffer ? msv_keep_bytes(out.buffer, MSV_KEEP_DATA) : 0) +
            (in.buffer ? msv_keep_bytes(in.buffer, MSV_KEEP_DATA) : 0));
    if (message) {
        message->has_source = out.buffer;
        msv_buffer kept_out;
        msv_buffer kept_in;
        if (out.buffer) {
            kept_out = *out.buffer;
            msv_request_keep(&message->request, &kept_out, MSV_KEEP_DATA);
            out.buffer = &kept_out;
        }
        if (in.buffer) {
            kept_in = *in.buffer;
            msv_request_keep(&message->request, &kept_in, MSV_KEEP_DATA);
            in.buffer = &kept_in;
        }
        if (MSV_UNLIKELY(comm->settings.check))
            msv_checksum_buffers(msv_request_active(&message->request),
                                 out.peer == MSV_NOBODY ? NULL : out.buffer,
                                 in.peer == MSV_NOBODY ? NULL : in.buffer,
                                 (msv_writer){msv_transfer_next_write, RECEIVE(message)});
        start(message, out, in, synchronous, true);
        msv_active_open(msv_request_active(&message->request));
    }
    msv_call_end(&call);
    return (msv_request *)message;
}

msv_status msv_send_at(msv_comm *comm, msv_buffer data, int to, const msv_tag_options *options,
                       msv_site site) {
    return run(comm, "msv_send", MSV_SITE(options, site), (side){&data, to, TAG(options)}, NO_SIDE, false);
}

msv_request *msv_isend_at(msv_comm *comm, msv_buffer data, int to, const msv_tag_options *options,
                          msv_site site) {
    return launch(comm, "msv_isend", MSV_SITE(options, site), (side){&data, to, TAG(options)}, NO_SIDE,
                  false);
}

msv_status msv_ssend_at(msv_comm *comm, msv_buffer data, int to, const msv_tag_options *options,
                        msv_site site) {
    return run(comm, "msv_ssend", MSV_SITE(options, site), (side){&data, to, TAG(options)}, NO_SIDE, true);
}

msv_request *msv_issend_at(msv_comm *comm, msv_buffer data, int to, const msv_tag_options *options,
                           msv_site site) {
    return launch(comm, "msv_issend", MSV_SITE(options, site), (side){&data, to, TAG(options)}, NO_SIDE,
                  true);
}

msv_status msv_recv_at(msv_comm *comm, msv_buffer data, int from, const msv_tag_options *options,
                       msv_site site) {
    return run(comm, "msv_recv", MSV_SITE(options, site), NO_SIDE, (side){&data, from, TAG(options)}, false);
}

msv_request *msv_irecv_at(msv_comm *comm, msv_buffer data, int from, const msv_tag_options *options,
                          msv_site site) {
    return launch(comm, "msv_irecv", MSV_SITE(options, site), NO_SIDE, (side){&data, from, TAG(options)},
                  false);
}

msv_status msv_sendrecv_at(msv_comm *comm, msv_buffer send, int to, msv_buffer recv, int from,
                           const msv_sendrecv_options *options, msv_site site) {
    return run(comm, "msv_sendrecv", MSV_SITE(options, site),
               (side){&send, to, options ? options->send_tag : 0},
               (side){&recv, from, options ? options->recv_tag : 0}, false);
}

msv_request *msv_isendrecv_at(msv_comm *comm, msv_buffer send, int to, msv_buffer recv, int from,
                              const msv_sendrecv_options *options, msv_site site) {
    return launch(comm, "msv_isendrecv", MSV_SITE(options, site),
                  (side){&send, to, options ? options->send_tag : 0},
                  (side){&recv, from, options ? options->recv_tag : 0}, false);
}

typedef struct probe_request {
    msv_request request;
    int peer, tag;
    msv_status status;
} probe_request;

static bool probe_now(msv_comm *comm, int peer, int tag, msv_status *status) {
    *status = msv_no_message();
    return peer == MSV_NOBODY || msv_transfer_probe(comm, peer, tag, status);
}

/* Nothing that arrives knows of a probe, so the wait has to look each time. */
static void advance_probe(msv_request *request) {
    probe_request *probe = (probe_request *)request;
    msv_comm *comm = request->call->comm;
    msv_links_progress(comm->context);
    if (probe_now(comm, probe->peer, probe->tag, &probe->status)) {
        request->pending = 0;
        comm->context->events++;
    }
}

static void list_probe_edge(const msv_request *request, msv_edge_visitor *visit, void *state) {
    const probe_request *probe = (const probe_request *)request;
    visit(state, &(msv_edge){MSV_EDGE_MESSAGE, request->call->comm, probe->peer, probe->tag, false, NULL});
}

static const msv_request_kind probe_kind = {.advance = advance_probe, .list_edges = list_probe_edge};

msv_status msv_probe_at(msv_comm *comm, int from, const msv_tag_options *options, msv_site site) {
    msv_call call;
    if (!msv_call_enter(&call, comm, "msv_probe", MSV_SITE(options, site)))
        return msv_call_refused();
    probe_request probe = {.request = {&probe_kind, &call, 1}, .peer = from, .tag = TAG(options)};
    if (check_address(&call, from, probe.tag, true))
        msv_await(&call, &probe.request);
    return msv_call_leave(&call, probe.status);
}

bool msv_try_probe_at(msv_comm *comm, int from, msv_status *status, const msv_tag_options *options,
                      msv_site site) {
    msv_call call;
    msv_status found = msv_call_refused();
    bool is_here = false;
    if (msv_call_enter(&call, comm, "msv_try_probe", MSV_SITE(options, site))) {
        probe_request probe = {.request = {&probe_kind, &call, 1}, .peer = from, .tag = TAG(options)};
        if (check_address(&call, from, probe.tag, true)) {
            msv_request *probed = &probe.request;
            if (comm->spans)
                msv_eager_listen(comm);
            msv_poll(&call, &probed, 1);
            is_here = probe_now(comm, from, TAG(options), &found);
        }
        found = msv_call_leave(&call, found);
    }
    if (status)
        *status = found;
    return is_here;
}
