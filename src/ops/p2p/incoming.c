#include "ops/p2p/incoming.h"

#include <stdio.h>

enum { PACKETS_IN_A_POLL = 16, STARVED_SECONDS = 1 };

typedef enum outcome {
    TAKEN,
    NOTABLE, /* taken, and the caller should look: a receive is done, or a CTS is due */
    LEFT     /* there is no memory for it now */
} outcome;

msv_envelope_text msv_envelope_describe(const msv_comm *comm, const msv_link *link,
                                        const msv_packet *envelope) {
    const msv_site site = link ? msv_site_decode(envelope->site, link->peer_files.data, link->peer_files.len)
                               : msv_site_decode(envelope->site, comm->context->files, MSV_FILES);
    char tag[32] = "";
    if (envelope->tag >= 0)
        (void)snprintf(tag, sizeof tag, " with tag %d", envelope->tag);
    msv_envelope_text line;
    (void)snprintf(line.text, sizeof line.text, "rank %d: sent %s%s at %s:%d", envelope->source,
                   msv_amount_name(msv_packet_total(envelope), msv_type_decode(envelope->type)).text, tag,
                   site.file, site.line);
    return line;
}

static MSV_COLD bool refuse(msv_transfer *transfer, const msv_link *link, const msv_packet *envelope) {
    msv_call *call = transfer->call;
    const msv_region *region = &transfer->data.region;
    const msv_envelope_text sender = msv_envelope_describe(call->comm, link, envelope);
    if (envelope->kind & MSV_PACKET_DROP)
        return msv_call_fail(call, MSV_ERR_PEER, "the call failed on rank %d\n  %s", envelope->source,
                             sender.text);
    if (!msv_codes_match(envelope->type, msv_type_encode(region->type)))
        return msv_call_fail(call, MSV_ERR_TYPE,
                             "element types differ: the message has %s, the destination %s\n  %s",
                             msv_type_name(msv_type_decode(envelope->type)).text,
                             msv_type_name(region->type).text, sender.text);
    if (transfer->total % region->type.size)
        return msv_call_fail(call, MSV_ERR_TYPE, "the message is no whole number of %s elements\n  %s",
                             msv_type_name(region->type).text, sender.text);
    return msv_call_fail(call, MSV_ERR_TRUNCATE,
                         "the destination is too small: it holds %s, and %s arrive\n  %s",
                         msv_amount_name(region->bytes, region->type).text,
                         msv_amount_name(transfer->total, region->type).text, sender.text);
}

MSV_INLINE bool admit(msv_transfer *transfer, const msv_link *link, const msv_packet *envelope) {
    const msv_region *region = &transfer->data.region;
    const msv_type_code type = msv_type_encode(region->type);
    const size_t total = transfer->total;
    const bool typed_alike =
        envelope->type == type || type == 0 || (envelope->type == 0 && total % region->type.size == 0);
    if (MSV_UNLIKELY(!typed_alike || (envelope->kind & MSV_PACKET_DROP) ||
                     (!transfer->data.vector && total > region->bytes)))
        return refuse(transfer, link, envelope);
    return msv_target_fit(transfer->call, &transfer->data, total);
}

static void prepare_cts(msv_transfer *transfer, msv_link *link, const msv_packet *envelope) {
    if (!link->ring && !transfer->failed && transfer->eager < transfer->total) {
        const msv_region *region = &transfer->data.region;
        transfer->piece = link->comm->settings.split_bytes;
        if ((envelope->kind & MSV_PACKET_PACKED) ||
            msv_body_is_staged(region, transfer->total, transfer->piece))
            transfer->piece = msv_min_size(transfer->piece, MSV_BODY_STAGED_PIECE);
        const bool unpacks = msv_body_is_staged(region, transfer->total, transfer->piece);
        if (unpacks && !msv_transfer_take_staging(transfer, msv_body_staging(transfer->total)))
            transfer->failed = !msv_call_out_of_memory(transfer->call, msv_body_staging(transfer->total));
    }
    const msv_layout *layout = transfer->data.region.layout;
    const size_t held = link->ring && layout ? msv_layout_hold_bytes(layout, MSV_RING_MAX_PIECE) : 0;
    if (held && !transfer->failed) /* Without it, the receive is just slower. */
        transfer->holds = msv_transfer_take_staging(transfer, held);
    if (transfer->failed)
        transfer->total = transfer->eager;
    msv_list_append(&link->owing_cts, &transfer->in_rendezvous);
    msv_link_wake(link);
}

