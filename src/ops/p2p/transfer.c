#include "ops/p2p/transfer.h"

/* Says whether there is anything to do. */
MSV_INLINE bool begin(msv_transfer *transfer) {
    transfer->failed = transfer->holds = false;
    transfer->staging = NULL;
    transfer->stamp = 0;
    transfer->total = 0;
    transfer->done = transfer->peer == MSV_NOBODY;
    *transfer->pending += !transfer->done;
    transfer->call->comm->context->transfers += !transfer->done;
    return !transfer->done;
}

size_t msv_transfer_staging_bytes(const msv_comm *comm, int peer, size_t bytes) {
    const msv_link *link = comm->members[peer].link;
    return peer == comm->rank || (link && link->ring) ? 0 : msv_body_staging(bytes);
}

static void fail_for_memory(msv_transfer *transfer, size_t bytes) {
    transfer->failed = !msv_call_out_of_memory(transfer->call, bytes);
    transfer->total = 0;
}

static void hand_over(msv_transfer *send, msv_transfer *receive) {
    if (!receive->failed)
        msv_region_copy(&receive->data.region, receive->offset, &send->data.region, send->offset,
                        send->total);
    msv_transfer_complete(receive);
    msv_transfer_complete(send);
}

/* Unless it is synchronous it is copied, whatever its size, since no other rank will come to receive it. */
static void send_to_self(msv_comm *comm, msv_transfer *send) {
    msv_packet envelope = {.site = msv_site_encode(comm->context, &send->call->site),
                           .source = comm->rank,
                           .tag = send->tag,
                           .type = msv_type_encode(send->data.region.type)};
    msv_packet_set_total(&envelope, send->total);
    msv_transfer *receive = msv_match_envelope(comm, comm->rank, send->tag);
    if (receive) {
        msv_receive_accept(receive, NULL, &envelope, 0);
        hand_over(send, receive);
        return;
    }
    msv_unexpected *unexpected =
        msv_unexpected_new(comm, NULL, &envelope, send->synchronous ? 0 : send->total);
    if (unexpected && send->synchronous) {
        unexpected->sender = send;
        return;
    }
    if (unexpected) {
        msv_region_read(&send->data.region, send->offset, unexpected->payload, send->total);
        unexpected->arrived = send->total;
    } else {
        fail_for_memory(send, send->total);
    }
    msv_transfer_complete(send);
}

static bool fits_eager_message(const msv_link *link, size_t bytes) {
    return bytes <= MSV_EAGER_CAPACITY && bytes + MSV_ENVELOPE_CHARGE <= link->credit &&
           msv_list_empty(&link->announcing);
}

/* The program can repeat a send that failed. Within a collective call the peer is already waiting, so it
 * gets an envelope that says so. */
static MSV_NOINLINE void send_between_nodes(msv_comm *comm, msv_link *link, msv_transfer *send) {
    if (!link)
        link = msv_link_between_nodes(comm, send->peer);
    if (!link) {
        if (send->tag < 0)
            comm->errors.mode = MSV_ERRORS_ABORT;
        fail_for_memory(send, sizeof *link);
    } else if (send->data.region.layout && !fits_eager_message(link, send->total)) {
        if (!msv_transfer_take_staging(send, msv_body_staging(send->total)))
            fail_for_memory(send, msv_body_staging(send->total));
    }
    if (!link || (send->failed && send->tag >= 0))
        msv_transfer_complete(send);
    else
        msv_link_send(link, send);
}

void msv_transfer_send(msv_transfer *transfer, bool synchronous) {
    if (!begin(transfer))
        return;
    msv_comm *comm = transfer->call->comm;
    transfer->total = transfer->data.region.bytes;
    transfer->synchronous = synchronous;
    if (transfer->peer == comm->rank) {
        send_to_self(comm, transfer);
        return;
    }
    transfer->synchronous |= comm->settings.check && transfer->tag >= 0;
    msv_link *link = comm->members[transfer->peer].link;
    /* A rank that only sends would never see its credit come back. */
    if (MSV_UNLIKELY(link && link->credit < MSV_NODE_EAGER + MSV_ENVELOPE_CHARGE))
        while (link->ring ? msv_link_poll(link) : msv_eager_poll(comm)) {
        }
    if (MSV_LIKELY(link && (link->ring || !transfer->data.region.layout)))
        msv_link_send(link, transfer);
    else
        send_between_nodes(comm, link, transfer);
}

void msv_transfer_send_failure(msv_transfer *transfer) {
    transfer->data.region = msv_no_region();
    if (!begin(transfer))
        return;
    msv_comm *comm = transfer->call->comm;
    transfer->failed = true;
    transfer->synchronous = false;
    send_between_nodes(comm, comm->members[transfer->peer].link, transfer);
}

