#include "ops/p2p/outgoing.h"

enum { MIN_PIECE = 8192, PIECES = 4, FILE_NAME_BYTES = 255 };

MSV_INLINE char *reserve(msv_link *link, size_t *bytes) {
    if (MSV_LIKELY(link->ring))
        return msv_ring_reserve(link->ring, bytes);
    *bytes = msv_min_size(*bytes, MSV_EAGER_PIECE);
    char *message = msv_outbox_reserve(&link->comm->outbox, sizeof(msv_packet) + *bytes);
    return message ? message + sizeof(msv_packet) : NULL;
}

static void send_through_mpi(msv_link *link, const msv_packet *packet, char *payload, bool synchronous) {
    msv_packet *head = (msv_packet *)(void *)(payload - sizeof *head);
    *head = msv_packet_copy(packet);
    head->source = link->comm->rank;
    link->sent++;
    msv_outbox_send(&link->comm->outbox, link->peer, MSV_NET_PACKET,
                    msv_elide(&link->elided_out, (char *)head, sizeof *head + packet->length), synchronous);
}

MSV_INLINE void commit(msv_link *link, const msv_packet *packet, char *payload) {
    if (MSV_LIKELY(link->ring))
        msv_ring_commit(link->ring, packet, payload);
    else
        send_through_mpi(link, packet, payload, false);
    link->context->events++;
}

MSV_INLINE void fill(const msv_link *link, const msv_transfer *transfer, size_t start, char *payload,
                     size_t bytes) {
    if (MSV_LIKELY(link->ring))
        msv_region_publish(&transfer->data.region, transfer->offset + start, payload, bytes);
    else
        msv_region_copy(&(msv_region){.base = payload}, 0, &transfer->data.region, transfer->offset + start,
                        bytes);
}

bool msv_link_tell(msv_link *link, unsigned kind, uint32_t subject, uint64_t total, const char *text) {
    size_t length = text ? strlen(text) : 0;
    char *payload = reserve(link, &length);
    if (!payload)
        return false;
    msv_copy(payload, text, length);
    msv_packet packet = {.kind = (uint16_t)kind, .length = (uint16_t)length, .site = subject};
    msv_packet_set_total(&packet, total);
    commit(link, &packet, payload);
    return true;
}

static MSV_NOINLINE bool tell_file(msv_link *link, size_t file) {
    const char *name = link->context->files[file] ? link->context->files[file] : "?";
    const size_t length = strlen(name);
    if (!msv_link_tell(link, MSV_PACKET_FILE, (uint32_t)file, 0,
                       name + length - msv_min_size(length, FILE_NAME_BYTES)))
        return false;
    link->files_told[file / 64] |= (uint64_t)1 << file % 64;
    return true;
}

/* ---- Envelopes ---- */

/* Each piece costs a trip between the cores, and lets the receiver start earlier. A peer that this rank
 * expects a message from is probably busy writing it, so then only the cost counts. */
MSV_INLINE uint32_t piece_for(const msv_transfer *transfer) {
    if (transfer->total <= MIN_PIECE || transfer->call->comm->members[transfer->peer].posted)
        return MSV_RING_MAX_PIECE;
    return (uint32_t)msv_max_size(
        MIN_PIECE, msv_min_size(transfer->total / PIECES / MIN_PIECE * MIN_PIECE, MSV_RING_MAX_PIECE));
}

MSV_INLINE bool has_credit(msv_link *link, size_t eager) {
    const size_t limit = MSV_CREDIT - MSV_ENVELOPE_CHARGE - eager;
    if (MSV_LIKELY(link->spent - link->returned <= limit))
        return true;
    if (link->ring)
        link->returned = MSV_HINT(link->ring->out->freed);
    return link->spent - link->returned <= limit + (link->ring ? 0 : MSV_CREDIT_STEP);
}

static uint64_t key_of_tag(int tag) {
    return (uint64_t)1 << 32 | (uint32_t)tag;
}

/* The next tag that no body under way has, or 0 if a short search finds none. */
static int free_tag(msv_link *link) {
    for (int tries = 0; tries < 64; tries++) {
        const int tag = MSV_NET_FIRST_BODY + link->next_tag++ % (MSV_NET_FIRST_PLANNED - MSV_NET_FIRST_BODY);
        link->next_tag %= MSV_NET_FIRST_PLANNED - MSV_NET_FIRST_BODY;
        if (!*msv_queues_find(&link->unmatched, key_of_tag(tag)))
            return tag;
    }
    return 0;
}

