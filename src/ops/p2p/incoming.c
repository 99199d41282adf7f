#include "ops/p2p/incoming.h"

#include <stdio.h>

enum { PACKETS_IN_A_POLL = 16, PACKETS_IN_A_DRAIN = MSV_RING_HEADERS, IDLE_POLLS = 64, STARVED_SECONDS = 1 };

typedef enum outcome {
    TAKEN,
    COMPLETED, /* taken, and a receive is done */
    URGENT,    /* taken, and the link has something to send or to post */
    LEFT       /* there is no memory for it now */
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

/* Says whether the receive goes on after all. */
static MSV_COLD bool refuse(msv_transfer *transfer, const msv_link *link, const msv_packet *envelope) {
    msv_call *call = transfer->call;
    const msv_region *region = &transfer->data.region;
    const bool is_mpi = call->comm->context->serves_mpi;
    if (is_mpi && transfer->total == 0)
        return true;
    const msv_envelope_text sender = msv_envelope_describe(call->comm, link, envelope);
    if (envelope->kind & MSV_PACKET_DROP)
        return msv_call_fail(call, MSV_ERR_PEER, "the call failed on rank %d\n  %s", envelope->source,
                             sender.text);
    if (!msv_codes_match(envelope->type, msv_type_encode(region->type)) &&
        !msv_call_tolerate(call, MSV_ERR_TYPE,
                           "element types differ: the message has %s, the destination %s\n  %s",
                           msv_type_name(msv_type_decode(envelope->type)).text,
                           msv_type_name(region->type).text, sender.text))
        return false;
    if (transfer->total % region->type.size &&
        !msv_call_tolerate(call, MSV_ERR_TYPE, "the message is no whole number of %s elements\n  %s",
                           msv_type_name(region->type).text, sender.text))
        return false;
    if (transfer->total <= region->bytes)
        return true;
    (void)msv_call_fail(call, MSV_ERR_TRUNCATE,
                        "the destination is too small: it holds %s, and %s arrive\n  %s",
                        msv_amount_name(region->bytes, region->type).text,
                        msv_amount_name(transfer->total, region->type).text, sender.text);
    transfer->room = region->bytes;
    return is_mpi;
}

MSV_INLINE bool admit(msv_transfer *transfer, const msv_link *link, const msv_packet *envelope) {
    const msv_region *region = &transfer->data.region;
    const msv_type_code type = msv_type_encode(region->type);
    const size_t total = transfer->total;
    const bool typed_alike =
        envelope->type == type || type == 0 || (envelope->type == 0 && total % region->type.size == 0);
    transfer->room = total;
    if (MSV_UNLIKELY(!typed_alike || (envelope->kind & MSV_PACKET_DROP) ||
                     (!transfer->data.vector && total > region->bytes)))
        return refuse(transfer, link, envelope);
    return msv_target_fit(transfer->call, &transfer->data, total);
}

static void prepare_cts(msv_transfer *transfer, msv_link *link) {
    const msv_layout *layout = transfer->data.region.layout;
    const size_t held =
        layout && transfer->eager < transfer->total ? msv_layout_hold_bytes(layout, MSV_RING_MAX_PIECE) : 0;
    if (held && !transfer->failed &&
        transfer->room == transfer->total) /* Without it, the receive is just slower. */
        transfer->holds = msv_transfer_take_staging(transfer, held);
    if (transfer->failed)
        transfer->total = transfer->eager;
    msv_list_append(&link->owing_cts, &transfer->in_queue);
    msv_link_wake(link);
}

static msv_body body_of(const msv_transfer *transfer) {
    return (msv_body){.region = transfer->failed ? NULL : &transfer->data.region,
                      .offset = transfer->offset,
                      .bytes = transfer->total,
                      .terms = {transfer->body_tag, transfer->piece},
                      .window = MSV_BODY_PIPELINE,
                      .staging = transfer->staging};
}

/* A planned receive is with MPI already. If the sender's run was another than this one's, it is taken back;
 * that fails only if a later run's data has come meanwhile. */
static MSV_NOINLINE void prepare_body(msv_transfer *transfer, msv_link *link, const msv_packet *envelope,
                                      const char *payload) {
    msv_body_terms terms = {0};
    if (envelope->kind & MSV_PACKET_BY_MPI)
        memcpy(&terms, payload, sizeof terms);
    if (transfer->has_body && transfer->body_tag != terms.tag) {
        if (!msv_net_cancel(msv_transfer_body(transfer)->requests, NULL)) {
            transfer->call->comm->errors.mode = MSV_ERRORS_ABORT;
            transfer->call->error = MSV_OK;
            msv_call_fail(transfer->call, MSV_ERR_COUNT, "rank %d has run the plan on other arrays\n  %s",
                          link->peer, msv_envelope_describe(link->comm, link, envelope).text);
        }
        transfer->has_body = false;
        transfer->staging = NULL;
    }
    transfer->body_tag = terms.tag;
    transfer->piece = terms.piece;
    if (!terms.tag)
        return;
    const msv_body body = body_of(transfer);
    const size_t staging = transfer->has_body ? 0 : msv_body_staging(&body);
    if (staging && !msv_transfer_take_staging(transfer, staging))
        transfer->failed = !msv_call_out_of_memory(transfer->call, staging);
    msv_list_append(&link->bodies_in, &transfer->in_queue);
    msv_link_wake(link);
}

MSV_INLINE size_t eager_bytes(const msv_link *link, const msv_packet *envelope) {
    return envelope->kind & MSV_PACKET_BY_MPI
               ? 0
               : msv_link_eager(link, msv_packet_total(envelope), envelope->kind & MSV_PACKET_EAGER);
}

MSV_INLINE void accept_envelope(msv_transfer *transfer, msv_link *link, const msv_packet *envelope,
                                const char *payload, uint32_t serial) {
    transfer->peer = envelope->source;
    transfer->tag = envelope->tag;
    transfer->total = msv_packet_total(envelope);
    transfer->moved = 0;
    transfer->failed = !admit(transfer, link, envelope);
    transfer->awaits_cts = envelope->kind & MSV_PACKET_NEEDS_CTS;
    if (!link)
        return;
    transfer->eager = (uint32_t)eager_bytes(link, envelope);
    msv_link_free_credit(link, envelope->kind, transfer->eager);
    if (MSV_UNLIKELY(transfer->has_body || (envelope->kind & MSV_PACKET_BY_MPI)))
        prepare_body(transfer, link, envelope, payload);
    if (transfer->awaits_cts) {
        transfer->serial = serial;
        prepare_cts(transfer, link);
    }
}

void msv_receive_accept(msv_transfer *transfer, msv_link *link, const msv_packet *envelope,
                        const char *payload, uint32_t serial) {
    accept_envelope(transfer, link, envelope, payload, serial);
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
        return msv_transfer_complete_if_whole(transfer) ? COMPLETED : TAKEN;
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
        accept_envelope(transfer, link, envelope, payload, serial);
        if (MSV_UNLIKELY(transfer->body_tag))
            return URGENT;
        link->arriving = transfer;
        const bool cts_is_due = transfer->awaits_cts;
        const outcome result = take_more(link, envelope, payload);
        return cts_is_due ? URGENT : result;
    }
    link->arriving_unexpected =
        msv_unexpected_new(comm, link, envelope, msv_max_size(eager_bytes(link, envelope), envelope->length));
    if (!link->arriving_unexpected)
        return leave_for_lack_of_memory(comm, link, envelope->source);
    link->arriving_unexpected->serial = serial;
    return take_more(link, envelope, payload);
}