static void receive_unexpected(msv_comm *comm, msv_transfer *receive, msv_unexpected *unexpected) {
    msv_link *link = unexpected->link;
    msv_receive_accept(receive, link, &unexpected->envelope, unexpected->serial);
    if (unexpected->sender) {
        hand_over(unexpected->sender, receive);
    } else {
        msv_receive_take(receive, unexpected->payload, unexpected->arrived);
        if (link && link->arriving_unexpected == unexpected)
            link->arriving = receive;
        (void)msv_transfer_complete_if_whole(receive);
    }
    msv_unexpected_free(comm, unexpected);
    if (link && !msv_list_empty(&link->in_busy))
        msv_links_pump(comm->context);
}

void msv_transfer_receive(msv_transfer *transfer) {
    if (!begin(transfer)) {
        transfer->tag = MSV_ANY;
        (void)msv_target_fit(transfer->call, &transfer->data, 0);
        return;
    }
    msv_comm *comm = transfer->call->comm;
    msv_unexpected *unexpected = msv_match_receive(comm, transfer->peer, transfer->tag);
    if (unexpected)
        receive_unexpected(comm, transfer, unexpected);
    else
        msv_match_post(comm, transfer);
}

bool msv_transfer_cancel(msv_transfer *transfer) {
    if (transfer->stamp == 0)
        return false;
    msv_list_remove(&transfer->in_queue);
    transfer->stamp = 0;
    msv_transfer_complete(transfer);
    return true;
}

void msv_transfer_advance(const msv_transfer *transfer) {
    msv_comm *comm = transfer->call->comm;
    if (transfer->peer < 0 || transfer->peer == comm->rank) {
        msv_links_progress(comm->context);
        return;
    }
    msv_link *link = comm->members[transfer->peer].link;
    if (!link || !link->ring) {
        (void)msv_eager_poll(comm);
    } else {
        const bool has_come = msv_ring_peek(link->ring);
        msv_ring_expect(link->ring);
        if (has_come)
            (void)msv_link_poll(link);
    }
    msv_links_pump(comm->context);
}

bool msv_transfer_probe(msv_comm *comm, int peer, int tag, msv_status *status) {
    const msv_unexpected *unexpected = msv_match_receive(comm, peer, tag);
    if (!unexpected)
        return false;
    *status =
        msv_status_of(msv_packet_total(&unexpected->envelope), msv_type_decode(unexpected->envelope.type));
    status->source = unexpected->envelope.source;
    status->tag = unexpected->envelope.tag;
    return true;
}

/* ---- For waits and checks ---- */

static void give_edge(const msv_transfer *transfer, msv_edge_kind kind, msv_edge_visitor *visit,
                      void *state) {
    visit(state,
          &(msv_edge){kind, transfer->call->comm, transfer->peer, transfer->tag, false, &transfer->peer});
}

void msv_transfer_list_edge(const msv_transfer *transfer, bool sends, msv_edge_visitor *visit, void *state) {
    if (transfer->done)
        return;
    const msv_link *link = sends ? transfer->call->comm->members[transfer->peer].link : NULL;
    if (sends)
        give_edge(transfer, link && !msv_list_empty(&link->sending) ? MSV_EDGE_DATA : MSV_EDGE_RECEIVE, visit,
                  state);
    else
        give_edge(transfer, transfer->stamp ? MSV_EDGE_MESSAGE : MSV_EDGE_DATA, visit, state);
}

msv_next_write msv_transfer_next_write(const void *receive) {
    const msv_transfer *transfer = receive;
    if (transfer->done)
        return MSV_WRITE_NEVER;
    return transfer->stamp ? MSV_WRITE_ON_MATCH : MSV_WRITE_ANY_TIME;
}

/* Searches the queues for the transfers that count towards the request. */
static void list_counted(const msv_request *request, msv_edge_visitor *visit, void *state) {
    const msv_comm *comm = request->call->comm;
#define VISIT(queue, member, kind)                                                   \
    MSV_LIST_EACH (node, queue)                                                      \
        if (MSV_CONTAINER(node, msv_transfer, member)->pending == &request->pending) \
    give_edge(MSV_CONTAINER(node, msv_transfer, member), kind, visit, state)
    VISIT(&comm->posted_any, in_queue, MSV_EDGE_MESSAGE);
    for (const msv_member *member = comm->members; member < comm->members + comm->size; member++) {
        VISIT(&member->posted, in_queue, MSV_EDGE_MESSAGE);
        if (!member->link)
            continue;
        VISIT(&member->link->awaiting_cts, in_rendezvous, MSV_EDGE_RECEIVE);
        VISIT(&member->link->announcing, in_queue, MSV_EDGE_DATA);
        VISIT(&member->link->sending, in_rendezvous, MSV_EDGE_DATA);
        VISIT(&member->link->receiving, in_rendezvous, MSV_EDGE_DATA);
    }
#undef VISIT
}

const msv_request_kind msv_counting_request = {.list_edges = list_counted};