/* A send whose call waits for it can pack as it goes. Any other gives MPI all pieces now. */
static MSV_NOINLINE bool prepare_body(msv_link *link, msv_transfer *transfer) {
    const size_t max_piece = link->comm->settings.split_bytes;
    const int planned = msv_planned_tag(link->comm, transfer, transfer->total);
    const size_t piece =
        planned ? max_piece
                : msv_body_piece(&transfer->data.region, transfer->total, max_piece, transfer->outlives_call);
    const int tag = planned ? planned : free_tag(link);
    return transfer->body_tag ||
           (tag && msv_transfer_take_body(transfer, transfer->total, (msv_body_terms){tag, (uint32_t)piece},
                                          transfer->outlives_call ? MSV_BODY_WINDOW : MSV_BODY_PIPELINE));
}

static MSV_NOINLINE void start_body(msv_link *link, msv_transfer *transfer) {
    msv_queues_add(&link->unmatched, &transfer->entry, key_of_tag(transfer->body_tag));
    (void)msv_body_send(msv_transfer_body(transfer), &link->comm->net, link->peer);
}

MSV_INLINE bool put_envelope(msv_link *link, msv_transfer *transfer) {
    const msv_comm *comm = transfer->call->comm;
    const uint32_t site = msv_site_encode(link->context, &transfer->call->site);
    const size_t file = site >> MSV_LINE_BITS;
    if (MSV_UNLIKELY(!(link->files_told[file / 64] >> file % 64 & 1)) && !tell_file(link, file))
        return false;

    const size_t total = transfer->total;
    const bool may_be_charged = has_credit(link, msv_link_eager(link, total, true));
    const bool by_mpi =
        !link->ring && (transfer->body_tag || (msv_link_eager(link, total, may_be_charged) < total &&
                                               prepare_body(link, transfer)));
    const bool is_charged = may_be_charged && !by_mpi;
    const size_t eager = by_mpi ? 0 : msv_link_eager(link, total, is_charged);
    transfer->piece = piece_for(transfer);
    size_t bytes = by_mpi ? sizeof(msv_body_terms) : msv_min_size(eager, transfer->piece);
    char *payload = reserve(link, &bytes);
    if (!payload)
        return false;
    if (MSV_UNLIKELY(by_mpi))
        memcpy(payload, &msv_transfer_body(transfer)->terms, bytes);
    else
        fill(link, transfer, 0, payload, bytes);

    const bool needs_cts = !by_mpi && (!is_charged || eager < total || transfer->synchronous);
    msv_packet packet = {.kind = (uint16_t)(MSV_PACKET_MESSAGE | (is_charged ? MSV_PACKET_EAGER : 0) |
                                            (needs_cts ? MSV_PACKET_NEEDS_CTS : 0) |
                                            (by_mpi ? MSV_PACKET_BY_MPI : 0) |
                                            (transfer->failed ? MSV_PACKET_DROP : 0)),
                         .slot = (uint16_t)comm->members[transfer->peer].slot,
                         .length = (uint16_t)bytes,
                         .site = site,
                         .source = comm->rank,
                         .tag = transfer->tag,
                         .type = msv_type_encode(transfer->data.region.type)};
    msv_packet_set_total(&packet, total);
    const uint32_t serial = link->ring ? link->ring->sent : link->sent;
    commit(link, &packet, payload);

    link->spent += is_charged ? (uint32_t)eager + MSV_ENVELOPE_CHARGE : 0;
    transfer->announced = true;
    transfer->awaits_cts = needs_cts;
    transfer->eager = (uint32_t)eager;
    transfer->moved = by_mpi ? 0 : bytes;
    if (needs_cts)
        msv_queues_add(&link->unmatched, &transfer->entry, serial);
    else if (MSV_UNLIKELY(by_mpi))
        start_body(link, transfer);
    return true;
}

static bool put_pieces(msv_link *link, msv_transfer *transfer, msv_packet_kind kind, size_t end) {
    while (transfer->moved < end) {
        size_t bytes = msv_min_size(end - transfer->moved, transfer->piece);
        char *payload = reserve(link, &bytes);
        if (!payload)
            return false;
        fill(link, transfer, transfer->moved, payload, bytes);
        commit(link, &(msv_packet){.kind = (uint16_t)kind, .length = (uint16_t)bytes}, payload);
        transfer->moved += bytes;
    }
    return true;
}

