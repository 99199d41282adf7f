#include "ops/p2p/transfer.h"

/* Says whether there is anything to do. */
MSV_INLINE bool begin(msv_transfer *transfer) {
    transfer->failed = transfer->holds = transfer->has_cts = transfer->has_body = false;
    transfer->body_tag = 0;
    transfer->staging = NULL;
    transfer->stamp = 0;
    transfer->total = 0;
    transfer->done = transfer->peer == MSV_NOBODY;
    if (MSV_UNLIKELY(transfer->done))
        return false;
    msv_comm *comm = transfer->call->comm;
    ++*transfer->pending;
    comm->transfer_count++;
    comm->context->transfers++;
    if (MSV_UNLIKELY(comm->spans) && (transfer->peer == MSV_ANY || !comm->members[transfer->peer].ring))
        msv_eager_listen(comm);
    return true;
}

/* A longer one takes the rest in its first run, if it needs it. */
size_t msv_transfer_staging_bytes(const msv_comm *comm, int peer, size_t bytes, bool scattered) {
    if (peer == comm->rank || comm->members[peer].ring || bytes <= MSV_REMOTE_EAGER)
        return 0;
    return MSV_BODY_HEAD + (!scattered         ? 0
                            : bytes <= 4 << 20 ? bytes
                                               : (size_t)MSV_BODY_PIPELINE * MSV_BODY_STAGED_PIECE);
}

static void fail_for_memory(msv_transfer *transfer, size_t bytes) {
    transfer->failed = !msv_call_out_of_memory(transfer->call, bytes);
    transfer->total = 0;
}

static void hand_over(msv_transfer *send, msv_transfer *receive) {
    if (!receive->failed)
        msv_region_copy(&receive->data.region, receive->offset, &send->data.region, send->offset,
                        receive->room);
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
        msv_receive_accept(receive, NULL, &envelope, NULL, 0);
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

/* The program can repeat a send that failed. Within a collective call the peer is already waiting. */
static MSV_NOINLINE void send_between_nodes(msv_comm *comm, msv_link *link, msv_transfer *send) {
    if (!link)
        link = msv_link_between_nodes(comm, send->peer);
    if (!link) {
        if (send->tag < 0)
            comm->errors.mode = MSV_ERRORS_ABORT;
        fail_for_memory(send, sizeof *link);
        msv_transfer_complete(send);
        return;
    }
    /* A rank that only sends would never see its credit come back. */
    if (!link->ring && link->spent - link->returned > MSV_CREDIT - MSV_CREDIT_STEP)
        while (msv_eager_poll(comm, true)) {
        }
    msv_link_send(link, send);
}

void msv_transfer_send(msv_transfer *transfer, bool synchronous) {
    if (!begin(transfer))
        return;
    msv_comm *comm = transfer->call->comm;
    transfer->total = transfer->data.region.bytes;
    transfer->synchronous = synchronous;
    if (MSV_UNLIKELY(transfer->total > MSV_MAX_MESSAGE)) {
        transfer->failed = !msv_call_fail(transfer->call, MSV_ERR_COUNT, "a message of %zu bytes is too long",
                                          transfer->total);
        msv_transfer_complete(transfer);
        return;
    }
    if (transfer->peer == comm->rank) {
        send_to_self(comm, transfer);
        return;
    }
    transfer->synchronous |= comm->settings.check && transfer->tag >= 0;
    msv_link *link = comm->members[transfer->peer].link;
    if (MSV_LIKELY(comm->members[transfer->peer].ring))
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
    msv_receive_accept(receive, link, &unexpected->envelope, unexpected->payload, unexpected->serial);
    if (unexpected->sender) {
        hand_over(unexpected->sender, receive);
    } else if (!receive->body_tag) {
        msv_receive_take(receive, unexpected->payload, unexpected->arrived);
        if (link && link->arriving_unexpected == unexpected)
            link->arriving = receive;
        (void)msv_transfer_complete_if_whole(receive);
    }
    msv_unexpected_free(comm, unexpected);
    if (link && !msv_list_empty(&link->in_busy))
        msv_links_pump(comm->context);
}

/* Without memory for that, it waits for its envelope as any other does. */
static MSV_NOINLINE void post_to_mpi(const msv_comm *comm, msv_transfer *receive) {
    const size_t bytes = receive->data.region.bytes;
    const int tag = comm->members[receive->peer].ring ? 0 : msv_planned_tag(comm, receive, bytes);
    if (tag && msv_transfer_take_body(receive, bytes, (msv_body_terms){tag, comm->settings.split_bytes}, 1))
        msv_body_post(msv_transfer_body(receive), &comm->net, receive->peer);
}

void msv_transfer_receive(msv_transfer *transfer) {
    if (!begin(transfer)) {
        transfer->tag = MSV_ANY;
        (void)msv_target_fit(transfer->call, &transfer->data, 0);
        return;
    }
    msv_comm *comm = transfer->call->comm;
    msv_match_prepare(comm, transfer->peer, transfer->tag);
    msv_unexpected *unexpected = msv_match_receive(comm, transfer->peer, transfer->tag);
    if (unexpected) {
        receive_unexpected(comm, transfer, unexpected);
        return;
    }
    msv_match_post(comm, transfer);
    if (MSV_UNLIKELY(comm->spans) && transfer->is_planned)
        post_to_mpi(comm, transfer);
}

bool msv_transfer_cancel(msv_transfer *transfer) {
    if (transfer->stamp == 0)
        return false;
    msv_match_unpost(transfer->call->comm, transfer);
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
        (void)msv_eager_poll(comm, false);
    } else {
        const bool has_come = msv_ring_peek(link->ring);
        msv_ring_expect(link->ring);
        if (has_come)
            (void)msv_link_poll(link, false);
    }
    msv_links_pump(comm->context);
}

