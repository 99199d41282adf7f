#include "ops/p2p/outgoing.h"

enum { MIN_PIECE = 8192, PIECES = 4, FILE_NAME_BYTES = 255 };

MSV_INLINE char *reserve(msv_link *link, size_t *bytes) {
    return link->ring ? msv_ring_reserve(link->ring, bytes)
                      : msv_outbox_reserve(&link->comm->eager, &link->outbox);
}

MSV_INLINE void commit(msv_link *link, const msv_packet *packet, const char *payload) {
    if (link->ring)
        msv_ring_commit(link->ring, packet, payload);
    else
        msv_outbox_commit(&link->comm->eager, &link->outbox, link->peer, packet, false);
    link->context->events++;
}

MSV_INLINE bool has_left(msv_link *link) {
    return link->ring || msv_outbox_idle(&link->comm->eager, &link->outbox);
}

static bool put_control(msv_link *link, unsigned kind, uint32_t subject, size_t total, const char *text,
                        size_t length) {
    char *payload = reserve(link, &length);
    if (!payload)
        return false;
    msv_copy(payload, text, length);
    msv_packet packet = {.kind = (uint8_t)kind, .length = (uint16_t)length, .site = subject};
    msv_packet_set_total(&packet, total);
    commit(link, &packet, payload);
    return true;
}

static MSV_NOINLINE bool tell_file(msv_link *link, size_t file) {
    const char *name = link->context->files[file] ? link->context->files[file] : "?";
    const size_t length = strlen(name);
    const size_t tail = msv_min_size(length, FILE_NAME_BYTES);
    if (!put_control(link, MSV_PACKET_FILE, (uint32_t)file, 0, name + length - tail, tail))
        return false;
    link->files_told[file / 64] |= (uint64_t)1 << file % 64;
    return true;
}

/* Each piece costs a trip between the cores, and lets the receiver start earlier. A peer that this rank
 * expects a message from is probably busy writing it, so then only the cost counts. */
MSV_INLINE size_t piece_for(const msv_link *link, const msv_transfer *transfer) {
    if (!link->ring)
        return MSV_EAGER_CAPACITY;

    if (transfer->total <= MIN_PIECE ||
        !msv_list_empty(&transfer->call->comm->members[transfer->peer].posted))
        return MSV_RING_MAX_PIECE;
    return msv_max_size(MIN_PIECE,
                        msv_min_size(transfer->total / PIECES / MIN_PIECE * MIN_PIECE, MSV_RING_MAX_PIECE));
}

MSV_INLINE bool put_envelope(msv_link *link, msv_transfer *transfer) {
    const msv_comm *comm = transfer->call->comm;
    const uint32_t site = msv_site_encode(link->context, &transfer->call->site);
    const size_t file = site >> MSV_LINE_BITS;
    if (MSV_UNLIKELY(!(link->files_told[file / 64] >> file % 64 & 1)) && !tell_file(link, file))
        return false;

    const size_t total = transfer->total;
    size_t eager = msv_link_eager(link, total);
    const bool has_credit = eager + MSV_ENVELOPE_CHARGE <= link->credit;
    eager = has_credit ? eager : 0;
    transfer->piece = piece_for(link, transfer);
    size_t bytes = msv_min_size(eager, transfer->piece);
    char *payload = reserve(link, &bytes);
    if (!payload)
        return false;
    const msv_region *region = &transfer->data.region;
    if (link->ring)
        msv_region_publish(region, transfer->offset, payload, bytes);
    else
        msv_region_copy(&(msv_region){.base = payload}, 0, region, transfer->offset, bytes);

    const bool needs_cts = !has_credit || eager < total || transfer->synchronous;
    const bool is_staged =
        needs_cts && !link->ring && msv_body_is_staged(region, total, comm->settings.split_bytes);
    msv_packet packet = {.kind = (uint8_t)(MSV_PACKET_MESSAGE | (has_credit ? MSV_PACKET_EAGER : 0) |
                                           (needs_cts ? MSV_PACKET_NEEDS_CTS : 0) |
                                           (is_staged ? MSV_PACKET_PACKED : 0) |
                                           (transfer->failed ? MSV_PACKET_DROP : 0)),
                         .slot = (uint8_t)comm->members[transfer->peer].slot,
                         .length = (uint16_t)bytes,
                         .site = site,
                         .source = comm->rank,
                         .tag = transfer->tag,
                         .type = msv_type_encode(transfer->data.region.type)};
    msv_packet_set_total(&packet, total);
    transfer->serial = link->ring ? link->ring->sent : (uint32_t)link->outbox.sent;
    commit(link, &packet, payload);

    link->credit -= has_credit ? eager + MSV_ENVELOPE_CHARGE : 0;
    transfer->announced = true;
    transfer->awaits_cts = needs_cts;
    transfer->eager = eager;
    transfer->moved = bytes;
    if (needs_cts)
        msv_list_append(&link->awaiting_cts, &transfer->in_rendezvous);
    return true;
}

