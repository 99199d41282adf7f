#include "ops/handshake/hops.h"

#include "data/pack/copy.h"
#include "transport/frame.h"

/* Elements may need this alignment. Their frames are all of one size, which is then a multiple of it. */
enum { ALIGNMENT = 2 * sizeof(msv_frame) };

/* No leader may run out of room, since it could not tell the nodes that it has sent to already. What comes
 * from or goes to a rank that is no leader must also fit a cell. */
void msv_hops_plan(msv_comm *comm, int largest_node) {
    const msv_leader_exchange *leaders = comm->leaders;
    const size_t ranks = (size_t)comm->size;
    const size_t room = largest_node == 1 ? leaders->capacity : MSV_WIDE_CAPACITY;
    const size_t share = room / ranks / ALIGNMENT * ALIGNMENT;
    comm->carried_from_all = share > ALIGNMENT ? msv_min_size(share - ALIGNMENT, MSV_RECORD_CAPACITY) : 0;
    comm->carried_from_one = largest_node == 1 ? MSV_HOP_PAYLOAD : MSV_RECORD_CAPACITY;
    comm->carried_by_scatter = msv_min_size(room, MSV_FRAME_MAX);

    /* In an all-to-all, each hop doubles the sources that a leader holds frames of, and halves their
     * destinations. */
    const size_t place = (size_t)largest_node * (leaders->nodes > leaders->power ? 2 : 1);
    const size_t frame = msv_min_size(leaders->capacity / ((size_t)leaders->power * place * place),
                                      room / ((size_t)largest_node * ranks));
    const size_t all_frames = msv_min_size(msv_min_size(frame, MSV_SHORT_PAYLOAD) * (ranks - 1), room);
    comm->carried_by_alltoall = msv_max_size(all_frames, comm->carried_from_all);
}

static bool is_scan(const msv_handshake *handshake) {
    return handshake->reducer && handshake->flow == MSV_FLOW_UPWARD;
}

/* ---- The node's data ---- */

static bool is_passed_on(const msv_comm *comm, const msv_handshake *handshake, int local) {
    return handshake->flow != MSV_FLOW_NONE &&
           (handshake->flow != MSV_FLOW_FROM_ROOT || comm->group.locals[local].rank == handshake->own->root);
}

static char *add_frame(char **end, const msv_handshake *handshake, int source, size_t bytes) {
    return msv_frame_add(end, source,
                         handshake->flow == MSV_FLOW_TO_ROOT ? handshake->own->root : MSV_FRAME_TO_ALL, bytes,
                         bytes % ALIGNMENT == 0);
}

static void collect_frames(const msv_comm *comm, msv_handshake *handshake) {
    const msv_node_group *group = &comm->group;
    char *end = handshake->payload + handshake->length;
    if (handshake->length && !handshake->is_framed) {
        end = handshake->payload -= handshake->length % ALIGNMENT ? sizeof(msv_frame) : ALIGNMENT;
        (void)add_frame(&end, handshake, comm->rank, handshake->length);
    }
    for (int local = 1; local < group->size; local++) {
        const msv_cell *cell = msv_group_cell(group, local);
        const size_t bytes = is_passed_on(comm, handshake, local) ? cell->length : 0;
        char *place = end;
        if (bytes && !handshake->is_framed)
            place = add_frame(&end, handshake, group->locals[local].rank, bytes);
        else
            end += bytes;
        if (bytes)
            msv_copy(place, msv_cell_payload(cell), bytes);
    }
    handshake->length = (size_t)(end - handshake->payload);
}

static void combine(const msv_handshake *handshake, char *out, const char *left, const char *right) {
    msv_reducer_apply(handshake->reducer, out, left, right, handshake->length / handshake->reducer->size);
}

/* A leader's room, in a reduction. A scan leaves the leader's own data in place. */
typedef enum area { OWN, INCOMING, TOTAL, BELOW, PARTNER } area;

_Static_assert((PARTNER + 1) * MSV_RECORD_CAPACITY <= 2 * MSV_HOP_PAYLOAD, "a scan's areas fit the room");

static char *area_of(const msv_comm *comm, const msv_handshake *handshake, area which) {
    return comm->leaders->room + which * msv_round_up(handshake->length, MSV_LINE);
}

static void collect_total(const msv_comm *comm, msv_handshake *handshake) {
    char *total = area_of(comm, handshake, TOTAL);
    for (int local = comm->group.size - 1; local >= 0; local--) {
        const char *part = local ? msv_cell_payload(msv_group_cell(&comm->group, local)) : handshake->payload;
        if (local == comm->group.size - 1)
            msv_copy(total, part, handshake->length);
        else
            combine(handshake, total, part, total);
    }
    handshake->payload = total;
}

