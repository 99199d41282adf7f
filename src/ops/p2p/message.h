/* A send, a receive or both, as a whole call. The inline functions are for the public calls and MPI's, whose
 * sides are constants. */
#ifndef MSV_OPS_P2P_MESSAGE_H
#define MSV_OPS_P2P_MESSAGE_H

#include "ops/p2p/transfer.h"

typedef struct msv_message {
    msv_request request;
    bool sends, receives, cancelled;
    bool has_source; /* which is the first part; a request has room only for the parts that it has */
    void *copy;      /* of a source that the receive may overwrite */
    msv_transfer parts[2];
} msv_message;

#define MSV_SEND(message) (&(message)->parts[0])
#define MSV_RECEIVE(message) (&(message)->parts[(message)->has_source])

typedef struct msv_side {
    const msv_buffer *buffer; /* NULL if the call lacks this side */
    int peer, tag;
} msv_side;

#define MSV_NO_SIDE ((msv_side){NULL, MSV_NOBODY, 0})

extern const msv_request_kind msv_message_kind;

/* Says whether such a message is here, or waits for one. */
bool msv_message_probe(msv_call *call, int peer, int tag, bool waits, msv_status *status);

void msv_message_advance(msv_request *request);
void msv_message_start_both(msv_message *message);
MSV_COLD bool msv_message_refuse_peer(msv_call *call, int peer);

MSV_INLINE msv_status msv_message_status(const msv_message *message) {
    msv_comm *comm = message->request.call->comm;
    if (MSV_UNLIKELY(comm->spans) && message->sends)
        msv_outbox_settle(&comm->outbox, comm->context->yields);
    if (MSV_UNLIKELY(message->copy))
        msv_pool_give(&comm->context->pool, message->copy, MSV_SEND(message)->data.region.bytes);
    if (MSV_UNLIKELY(message->cancelled))
        return (msv_status){.source = MSV_NOBODY, .tag = MSV_ANY, .cancelled = true};
    if (message->receives)
        return msv_transfer_status(MSV_RECEIVE(message));
    if (!message->sends)
        return msv_no_message();
    const msv_region *sent = &MSV_SEND(message)->data.region;
    const size_t bytes = MSV_SEND(message)->peer == MSV_NOBODY ? 0 : sent->bytes;
    return (msv_status){.count = msv_elements_in(bytes, sent->type),
                        .bytes = bytes,
                        .source = comm->rank,
                        .tag = MSV_SEND(message)->tag};
}

MSV_INLINE bool msv_message_check_address(msv_call *call, int peer, int tag, bool receives) {
    /* The drop-in has checked the program's tag, and may give one of its own. */
    if (MSV_UNLIKELY(tag < 0 && !(receives && tag == MSV_ANY) && !call->comm->context->serves_mpi))
        return tag == MSV_ANY
                   ? msv_call_fail(call, MSV_ERR_ARGUMENT, "a send's tag cannot be MSV_ANY")
                   : msv_call_fail(call, MSV_ERR_ARGUMENT, "tag %d is out of range: tags start at 0%s", tag,
                                   receives ? ", and any tag is MSV_ANY" : "");
    if (MSV_UNLIKELY(peer == MSV_ANY))
        return receives || msv_call_fail(call, MSV_ERR_ARGUMENT, "a send's peer cannot be MSV_ANY");
    return peer == MSV_NOBODY || MSV_LIKELY(peer >= 0 && peer < call->comm->size) ||
           msv_message_refuse_peer(call, peer);
}

MSV_INLINE void msv_message_begin(msv_message *message, msv_side out, msv_side in, bool synchronous,
                                  bool outlives_call) {
    msv_call *call = message->request.call;
    message->request.pending = 0;
    message->sends = message->receives = message->cancelled = false;
    message->copy = NULL;
    if (out.buffer) {
        msv_transfer_init(MSV_SEND(message), call, &message->request.pending, out.peer, out.tag);
        MSV_SEND(message)->outlives_call = outlives_call;
        if (!msv_message_check_address(call, out.peer, out.tag, false) ||
            !msv_source_resolve(call, "the source", out.buffer, &MSV_SEND(message)->data.region))
            return;
    }
    if (in.buffer) {
        msv_transfer_init(MSV_RECEIVE(message), call, &message->request.pending, in.peer, in.tag);
        if (!msv_message_check_address(call, in.peer, in.tag, true) ||
            !msv_target_resolve(call, "the destination", in.buffer, &MSV_RECEIVE(message)->data))
            return;
    }
    if (out.buffer && in.buffer) {
        msv_message_start_both(message);
    } else if (out.buffer) {
        message->sends = true;
        msv_transfer_send(MSV_SEND(message), synchronous);
    } else {
        message->receives = true;
        msv_transfer_receive(MSV_RECEIVE(message));
    }
}

MSV_INLINE msv_status msv_message_run(msv_comm *comm, const char *name, msv_site site, msv_side out,
                                      msv_side in, bool synchronous) {
    msv_call call;
    if (!msv_call_enter(&call, comm, name, site))
        return msv_call_refused();
    msv_message message;
    message.request.kind = &msv_message_kind;
    message.request.call = &call;
    message.has_source = out.buffer;
    msv_message_begin(&message, out, in, synchronous, false);
    msv_advance_others(&call, message.request.pending);
    for (unsigned polls = comm->quick_polls; polls && message.request.pending; polls--)
        msv_message_advance(&message.request);
    msv_await(&call, &message.request);
    return msv_call_leave(&call, msv_message_status(&message));
}

MSV_INLINE msv_request *msv_message_launch(msv_comm *comm, const char *name, msv_site site, msv_side out,
                                           msv_side in, bool synchronous) {
    msv_call call;
    if (!msv_call_enter(&call, comm, name, site))
        return NULL;
    msv_message *message = msv_request_new(
        &call, &msv_message_kind, sizeof *message - (out.buffer && in.buffer ? 0 : sizeof(msv_transfer)),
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
                                 (msv_writer){msv_transfer_next_write, MSV_RECEIVE(message)});
        msv_message_begin(message, out, in, synchronous, true);
        if (!comm->spans && !message->copy && !(in.buffer && msv_buffer_is_vector(in.buffer)))
            msv_request_mark_bare(&message->request);
        msv_active_open(msv_request_active(&message->request));
    }
    msv_call_end(&call);
    return (msv_request *)message;
}

/* The same for one side whose peer, tag and contiguous memory the caller has checked. It takes no checksum.
 */
MSV_INLINE msv_request *msv_message_launch_checked(msv_comm *comm, const char *name, msv_site site,
                                                   msv_region data, int peer, int tag, bool sends,
                                                   bool synchronous) {
    msv_call call;
    if (!msv_call_enter(&call, comm, name, site))
        return NULL;
    msv_message *message =
        msv_request_new(&call, &msv_message_kind, sizeof *message - sizeof(msv_transfer), 0);
    if (message) {
        message->request.pending = 0;
        message->sends = message->has_source = sends;
        message->receives = !sends;
        message->cancelled = false;
        message->copy = NULL;
        msv_transfer_init(message->parts, message->request.call, &message->request.pending, peer, tag);
        message->parts->outlives_call = sends;
        message->parts->data.region = data;
        if (sends)
            msv_transfer_send(message->parts, synchronous);
        else
            msv_transfer_receive(message->parts);
        if (!comm->spans)
            msv_request_mark_bare(&message->request);
        msv_active_open(msv_request_active(&message->request));
    }
    msv_call_end(&call);
    return (msv_request *)message;
}

#endif