MSV_INLINE size_t eager_bytes(const msv_link *link, const msv_packet *envelope) {
    return envelope->kind & MSV_PACKET_EAGER ? msv_link_eager(link, msv_packet_total(envelope)) : 0;
}

MSV_INLINE void accept_envelope(msv_transfer *transfer, msv_link *link, const msv_packet *envelope,
                                uint32_t serial) {
    transfer->peer = envelope->source;
    transfer->tag = envelope->tag;
    transfer->total = msv_packet_total(envelope);
    transfer->moved = 0;
    transfer->failed = !admit(transfer, link, envelope);
    transfer->awaits_cts = envelope->kind & MSV_PACKET_NEEDS_CTS;
    if (!link)
        return;
    transfer->eager = eager_bytes(link, envelope);
    msv_link_owe(link, envelope->kind, transfer->eager);
    if (transfer->awaits_cts) {
        transfer->serial = serial;
        transfer->piece = 0;
        prepare_cts(transfer, link, envelope);
    }
}

void msv_receive_accept(msv_transfer *transfer, msv_link *link, const msv_packet *envelope, uint32_t serial) {
    accept_envelope(transfer, link, envelope, serial);
}

/* The packet stays where it is, for a later poll or for its receive. It holds up all that follows it, so the
 * job ends if a rank keeps polling in vain. */
static MSV_COLD outcome leave_for_lack_of_memory(msv_comm *comm, msv_link *link, int source) {
    const bool on_node = link && link->ring;
    msv_starvation *starvation = on_node ? &link->starvation : &comm->eager_starvation;
    const uint64_t packet = on_node ? link->ring->heard : comm->eager.received;
    const double now = msv_time();
    if (packet != starvation->packet || now - starvation->last > STARVED_SECONDS / 2.0)
        *starvation = (msv_starvation){.packet = packet, .first = now};
    starvation->last = now;
    if (now - starvation->first > STARVED_SECONDS)
        comm->errors.mode = MSV_ERRORS_ABORT;
    msv_raise(&comm->errors, MSV_ERR_MEMORY,
              "rank %d of \"%s\" is out of memory for a message from rank %d that came before its receive",
              comm->rank, comm->name, source);
    return LEFT;
}

MSV_INLINE outcome take_more(msv_link *link, const msv_packet *packet, const char *payload) {
    msv_transfer *transfer = link->arriving;
    if (transfer) {
        msv_receive_take(transfer, payload, packet->length);
        if (transfer->moved < transfer->eager)
            return TAKEN;
        link->arriving = NULL;
        return msv_transfer_complete_if_whole(transfer) ? NOTABLE : TAKEN;
    }
    msv_unexpected *unexpected = link->arriving_unexpected;
    if (unexpected) {
        msv_copy(unexpected->payload + unexpected->arrived, payload, packet->length);
        unexpected->arrived += packet->length;
        if (unexpected->arrived == unexpected->capacity)
            link->arriving_unexpected = NULL;
    }
    return TAKEN;
}

MSV_INLINE outcome take_envelope(msv_link *link, msv_comm *comm, const msv_packet *envelope,
                                 const char *payload, uint32_t serial) {
    MSV_ASSERT(comm && !link->arriving && !link->arriving_unexpected && envelope->source < comm->size);
    msv_transfer *transfer = msv_match_envelope(comm, envelope->source, envelope->tag);
    if (MSV_LIKELY(transfer)) {
        accept_envelope(transfer, link, envelope, serial);
        link->arriving = transfer;
        const bool cts_is_due = transfer->awaits_cts;
        return take_more(link, envelope, payload) == NOTABLE || cts_is_due ? NOTABLE : TAKEN;
    }
    link->arriving_unexpected = msv_unexpected_new(comm, link, envelope, eager_bytes(link, envelope));
    if (!link->arriving_unexpected)
        return leave_for_lack_of_memory(comm, link, envelope->source);
    link->arriving_unexpected->serial = serial;
    return take_more(link, envelope, payload);
}

static outcome take_body(msv_link *link, const msv_packet *packet, const char *payload) {
    MSV_ASSERT(!msv_list_empty(&link->receiving));
    msv_transfer *transfer = MSV_CONTAINER(link->receiving.next, msv_transfer, in_rendezvous);
    msv_receive_take(transfer, payload, packet->length);
    if (transfer->moved < transfer->total)
        return TAKEN;
    msv_list_remove(&transfer->in_rendezvous);
    msv_transfer_complete(transfer);
    return NOTABLE;
}