/* The tree has waited for all cells, unless some rank has left. */
bool msv_hops_collect(msv_comm *comm, msv_handshake *handshake) {
    if (!handshake->reducer || is_scan(handshake)) {
        for (; (handshake->flags & MSV_RECORD_LEAVES) && handshake->flow != MSV_FLOW_ALL &&
               handshake->next < comm->group.size;
             handshake->next++)
            if (handshake->next && is_passed_on(comm, handshake, handshake->next) &&
                !msv_handshake_hear_if_posted(comm, handshake, handshake->next))
                return false;
    }
    handshake->spare = area_of(comm, handshake, handshake->reducer ? INCOMING : OWN);
    handshake->has_below = false;
    handshake->offset = handshake->within = 0;
    if (!handshake->reducer && msv_handshake_is_clean(handshake))
        collect_frames(comm, handshake);
    else if (is_scan(handshake) && msv_handshake_combines(handshake))
        collect_total(comm, handshake);
    return true;
}

/* ---- Sending ---- */

typedef struct sending {
    const msv_comm *comm;
    msv_handshake *handshake;
    const msv_hop *hop;
    const char *data; /* NULL if frames are picked from the payload */
} sending;

static bool goes_along(const sending *send, const msv_frame *frame) {
    const msv_member *members = send->comm->members;
    const int destination = msv_frame_destination(frame);
    if (destination == MSV_FRAME_TO_ALL)
        return send->hop->kind != MSV_HOP_TELL || members[msv_frame_source(frame)].node != send->hop->node;
    return msv_leaders_route(send->comm->leaders, send->hop, members[destination].node);
}

static void write_payload(void *state, char *to, size_t bytes) {
    const sending *send = state;
    msv_handshake *handshake = send->handshake;
    if (send->data) {
        msv_copy(to, send->data + handshake->offset, bytes);
        handshake->offset += bytes;
        return;
    }
    while (bytes) {
        const msv_frame *frame = msv_frame_at(handshake->payload, handshake->offset);
        const size_t left = goes_along(send, frame) ? msv_frame_extent(frame) - handshake->within : 0;
        const size_t taken = msv_min_size(left, bytes);
        msv_copy(to, (const char *)frame + handshake->within, taken);
        to += taken;
        bytes -= taken;
        handshake->within = taken < left ? handshake->within + taken : 0;
        handshake->offset += taken < left ? 0 : msv_frame_extent(frame);
    }
}

static size_t bytes_going_along(const sending *send) {
    const msv_handshake *handshake = send->handshake;
    size_t bytes = 0;
    for (size_t offset = 0; offset < handshake->length;) {
        const msv_frame *frame = msv_frame_at(handshake->payload, offset);
        bytes += goes_along(send, frame) ? msv_frame_extent(frame) : 0;
        offset += msv_frame_extent(frame);
    }
    return bytes;
}

static void drop_sent_frames(const sending *send) {
    msv_handshake *handshake = send->handshake;
    size_t kept = 0;
    for (size_t offset = 0, extent = 0; offset < handshake->length; offset += extent) {
        const msv_frame *frame = msv_frame_at(handshake->payload, offset);
        extent = msv_frame_extent(frame);
        if (goes_along(send, frame))
            continue;
        memmove(handshake->payload + kept, frame, extent);
        kept += extent;
    }
    handshake->length = kept;
}

static int root_node(const msv_comm *comm, const msv_handshake *handshake) {
    return handshake->own->root < 0 ? 0 : comm->members[handshake->own->root].node;
}

static bool send_record(msv_comm *comm, msv_handshake *handshake, msv_hop *hop) {
    const bool are_for_all = !handshake->is_framed && handshake->flow != MSV_FLOW_TO_ROOT;
    sending send = {comm, handshake, hop, handshake->payload};
    size_t length = msv_handshake_is_clean(handshake) ? handshake->length : 0;
    if (length && handshake->reducer) {
        if (!msv_leaders_owe(comm->leaders, hop, (msv_flow)handshake->flow, root_node(comm, handshake)))
            length = 0;
        else if (is_scan(handshake) && hop->kind == MSV_HOP_TELL)
            send.data = area_of(comm, handshake, BELOW);
    } else if (length && (!are_for_all || hop->kind == MSV_HOP_TELL)) {
        length = bytes_going_along(&send);
        send.data = length == handshake->length ? send.data : NULL;
    }
    const msv_record_head head = {msv_signature_copy(&handshake->agreed), handshake->flags, 0,
                                  (uint32_t)length};
    if (!msv_leaders_send(&comm->outbox, hop, &head, handshake->call->name,
                          handshake->flags & MSV_RECORD_LEAVES ? &handshake->call->site : NULL, write_payload,
                          &send))
        return false;
    handshake->offset = 0;
    if (!length || handshake->reducer || are_for_all)
        return true;
    if (length == handshake->length)
        handshake->length = 0;
    else
        drop_sent_frames(&send);
    return true;
}

/* ---- Receiving ---- */

/* What comes from lower nodes in a scan lies below all that came before it, but for the partner's. */
static void keep_prefix(const msv_comm *comm, msv_handshake *handshake, const msv_hop *hop) {
    char *prefix = area_of(comm, handshake, hop->kind == MSV_HOP_TAKE ? PARTNER : BELOW);
    if (handshake->has_below)
        combine(handshake, prefix, handshake->spare, prefix);
    else
        msv_copy(prefix, handshake->spare, handshake->length);
    handshake->has_below = hop->kind != MSV_HOP_TAKE;
}