bool msv_transfer_probe(msv_comm *comm, int peer, int tag, msv_status *status) {
    msv_match_prepare(comm, peer, tag);
    if (comm->spans)
        msv_eager_listen(comm);
    const msv_unexpected *unexpected = msv_match_receive(comm, peer, tag);
    if (!unexpected)
        return false;
    *status =
        msv_status_of(msv_packet_total(&unexpected->envelope), msv_type_decode(unexpected->envelope.type));
    status->source = unexpected->envelope.source;
    status->tag = unexpected->envelope.tag;
    return true;
}

void msv_transfer_retag(msv_comm *comm, int peer, int tag, int private_tag) {
    msv_unexpected_retag(comm, msv_match_receive(comm, peer, tag), private_tag);
}

/* ---- For waits and checks ---- */

static void give_edge(const msv_transfer *transfer, msv_edge_kind kind, msv_edge_visitor *visit,
                      void *state) {
    visit(state,
          &(msv_edge){kind, transfer->call->comm, transfer->peer, transfer->tag, false, &transfer->peer});
}

static msv_edge_kind edge_of_send(const msv_transfer *send) {
    if (send->peer == send->call->comm->rank)
        return MSV_EDGE_RECEIVE;
    return !send->announced || send->moved < send->eager || send->has_cts ? MSV_EDGE_DATA : MSV_EDGE_RECEIVE;
}

void msv_transfer_list_edge(const msv_transfer *transfer, bool sends, msv_edge_visitor *visit, void *state) {
    if (!transfer->done)
        give_edge(transfer,
                  sends             ? edge_of_send(transfer)
                  : transfer->stamp ? MSV_EDGE_MESSAGE
                                    : MSV_EDGE_DATA,
                  visit, state);
}

msv_next_write msv_transfer_next_write(const void *receive) {
    const msv_transfer *transfer = receive;
    if (transfer->done)
        return MSV_WRITE_NEVER;
    return transfer->stamp && !transfer->has_body ? MSV_WRITE_ON_MATCH : MSV_WRITE_ANY_TIME;
}

/* A search of the queues for the transfers that count towards a request. */
typedef struct search {
    const msv_request *request;
    msv_edge_visitor *visit;
    void *state;
    bool sends;
} search;

static void consider(const msv_transfer *transfer, const search *query) {
    if (transfer->pending == &query->request->pending)
        msv_transfer_list_edge(transfer, query->sends, query->visit, query->state);
}

static void consider_entry(const msv_entry *entry, void *query) {
    consider(MSV_CONTAINER(msv_unconst(entry), msv_transfer, entry), query);
}

static void consider_queue(const msv_list *queue, const search *query) {
    MSV_LIST_EACH (node, queue)
        consider(MSV_CONTAINER(node, msv_transfer, in_queue), query);
}

static void list_counted(const msv_request *request, msv_edge_visitor *visit, void *state) {
    const msv_comm *comm = request->call->comm;
    search receives = {request, visit, state, false};
    search sends = {request, visit, state, true};
    msv_queues_visit(&comm->posted, consider_entry, &receives);
    for (const msv_member *member = comm->members; member < comm->members + comm->size; member++) {
        const msv_link *link = member->link;
        if (!link)
            continue;
        consider_queue(&link->owing_cts, &receives);
        consider_queue(&link->receiving, &receives);
        consider_queue(&link->bodies_in, &receives);
        if (link->arriving)
            consider(link->arriving, &receives);
        consider_queue(&link->announcing, &sends);
        msv_queues_visit(&link->unmatched, consider_entry, &sends);
        MSV_LIST_EACH (node, &link->sending)
            consider(MSV_CONTAINER(node, msv_transfer, entry.alike), &sends);
    }
}

const msv_request_kind msv_counting_request = {.list_edges = list_counted};