MSV_INLINE bool announce(msv_link *link, msv_transfer *transfer) {
    return (transfer->announced || put_envelope(link, transfer)) &&
           (transfer->moved >= transfer->eager ||
            put_pieces(link, transfer, MSV_PACKET_MORE, transfer->eager));
}

/* Once it is announced, and in no queue. */
MSV_INLINE void move_on(msv_link *link, msv_transfer *transfer) {
    if (MSV_UNLIKELY(transfer->body_tag)) {
        msv_list_append(&link->bodies_out, &transfer->in_queue);
        msv_link_wake(link);
    } else if (!transfer->awaits_cts) {
        msv_transfer_complete(transfer);
    }
}

void msv_link_send(msv_link *link, msv_transfer *transfer) {
    transfer->announced = false;
    msv_list_init(&transfer->in_queue);
    if (msv_list_empty(&link->announcing) && announce(link, transfer)) {
        move_on(link, transfer);
        return;
    }
    msv_list_append(&link->announcing, &transfer->in_queue);
    msv_link_wake(link);
}

/* ---- What has had to wait ---- */

static void put_cts(msv_link *link) {
    MSV_LIST_EACH (node, &link->owing_cts) {
        msv_transfer *transfer = MSV_CONTAINER(node, msv_transfer, in_queue);
        if (!msv_link_tell(link, MSV_PACKET_CTS | (transfer->failed ? MSV_PACKET_DROP : 0), transfer->serial,
                           0, NULL))
            return;
        msv_list_remove(node);
        transfer->awaits_cts = false;
        if (transfer->eager < transfer->total)
            msv_list_append(&link->receiving, node);
        else
            (void)msv_transfer_complete_if_whole(transfer);
    }
}

static void put_announcements(msv_link *link) {
    MSV_LIST_EACH (node, &link->announcing) {
        msv_transfer *transfer = MSV_CONTAINER(node, msv_transfer, in_queue);
        if (!announce(link, transfer))
            return;
        msv_list_remove(node);
        move_on(link, transfer);
    }
}

static void put_bodies(msv_link *link) {
    MSV_LIST_EACH (node, &link->sending) {
        msv_transfer *transfer = MSV_CONTAINER(node, msv_transfer, entry.alike);
        const bool is_announcing = !msv_list_empty(&transfer->in_queue);
        if (is_announcing || !put_pieces(link, transfer, MSV_PACKET_BODY, transfer->total))
            return;
        msv_list_remove(node);
        msv_transfer_complete(transfer);
    }
}

/* The peer may match them in any order. One that is not done goes to the back, so that a poll takes constant
 * time. */
static void test_bodies(msv_link *link) {
    while (!msv_list_empty(&link->bodies_out)) {
        msv_transfer *transfer = MSV_CONTAINER(link->bodies_out.next, msv_transfer, in_queue);
        msv_body *body = msv_transfer_body(transfer);
        const size_t finished = body->finished;
        msv_list_remove(&transfer->in_queue);
        if (!msv_body_send(body, &link->comm->net, link->peer)) {
            msv_list_append(&link->bodies_out, &transfer->in_queue);
            link->context->events += body->finished != finished;
            return;
        }
        msv_queues_remove(&link->unmatched, &transfer->entry);
        msv_transfer_complete(transfer);
    }
}

static bool owes_credit(const msv_link *link) {
    return !link->ring && link->freed - link->reported >= MSV_CREDIT_STEP;
}

void msv_link_pump(msv_link *link) {
    put_cts(link);
    if (owes_credit(link) && msv_link_tell(link, MSV_PACKET_CREDIT, link->freed, 0, NULL))
        link->reported = link->freed;
    put_announcements(link);
    put_bodies(link);
    test_bodies(link);
    if (!msv_list_empty(&link->owing_cts) || !msv_list_empty(&link->announcing) ||
        !msv_list_empty(&link->sending) || !msv_list_empty(&link->bodies_out) ||
        !msv_list_empty(&link->bodies_in) || owes_credit(link))
        return;
    msv_list_remove(&link->in_busy);
    MSV_SET_HINT(link->context->doorbell->has_sends, !msv_list_empty(&link->context->busy_links));
}

bool msv_link_flush(msv_link *link) {
    size_t length = 0;
    char *payload = link->flushed == link->sent ? NULL : reserve(link, &length);
    if (payload) {
        link->reported = link->freed;
        send_through_mpi(link, &(msv_packet){.kind = MSV_PACKET_CREDIT, .site = link->freed}, payload, true);
        link->flushed = link->sent;
    }
    return link->flushed == link->sent;
}