static void take_cts(msv_link *link, const msv_packet *cts) {
    MSV_LIST_EACH (node, &link->awaiting_cts) {
        msv_transfer *transfer = MSV_CONTAINER(node, msv_transfer, in_rendezvous);
        if (transfer->serial != cts->site)
            continue;
        if (cts->kind & MSV_PACKET_DROP)
            transfer->total = transfer->eager;
        if (msv_packet_total(cts))
            transfer->piece = msv_packet_total(cts);
        msv_list_remove(node);
        msv_list_append(&link->sending, node);
        msv_link_wake(link);
        return;
    }
}

/* Without memory for it, the name shows as "?". */
static void take_file(msv_link *link, size_t file, const char *name, size_t length) {
    if (!msv_vec_make_room(&link->peer_files, sizeof(char *), file + 1))
        return;
    while (link->peer_files.len <= file)
        link->peer_files.data[link->peer_files.len++] = NULL;
    char *copy = msv_allocate_zeroed(length + 1, 1);
    link->peer_files.data[file] = copy ? memcpy(copy, name, length) : NULL;
}

MSV_INLINE outcome take_packet(msv_link *link, msv_comm *comm, const msv_packet *packet, const char *payload,
                               uint32_t serial) {
    const msv_packet_kind kind = (msv_packet_kind)(packet->kind & MSV_PACKET_KIND);
    if (MSV_LIKELY(kind == MSV_PACKET_MESSAGE))
        return take_envelope(link, comm, packet, payload, serial);
    if (kind == MSV_PACKET_MORE)
        return take_more(link, packet, payload);
    if (kind == MSV_PACKET_BODY)
        return take_body(link, packet, payload);
    if (kind == MSV_PACKET_CTS)
        take_cts(link, packet);
    else if (kind == MSV_PACKET_CREDIT)
        link->credit += msv_packet_total(packet);
    else
        take_file(link, packet->site, payload, packet->length);
    return kind == MSV_PACKET_CTS ? NOTABLE : TAKEN;
}

bool msv_link_poll(msv_link *link) {
    msv_ring *ring = link->ring;
    msv_context *context = link->context;
    int taken = 0;
    for (outcome result = TAKEN; result == TAKEN && taken < PACKETS_IN_A_POLL; taken++) {
        const msv_ring_header *header = msv_ring_peek(ring);
        if (!header)
            break;
        result = take_packet(link, context->by_slot[header->packet.slot], &header->packet,
                             msv_ring_payload(ring, header), ring->heard);
        if (result == LEFT)
            break;
        msv_ring_consume(ring, header);
        context->events++;
    }
    return taken > 0;
}

bool msv_eager_poll(msv_comm *comm) {
    int taken = 0;
    for (outcome result = TAKEN; result == TAKEN && taken < PACKETS_IN_A_POLL; taken++) {
        const msv_eager_message *message = msv_eager_peek(&comm->eager);
        if (!message)
            break;
        const int source = message->packet.source;
        msv_link *link = comm->members[source].link;
        if (MSV_UNLIKELY(!link))
            link = msv_link_between_nodes(comm, source);
        result = link ? take_packet(link, comm, &message->packet, message->payload, link->eager_received)
                      : leave_for_lack_of_memory(comm, NULL, source);
        if (!link || result == LEFT)
            break;
        link->eager_received++;
        msv_eager_consume(&comm->eager);
        comm->context->events++;
    }
    return taken > 0;
}

static void take_bodies(msv_link *link) {
    MSV_LIST_EACH (node, &link->receiving) {
        msv_transfer *transfer = MSV_CONTAINER(node, msv_transfer, in_rendezvous);
        if (!msv_link_move_body(link, &link->body_in, transfer, msv_body_receive))
            return;
        msv_list_remove(node);
        msv_transfer_complete(transfer);
    }
}

void msv_links_pump(msv_context *context) {
    MSV_LIST_EACH (node, &context->busy_links) {
        msv_link *link = MSV_CONTAINER(node, msv_link, in_busy);
        msv_link_pump(link);
        if (!link->ring)
            take_bodies(link);
    }
}

void msv_links_progress(msv_context *context) {
    for (size_t i = 0; i < context->node_link_count; i++) {
        msv_link *link = context->node_links[i];
        if (link->ring->in && msv_ring_peek(link->ring))
            (void)msv_link_poll(link);
    }
    MSV_LIST_EACH (node, &context->eager_queues)
        (void)msv_eager_poll(MSV_CONTAINER(node, msv_comm, in_eager_queues));
    msv_links_pump(context);
}