/* On a node only. */
static bool put_pieces(msv_link *link, msv_transfer *transfer, msv_packet_kind kind, size_t end) {
    while (transfer->moved < end) {
        size_t bytes = msv_min_size(end - transfer->moved, transfer->piece);
        char *payload = msv_ring_reserve(link->ring, &bytes);
        if (!payload)
            return false;
        msv_region_publish(&transfer->data.region, transfer->offset + transfer->moved, payload, bytes);
        commit(link, &(msv_packet){.kind = (uint8_t)kind, .length = (uint16_t)bytes}, payload);
        transfer->moved += bytes;
    }
    return true;
}

MSV_INLINE bool announce(msv_link *link, msv_transfer *transfer) {
    return (transfer->announced || put_envelope(link, transfer)) &&
           (transfer->moved >= transfer->eager ||
            put_pieces(link, transfer, MSV_PACKET_MORE, transfer->eager)) &&
           has_left(link);
}

void msv_link_send(msv_link *link, msv_transfer *transfer) {
    transfer->announced = false;
    msv_list_init(&transfer->in_queue);
    if (!msv_list_empty(&link->announcing) || !announce(link, transfer)) {
        msv_list_append(&link->announcing, &transfer->in_queue);
        msv_link_wake(link);
    } else if (!transfer->awaits_cts) {
        msv_transfer_complete(transfer);
    }
}

static void put_cts(msv_link *link) {
    MSV_LIST_EACH (node, &link->owing_cts) {
        msv_transfer *transfer = MSV_CONTAINER(node, msv_transfer, in_rendezvous);
        if (!put_control(link, MSV_PACKET_CTS | (transfer->failed ? MSV_PACKET_DROP : 0), transfer->serial,
                         transfer->piece, NULL, 0))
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
        if (!transfer->awaits_cts)
            msv_transfer_complete(transfer);
    }
}

static void put_bodies(msv_link *link) {
    MSV_LIST_EACH (node, &link->sending) {
        msv_transfer *transfer = MSV_CONTAINER(node, msv_transfer, in_rendezvous);
        const bool is_announcing = !msv_list_empty(&transfer->in_queue);
        if (is_announcing ||
            !(link->ring ? put_pieces(link, transfer, MSV_PACKET_BODY, transfer->total)
                         : msv_link_move_body(link, &link->body_out, transfer, msv_body_send)))
            return;
        msv_list_remove(node);
        msv_transfer_complete(transfer);
    }
}

void msv_link_pump(msv_link *link) {
    put_cts(link);
    if (link->owed >= MSV_CREDIT_RETURNED && put_control(link, MSV_PACKET_CREDIT, 0, link->owed, NULL, 0))
        link->owed = 0;
    put_announcements(link);
    put_bodies(link);
    if (msv_list_empty(&link->owing_cts) && msv_list_empty(&link->announcing) &&
        msv_list_empty(&link->sending) && link->owed < MSV_CREDIT_RETURNED &&
        (link->ring || msv_list_empty(&link->receiving)) && has_left(link))
        msv_list_remove(&link->in_busy);
}

/* An empty packet goes synchronously. The peer takes packets in order, one receive at a time. */
bool msv_link_flush(msv_link *link) {
    link->owed = link->ring ? link->owed : 0;
    if (link->ring || link->flushed == link->outbox.sent)
        return has_left(link);
    if (msv_outbox_reserve(&link->comm->eager, &link->outbox)) {
        msv_outbox_commit(&link->comm->eager, &link->outbox, link->peer,
                          &(msv_packet){.kind = MSV_PACKET_CREDIT}, true);
        link->flushed = link->outbox.sent;
    }
    return false;
}