/* Both ends of a swap put the lower ranks on the left, so they get the same bits. */
static void combine_incoming(const msv_comm *comm, msv_handshake *handshake, const msv_hop *hop) {
    char *incoming = handshake->spare;
    const bool is_lower = hop->peer < comm->rank;
    if (is_scan(handshake) && (is_lower || hop->kind == MSV_HOP_LEARN))
        keep_prefix(comm, handshake, hop);
    if (is_lower) {
        combine(handshake, handshake->payload, incoming, handshake->payload);
        return;
    }
    if (hop->kind != MSV_HOP_LEARN)
        combine(handshake, incoming, handshake->payload, incoming);
    handshake->spare = handshake->payload;
    handshake->payload = incoming;
}

static bool receive_record(msv_comm *comm, msv_handshake *handshake, msv_hop *hop) {
    const msv_leader_exchange *leaders = comm->leaders;
    char *place = handshake->reducer ? handshake->spare : handshake->payload + handshake->length;
    const size_t capacity =
        handshake->reducer ? handshake->length : (size_t)(leaders->room + leaders->capacity - place);
    if (!msv_backlog_check_hop(comm, hop, comm->group.round - 1) ||
        !msv_leaders_receive(&comm->outbox, hop, place, capacity))
        return false;
    handshake->flags |= hop->head.flags;
    if (!msv_signature_merge(&handshake->agreed, &hop->head.signature))
        msv_handshake_conflict(handshake, msv_party_on_hop(hop));
    if (!hop->head.length || !msv_handshake_is_clean(handshake))
        return true;
    MSV_ASSERT(hop->head.length <= capacity);
    if (handshake->reducer)
        combine_incoming(comm, handshake, hop);
    else
        handshake->length += hop->head.length;
    return true;
}

static bool waits_for(const msv_comm *comm, const msv_handshake *handshake, const msv_hop *hop) {
    const msv_flow flow = (msv_flow)handshake->flow;
    return msv_hop_receives(hop) && (!handshake->leaves || (flow == MSV_FLOW_UPWARD && !comm->in_order) ||
                                     msv_leaders_need(comm->leaders, hop, flow, root_node(comm, handshake)));
}

static void note_part(msv_comm *comm, int rank, const char *data, size_t bytes) {
    comm->parts[rank] = (msv_contribution){data, (uint32_t)bytes, comm->group.round};
}

/* The leader takes all lower nodes as one rank's part, and hands them on combined with its own. */
static void finish_scan(msv_comm *comm, msv_handshake *handshake) {
    char *own = handshake->payload = area_of(comm, handshake, OWN);
    char *prefix = area_of(comm, handshake, BELOW);
    if (comm->rank == 0)
        return;
    if (comm->leaders->hops[0].kind == MSV_HOP_TAKE) {
        char *partner = area_of(comm, handshake, PARTNER);
        if (handshake->has_below)
            combine(handshake, partner, prefix, partner);
        prefix = partner;
    }
    handshake->first = comm->rank - 1;
    note_part(comm, comm->rank - 1, prefix, handshake->length);
    if (comm->group.size > 1)
        combine(handshake, own, prefix, own);
}

bool msv_hops_exchange(msv_comm *comm, msv_handshake *handshake) {
    for (; handshake->next < comm->leaders->hop_count; handshake->next++) {
        msv_hop *hop = &comm->leaders->hops[handshake->next];
        handshake->late = hop->peer;
        if (handshake->stage == MSV_HANDSHAKE_HOP_START && msv_hop_sends(hop) &&
            !send_record(comm, handshake, hop))
            return false;
        handshake->stage = MSV_HANDSHAKE_HOP;
        if (waits_for(comm, handshake, hop) && !receive_record(comm, handshake, hop))
            return false;
        handshake->stage = MSV_HANDSHAKE_HOP_START;
        comm->context->events++;
    }
    if (!msv_handshake_is_clean(handshake))
        handshake->length = 0;
    else if (is_scan(handshake) && msv_handshake_combines(handshake))
        finish_scan(comm, handshake);
    return true;
}

void msv_hops_find_parts(msv_comm *comm, msv_handshake *handshake, const char *result, size_t length) {
    const msv_node_group *group = &comm->group;
    if (is_scan(handshake)) {
        for (int local = 0; local < group->me; local++)
            note_part(comm, group->locals[local].rank, msv_cell_payload(msv_group_cell(group, local)),
                      length);
        if (group->me)
            handshake->first = group->locals[0].rank;
        return;
    }
    for (size_t offset = 0; offset < length;) {
        const msv_frame *frame = msv_frame_at(result, offset);
        const int destination = msv_frame_destination(frame);
        if (destination == comm->rank || destination == MSV_FRAME_TO_ALL)
            note_part(comm, msv_frame_source(frame), msv_frame_data(frame), msv_frame_bytes(frame));
        offset += msv_frame_extent(frame);
    }
}