static outcome take_body(msv_link *link, const msv_packet *packet, const char *payload) {
    MSV_ASSERT(!msv_list_empty(&link->receiving));
    msv_transfer *transfer = MSV_CONTAINER(link->receiving.next, msv_transfer, in_queue);
    msv_receive_take(transfer, payload, packet->length);
    if (transfer->moved < transfer->total)
        return TAKEN;
    msv_list_remove(&transfer->in_queue);
    msv_transfer_complete(transfer);
    return COMPLETED;
}

static void take_cts(msv_link *link, const msv_packet *cts) {
    msv_entry **place = msv_queues_find(&link->unmatched, cts->site);
    MSV_ASSERT(*place);
    msv_transfer *transfer = MSV_CONTAINER(msv_queues_take(&link->unmatched, place), msv_transfer, entry);
    if (cts->kind & MSV_PACKET_DROP)
        transfer->total = transfer->eager;
    transfer->has_cts = true;
    msv_list_append(&link->sending, &transfer->entry.alike);
    msv_link_wake(link);
}

static char *copy_text(const char *text, size_t length) {
    char *copy = msv_allocate_zeroed(length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

/* Without memory for it, the name shows as "?". */
static void take_file(msv_link *link, size_t file, const char *name, size_t length) {
    if (!msv_vec_make_room(&link->peer_files, sizeof(char *), file + 1))
        return;
    while (link->peer_files.len <= file)
        link->peer_files.data[link->peer_files.len++] = NULL;
    link->peer_files.data[file] = copy_text(name, length);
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
    if (kind == MSV_PACKET_CTS) {
        take_cts(link, packet);
        return COMPLETED;
    }
    if (kind == MSV_PACKET_CREDIT) {
        link->returned = packet->site;
    } else if (kind == MSV_PACKET_FILE) {
        take_file(link, packet->site, payload, packet->length);
    } else if (kind == MSV_PACKET_MOVE) {
        msv_ring_follow(link->ring, packet);
    } else if (kind == MSV_PACKET_INQUIRY) {
        link->owes_closing = true;
    } else {
        link->closes_in = msv_packet_total(packet);
        msv_free(link->closed_by);
        link->closed_by = copy_text(payload, packet->length);
    }
    return TAKEN;
}

MSV_INLINE bool goes_on(const msv_context *context, outcome result, int taken, bool drains) {
    return taken < (drains ? PACKETS_IN_A_DRAIN : PACKETS_IN_A_POLL) &&
           (result == TAKEN || (result == COMPLETED && drains && context->transfers));
}

bool msv_link_poll(msv_link *link, bool drains) {
    msv_ring *ring = link->ring;
    msv_context *context = link->context;
    int taken = 0;
    for (outcome result = TAKEN; goes_on(context, result, taken, drains); taken++) {
        const msv_ring_header *header = msv_ring_peek(ring);
        if (!header)
            break;
        if (taken)
            msv_ring_look_ahead(ring);
        result = take_packet(link, context->by_slot[header->packet.slot], &header->packet,
                             msv_ring_payload(ring, header), ring->heard);
        if (result == LEFT)
            break;
        msv_ring_consume(ring, header);
        context->events++;
    }
    if (MSV_UNLIKELY(!ring->is_watched) && taken)
        msv_poll_set_hear(&context->poll_set, ring);
    return taken > 0;
}

bool msv_eager_poll(msv_comm *comm, bool drains) {
    int taken = 0;
    for (outcome result = TAKEN; goes_on(comm->context, result, taken, drains); taken++) {
        msv_eager_message *message = msv_eager_peek(&comm->eager, &comm->net);
        if (!message)
            break;
        const int source = comm->eager.arrived.source;
        msv_link *link = comm->members[source].link;
        if (MSV_UNLIKELY(!link))
            link = msv_link_between_nodes(comm, source);
        if (link) {
            msv_elision_restore(&link->elided_in, (char *)message, comm->eager.arrived.bytes);
            comm->eager.arrived.bytes = 0;
        }
        result = link ? take_packet(link, comm, &message->packet, message->payload, link->received)
                      : leave_for_lack_of_memory(comm, NULL, source);
        if (!link || result == LEFT)
            break;
        link->received++;
        msv_eager_consume(&comm->eager);
        comm->context->events++;
    }
    return taken > 0;
}

static void take_bodies(msv_link *link) {
    MSV_LIST_EACH (node, &link->bodies_in) {
        msv_transfer *transfer = MSV_CONTAINER(node, msv_transfer, in_queue);
        if (!transfer->has_body && !link->body_in.terms.tag)
            link->body_in = body_of(transfer);
        msv_body *body = transfer->has_body ? msv_transfer_body(transfer) : &link->body_in;
        const size_t finished = body->finished;
        if (!msv_body_receive(body, &link->comm->net, link->peer)) {
            link->context->events += body->finished != finished;
            return;
        }
        body->terms.tag = 0;
        msv_list_remove(node);
        msv_transfer_complete(transfer);
    }
}

void msv_links_pump(msv_context *context) {
    MSV_LIST_EACH (node, &context->busy_links) {
        msv_link *link = MSV_CONTAINER(node, msv_link, in_busy);
        if (!link->ring && context->without_mpi)
            continue;
        if (!link->ring)
            take_bodies(link);
        msv_link_pump(link);
    }
}

/* What comes to a communicator that nobody listens to stays with MPI, and holds up no sender. */
static void poll_eager_queues(msv_context *context) {
    MSV_LIST_EACH (node, &context->eager_queues) {
        msv_comm *comm = MSV_CONTAINER(node, msv_comm, in_eager_queues);
        if (msv_eager_poll(comm, true) || comm->transfer_count || !msv_list_empty(&comm->in_collecting)) {
            comm->idle_polls = 0;
        } else if (++comm->idle_polls > IDLE_POLLS) {
            msv_eager_pause(&comm->eager);
            msv_list_remove(node);
        }
    }
}

/* A peer may write before this process has connected its end. */
static MSV_NOINLINE void poll_marked_rings(msv_context *context) {
    uint64_t *marked = context->poll_set.marked;
    for (size_t word = 0; word < MSV_PEER_WORDS; word++)
        for (uint64_t bits = marked[word]; bits; bits &= bits - 1) {
            const size_t index = word * 64 + (size_t)__builtin_ctzll(bits);
            const msv_ring *ring = context->rings[index];
            if (!ring->in)
                continue;
            (void)msv_link_poll(context->node_links[index], true);
            if (!msv_ring_peek(ring))
                marked[word] &= ~(bits & -bits);
        }
}

void msv_links_progress(msv_context *context) {
    msv_poll_set *set = &context->poll_set;
    for (size_t i = 0; i < set->count; i++)
        if (msv_ring_peek(set->watched[i].ring))
            (void)msv_link_poll(context->node_links[set->watched[i].ring->index], true);
    if (set->count < context->node_link_count &&
        msv_poll_set_gather(set, context->rings, context->node_link_count))
        poll_marked_rings(context);
    if (!context->without_mpi)
        poll_eager_queues(context);
    msv_links_pump(context);
}
