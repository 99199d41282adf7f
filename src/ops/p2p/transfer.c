/* Starting a send or a receive. */
#include "ops/p2p/match.h"

const msv_request_kind msv_counting_request = {NULL, NULL};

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

bool msv_transfer_take_staging(msv_transfer *transfer, size_t bytes) {
    msv_scratch *kept = transfer->kept;
    if (kept && bytes <= kept->capacity) {
        transfer->staging = kept->data;
        return true;
    }
    transfer->staging = msv_allocate_aligned(bytes, MSV_LINE);
    if (kept && transfer->staging) {
        msv_free(kept->data);
        *kept = (msv_scratch){transfer->staging, bytes};
    }
    return transfer->staging;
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
    if (MSV_LIKELY(link && (link->ring || !transfer->data.region.layout)))
        msv_link_send(link, transfer);
    else
        send_between_nodes(comm, link, transfer);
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
        msv_link_pump(link);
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
